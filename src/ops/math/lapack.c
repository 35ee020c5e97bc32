#include "ops/math/lapack.h"

static const Lapack *installed = NULL;

void lapack_install(const Lapack *routines) {
  installed = routines;
}

Status lapack_run(Status (*body)(void *context), void *context) {
  if (installed != NULL) return installed->guard(body, context);
  return fail(ERROR_UNSUPPORTED, "Factoring a matrix needs LAPACK, which this program lacks.");
}

const Lapack *lapack(void) {
  return installed;
}
