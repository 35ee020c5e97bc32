// A program that links this has LAPACK from its start, as the engine has in R.
#include <stdio.h>
#include <stdlib.h>

#include "bridge/lapack.h"

// LAPACK calls this for an argument that is not valid, which is a bug in the engine. Its own
// version may only print, or exit with a status of 0.
void xerbla_(const char *routine, const int *argument, size_t length) {
  fprintf(stderr, "Argument %d of LAPACK's %.*s is not valid.\n", *argument, (int)length, routine);
  abort();
}

static Status call_plainly(Status (*body)(void *context), void *context) {
  return body(context);
}

__attribute__((constructor)) static void install(void) {
  install_r_lapack(call_plainly);
}
