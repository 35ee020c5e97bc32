#include "bridge/options.h"

#include <Rinternals.h>
#include <locale.h>

#include "base/memory.h"
#include "base/threads.h"

static SEXP threads_option, memory_option;

void install_option_names(void) {
  threads_option = Rf_install("thaw.threads");
  memory_option = Rf_install("thaw.max_memory");
}

Status apply_thread_option(void) {
  SEXP option = Rf_GetOption1(threads_option);
  const double count = Rf_isNumeric(option) && XLENGTH(option) == 1 ? Rf_asReal(option) : 0;
  if (option != R_NilValue && !(count >= 1 && count <= INT32_MAX)) {
    return fail(ERROR_ARGUMENT, "The option `thaw.threads` must be a number of at least 1.");
  }
  threads_set_count((int32_t)count);
  return OK;
}

Status apply_memory_option(void) {
  SEXP option = Rf_GetOption1(memory_option);
  const double bytes = Rf_isNumeric(option) && XLENGTH(option) == 1 ? Rf_asReal(option) : 0;
  memory_allow(bytes > 0x1p62 ? INT64_MAX
               : bytes >= 1   ? (int64_t)bytes
                              : memory_default_allowance());
  if (option == R_NilValue || bytes >= 1) return OK;
  return fail(ERROR_ARGUMENT, "The option `thaw.max_memory` must be a number of bytes, or `Inf`.");
}

Status check_decimal_point(void) {
  if (*localeconv()->decimal_point == '.') return OK;
  return fail(ERROR_ARGUMENT, "The locale's decimal mark must be a point, as R itself assumes. "
                              "Call `Sys.setlocale(\"LC_NUMERIC\", \"C\")`.");
}
