// The settings that only libjpeg-turbo's own sources see.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define INLINE inline __attribute__((always_inline))
#define FALLTHROUGH __attribute__((fallthrough));
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define NO_GETENV
#define NO_PUTENV

// The default error handlers print and exit, which code inside R may not. thaw replaces them.
#undef fprintf
#define fprintf(...) ((void)0)
#define exit(status) __builtin_trap()
