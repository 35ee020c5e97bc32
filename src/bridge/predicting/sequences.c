// A batch of sequences is a list of arrays, time first, for a user. For the engine it is one array
// (batch, time, ...), and a logical matrix of the steps that are there.
#include "bridge/arrays/arrays.h"
#include "bridge/entry_points.h"
#include "bridge/values.h"

static Status append_axes(Shape *shape, const Shape *from, int32_t first) {
  for (int32_t i = first; i < from->rank; i++) TRY(shape_append(shape, from->dims[i]));
  return OK;
}

static Status check_sequence(SEXP sequence, int64_t step_size) {
  const bool is_numeric =
      TYPEOF(sequence) == REALSXP || TYPEOF(sequence) == INTSXP || TYPEOF(sequence) == LGLSXP;
  if (is_numeric && XLENGTH(sequence) == Rf_nrows(sequence) * step_size) return OK;
  return fail(ERROR_SHAPE, "The steps of all sequences must be numbers of one shape.");
}

// Gives a list of `data` and `steps`.
Status entry_sequences_pad(Scope *scope, SEXP sequences, SEXP step_shape, SEXP padding,
                           SEXP least_steps) {
  const double filler = Rf_asReal(padding);
  const int64_t count = XLENGTH(sequences);
  Shape step, shape = SHAPE(count, Rf_asInteger(least_steps));
  TRY(shape_from_r(step_shape, &step));
  const int64_t step_size = step.rank == UNKNOWN ? 1 : shape_count(&step);
  for (int64_t i = 0; i < count; i++) {
    TRY(check_sequence(VECTOR_ELT(sequences, i), step_size));
    const int64_t length = Rf_nrows(VECTOR_ELT(sequences, i));
    if (length > shape.dims[1]) shape.dims[1] = length;
  }
  const int64_t longest = shape.dims[1];
  SEXP data, steps;
  TRY(array_allocate(scope, LGLSXP, &shape, &steps));
  TRY(append_axes(&shape, &step, 0));
  TRY(array_allocate(scope, REALSXP, &shape, &data));
  double *padded = REAL(data);
  int *is_present = LOGICAL(steps);
  for (int64_t i = 0; i < count; i++) {
    const int64_t length = Rf_nrows(VECTOR_ELT(sequences, i));
    const double *numbers = REAL_RO(PROTECT(Rf_coerceVector(VECTOR_ELT(sequences, i), REALSXP)));
    for (int64_t time = 0; time < longest; time++) is_present[i + count * time] = time < length;
    for (int64_t unit = 0; unit < step_size; unit++) {
      for (int64_t time = 0; time < longest; time++) {
        padded[i + count * (time + longest * unit)] =
            time < length ? numbers[time + length * unit] : filler;
      }
    }
    UNPROTECT(1);
  }
  SEXP result = scope_keep(scope, NAMED_LIST("data", "steps"));
  SET_VECTOR_ELT(result, 0, data);
  SET_VECTOR_ELT(result, 1, steps);
  return scope_return(scope, result);
}

// Gives a list of sequences.
Status entry_sequences_split(Scope *scope, SEXP array, SEXP steps) {
  SEXP data = scope_keep(scope, Rf_coerceVector(array, REALSXP));
  Shape shape, each = SHAPE(0);
  TRY(shape_from_r(Rf_getAttrib(data, R_DimSymbol), &shape));
  if (shape.rank < 2 || TYPEOF(steps) != LGLSXP || XLENGTH(steps) != shape_span(&shape, 0, 2)) {
    return fail(ERROR_SHAPE, "A value of shape %s does not have the steps of its sequences.",
                shape_text(&shape).text);
  }
  TRY(append_axes(&each, &shape, 2));
  const int64_t count = shape.dims[0], longest = shape.dims[1];
  const int64_t step_size = shape_span(&shape, 2, shape.rank);
  const double *padded = REAL_RO(data);
  const int *is_present = LOGICAL_RO(steps);
  SEXP sequences = scope_keep(scope, Rf_allocVector(VECSXP, count));
  for (int64_t i = 0; i < count; i++) {
    int64_t length = 0;
    for (int64_t time = 0; time < longest; time++) length += is_present[i + count * time] != 0;
    each.dims[0] = length;
    SEXP sequence;
    TRY(array_allocate(scope, REALSXP, &each, &sequence));
    double *numbers = REAL(SET_VECTOR_ELT(sequences, i, sequence));
    for (int64_t unit = 0; unit < step_size; unit++) {
      for (int64_t time = 0; time < length; time++) {
        numbers[time + length * unit] = padded[i + count * (time + longest * unit)];
      }
    }
  }
  return scope_return(scope, sequences);
}
