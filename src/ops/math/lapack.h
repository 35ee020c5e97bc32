// The LAPACK routines that the engine borrows from its host, so that it links without any LAPACK.
// Each member stands for the `d` and the `z` routine of its name. Call them on the main thread.
#ifndef THAW_OPS_MATH_LAPACK_H
#define THAW_OPS_MATH_LAPACK_H

#include "ops/math/dense.h"

// LAPACK's `work` and `lwork`. With a `length` of WORKSPACE_QUERY, a routine only writes the length
// that it wants to the first of `parts`.
typedef struct {
  double *parts;
  int32_t length;
  double *reals; // `rwork`, for complex matrices: five times the shorter side.
} Workspace;

enum { WORKSPACE_QUERY = -1 };

// Calls `body`. A routine may leave it by the host's error handler, which then becomes a status.
typedef Status LapackGuard(Status (*body)(void *context), void *context);

// Those that give a number give LAPACK's `info`, which is 0 on success.
typedef struct {
  LapackGuard *guard;

  int32_t (*potrf)(Dense matrix); // On the lower triangle.
  int32_t (*getrf)(Dense matrix, int32_t *pivots);
  int32_t (*getrs)(Dense factors, int32_t *pivots, Dense right);
  // Solves with the transpose of that triangle of `matrix`. It is BLAS, and checks nothing.
  void (*trsm)(Dense matrix, bool is_lower, Dense right);
  int32_t (*geqrf)(Dense matrix, Dense scales, Workspace work);
  int32_t (*orgqr)(Dense q, Dense scales, Workspace work);     // `ungqr`, if complex.
  int32_t (*syev)(Dense matrix, Dense values, Workspace work); // `heev`. On the lower triangle.
  // It gives all vectors if both matrices for them are square.
  int32_t (*gesvd)(Dense matrix, Dense values, Dense left, Dense right_adjoint, Workspace work);
} Lapack;

void lapack_install(const Lapack *routines);

// Runs `body`, the only place where lapack() may be used. It fails if no LAPACK is installed.
MUST_USE Status lapack_run(Status (*body)(void *context), void *context);
const Lapack *lapack(void);

#endif
