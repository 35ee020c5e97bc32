// The package hdf5lib builds HDF5 for use inside R, so that it prints and aborts through these
// functions of R's. This program has no R, and nothing to print to.
#include <stdarg.h>
#include <stdlib.h>

void Rprintf(const char *format, ...) {
  (void)format;
}

void REprintf(const char *format, ...) {
  (void)format;
}

void Rvprintf(const char *format, va_list values) {
  (void)format, (void)values;
}

void REvprintf(const char *format, va_list values) {
  (void)format, (void)values;
}

void Rf_warning(const char *format, ...) {
  (void)format;
}

// thaw takes an end with no reply for damage.
_Noreturn void Rf_error(const char *format, ...) {
  (void)format;
  _Exit(EXIT_FAILURE);
}
