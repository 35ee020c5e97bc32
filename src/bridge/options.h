// The settings of the R session that the engine follows.
#ifndef THAW_BRIDGE_OPTIONS_H
#define THAW_BRIDGE_OPTIONS_H

#include "base/status.h"

// Call it once, when the library is loaded.
void install_option_names(void);

// Sets the number of threads from `options(thaw.threads)`. Call it before long work.
MUST_USE Status apply_thread_option(void);

// Starts a new allowance, from `options(thaw.max_memory)`.
MUST_USE Status apply_memory_option(void);

// R does not support another LC_NUMERIC than "C". With a decimal comma, numbers in text would be
// misread and miswritten, so this refuses to work.
MUST_USE Status check_decimal_point(void);

#endif
