// Every routine here is in the LAPACK that R 4.2 bundles.
#define USE_FC_LEN_T // Fortran takes the length of each string, which FCONE passes.

#include "bridge/lapack.h"

#include <R_ext/BLAS.h>
#include <R_ext/Lapack.h>

static Rcomplex *as_complex(double *parts) {
  return (Rcomplex *)parts;
}

#define FORTRAN(routine, ...) F77_CALL(routine)(__VA_ARGS__)

// The leading dimension, which must be positive even for an empty matrix.
#define STRIDE(matrix) (&(int){(matrix).rows > 0 ? (matrix).rows : 1})

static int32_t potrf(Dense a) {
  int info;
  if (a.is_complex) {
    FORTRAN(zpotrf, "L", &a.rows, as_complex(a.parts), STRIDE(a), &info FCONE);
  } else {
    FORTRAN(dpotrf, "L", &a.rows, a.parts, STRIDE(a), &info FCONE);
  }
  return info;
}

static int32_t getrf(Dense a, int32_t *pivots) {
  int info;
  if (a.is_complex) {
    FORTRAN(zgetrf, &a.rows, &a.columns, as_complex(a.parts), STRIDE(a), pivots, &info);
  } else {
    FORTRAN(dgetrf, &a.rows, &a.columns, a.parts, STRIDE(a), pivots, &info);
  }
  return info;
}

static int32_t getrs(Dense a, int32_t *pivots, Dense b) {
  int info;
  if (a.is_complex) {
    FORTRAN(zgetrs, "N", &a.rows, &b.columns, as_complex(a.parts), STRIDE(a), pivots,
            as_complex(b.parts), STRIDE(b), &info FCONE);
  } else {
    FORTRAN(dgetrs, "N", &a.rows, &b.columns, a.parts, STRIDE(a), pivots, b.parts, STRIDE(b),
            &info FCONE);
  }
  return info;
}

static void trsm(Dense a, bool is_lower, Dense b) {
  const char *triangle = is_lower ? "L" : "U";
  double one[2] = {1, 0};
  if (a.is_complex) {
    FORTRAN(ztrsm, "L", triangle, "T", "N", &b.rows, &b.columns, as_complex(one),
            as_complex(a.parts), STRIDE(a), as_complex(b.parts), STRIDE(b) FCONE FCONE FCONE FCONE);
  } else {
    FORTRAN(dtrsm, "L", triangle, "T", "N", &b.rows, &b.columns, one, a.parts, STRIDE(a), b.parts,
            STRIDE(b) FCONE FCONE FCONE FCONE);
  }
}

static int32_t geqrf(Dense a, Dense tau, Workspace work) {
  int info;
  if (a.is_complex) {
    FORTRAN(zgeqrf, &a.rows, &a.columns, as_complex(a.parts), STRIDE(a), as_complex(tau.parts),
            as_complex(work.parts), &work.length, &info);
  } else {
    FORTRAN(dgeqrf, &a.rows, &a.columns, a.parts, STRIDE(a), tau.parts, work.parts, &work.length,
            &info);
  }
  return info;
}

static int32_t orgqr(Dense q, Dense tau, Workspace work) {
  int info;
  if (q.is_complex) {
    FORTRAN(zungqr, &q.rows, &q.columns, &tau.rows, as_complex(q.parts), STRIDE(q),
            as_complex(tau.parts), as_complex(work.parts), &work.length, &info);
  } else {
    FORTRAN(dorgqr, &q.rows, &q.columns, &tau.rows, q.parts, STRIDE(q), tau.parts, work.parts,
            &work.length, &info);
  }
  return info;
}

static int32_t syev(Dense a, Dense w, Workspace work) {
  int info;
  if (a.is_complex) {
    FORTRAN(zheev, "V", "L", &a.rows, as_complex(a.parts), STRIDE(a), w.parts,
            as_complex(work.parts), &work.length, work.reals, &info FCONE FCONE);
  } else {
    FORTRAN(dsyev, "V", "L", &a.rows, a.parts, STRIDE(a), w.parts, work.parts, &work.length,
            &info FCONE FCONE);
  }
  return info;
}

static int32_t gesvd(Dense a, Dense s, Dense u, Dense vt, Workspace work) {
  const char *job = u.rows == u.columns && vt.rows == vt.columns ? "A" : "S";
  int info;
  if (a.is_complex) {
    FORTRAN(zgesvd, job, job, &a.rows, &a.columns, as_complex(a.parts), STRIDE(a), s.parts,
            as_complex(u.parts), STRIDE(u), as_complex(vt.parts), STRIDE(vt),
            as_complex(work.parts), &work.length, work.reals, &info FCONE FCONE);
  } else {
    FORTRAN(dgesvd, job, job, &a.rows, &a.columns, a.parts, STRIDE(a), s.parts, u.parts, STRIDE(u),
            vt.parts, STRIDE(vt), work.parts, &work.length, &info FCONE FCONE);
  }
  return info;
}

void install_r_lapack(LapackGuard *guard) {
  static Lapack routines = {NULL, potrf, getrf, getrs, trsm, geqrf, orgqr, syev, gesvd};
  routines.guard = guard;
  lapack_install(&routines);
}
