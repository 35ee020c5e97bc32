#include "bridge/conditions.h"

#include <stdbool.h>

static const char *const KIND_NAMES[] = {
    [ERROR_ARGUMENT] = "argument", [ERROR_SHAPE] = "shape",
    [ERROR_DTYPE] = "dtype",       [ERROR_UNAVAILABLE] = "unavailable",
    [ERROR_FILE] = "file",         [ERROR_FORMAT] = "format",
    [ERROR_LIMIT] = "limit",       [ERROR_UNSUPPORTED] = "unsupported",
    [ERROR_UDF] = "udf",           [ERROR_UNWINDING] = "unavailable",
};

SEXP call_package_function(const char *name, const SEXP arguments[], int32_t count) {
  SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("thaw"))));
  SEXP call = PROTECT(Rf_lang1(Rf_install(name)));
  SEXP last = call;
  for (int32_t i = 0; i < count; i++) {
    // A symbol or a call among the arguments is data, and must not be evaluated.
    const bool is_code = TYPEOF(arguments[i]) == SYMSXP || TYPEOF(arguments[i]) == LANGSXP;
    SEXP argument = is_code ? Rf_lang2(R_QuoteSymbol, arguments[i]) : arguments[i];
    last = SETCDR(last, Rf_cons(argument, R_NilValue));
  }
  SEXP result = Rf_eval(call, package);
  UNPROTECT(3);
  return result;
}

void raise_condition(Status status) {
  const Error error = status == fail_memory() ? memory_error("the engine's own work") : *status;
  status_free(status);

  SEXP facts = PROTECT(Rf_allocVector(VECSXP, error.fact_count));
  SEXP names = PROTECT(Rf_allocVector(STRSXP, error.fact_count));
  for (int32_t i = 0; i < error.fact_count; i++) {
    SET_STRING_ELT(names, i, Rf_mkChar(error.facts[i].name));
    SET_VECTOR_ELT(facts, i, Rf_ScalarString(Rf_mkCharCE(error.facts[i].text, CE_UTF8)));
  }
  Rf_setAttrib(facts, R_NamesSymbol, names);
  SEXP kind = PROTECT(Rf_mkString(KIND_NAMES[error.kind]));
  SEXP message = PROTECT(Rf_ScalarString(Rf_mkCharCE(error.message, CE_UTF8)));
  call_package_function("abort_from_engine", (SEXP[]){kind, message, facts}, 3);
  UNPROTECT(4);
}
