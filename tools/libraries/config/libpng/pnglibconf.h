// libpng's default settings, less what thaw does not use.
#pragma once

#include "scripts/pnglibconf.h.prebuilt"

#undef PNG_CONSOLE_IO_SUPPORTED
#undef PNG_PROGRESSIVE_READ_SUPPORTED
#undef PNG_READ_QUANTIZE_SUPPORTED
#undef PNG_SAVE_INT_32_SUPPORTED
#undef PNG_SIMPLIFIED_READ_SUPPORTED
#undef PNG_SIMPLIFIED_WRITE_SUPPORTED
#undef PNG_WRITE_FILLER_SUPPORTED
#undef PNG_WRITE_SUPPORTED

#define PNG_ARM_NEON_OPT 0
#define PNG_LOONGARCH_LSX_OPT 0
#define PNG_POWERPC_VSX_OPT 0

// Reached only if an error has nowhere to jump to, and thaw always sets a place.
#define PNG_ABORT() __builtin_trap()
