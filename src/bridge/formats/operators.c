// The list of the operators that thaw can run.
#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "tensorflow/translators.h"

// Gives each operator's `family` and `op`.
Status entry_tensorflow_operators(Scope *scope) {
  R_xlen_t count = 0, row = 0;
  for (size_t f = 0; tensorflow_family(f) != NULL; f++) count += tensorflow_family(f)->count;
  SEXP result = scope_keep(scope, NAMED_LIST("family", "op"));
  SEXP families = list_add_vector(result, 0, STRSXP, count);
  SEXP ops = list_add_vector(result, 1, STRSXP, count);
  for (size_t f = 0; tensorflow_family(f) != NULL; f++) {
    const TranslatorFamily *family = tensorflow_family(f);
    for (size_t i = 0; i < family->count; i++, row++) {
      SET_STRING_ELT(families, row, Rf_mkChar(family->name));
      SET_STRING_ELT(ops, row, Rf_mkChar(family->translators[i].op));
    }
  }
  return scope_return(scope, result);
}
