// R has no vectorized way to tell environments apart.
#include <stdio.h>

#include "bridge/entry_points.h"
#include "bridge/values.h"

// Gives the address of each element of a list, as text.
Status entry_addresses(Scope *scope, SEXP list) {
  SEXP addresses = scope_keep(scope, Rf_allocVector(STRSXP, XLENGTH(list)));
  for (R_xlen_t i = 0; i < XLENGTH(list); i++) {
    char text[32];
    snprintf(text, sizeof text, "%p", (void *)VECTOR_ELT(list, i));
    set_text(addresses, i, text);
  }
  return scope_return(scope, addresses);
}
