// R arrays as tensors.
#include "bridge/arrays/arrays.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "bridge/arrays/magnitudes.h"
#include "bridge/arrays/missing.h"
#include "bridge/arrays/transpose.h"
#include "bridge/values.h"
#include "tensor/cast.h"

// The elements of an R value, in R's order.
typedef struct {
  DType dtype;
  int64_t count;
  const void *items;
} Elements;

static bool is_integer64(SEXP value) {
  return TYPEOF(value) == REALSXP && Rf_inherits(value, "integer64");
}

DType natural_dtype(SEXP value) {
  switch (TYPEOF(value)) {
  case LGLSXP: return DTYPE_BOOL;
  case INTSXP: return Rf_isFactor(value) ? DTYPE_STRING : DTYPE_INT32;
  case REALSXP: return is_integer64(value) ? DTYPE_INT64 : DTYPE_FLOAT32;
  case CPLXSXP: return DTYPE_COMPLEX64;
  case RAWSXP: return DTYPE_UINT8;
  default: return DTYPE_STRING;
  }
}

static Status fail_kind(SEXP value, DType dtype) {
  const char *kind = Rf_isFactor(value)                 ? "factor"
                     : Rf_inherits(value, "data.frame") ? "data frame"
                                                        : Rf_type2char((SEXPTYPE)TYPEOF(value));
  return fail(ERROR_DTYPE, "Can't convert a value of type %s to %s.", kind, dtype_name(dtype));
}

static Status fail_missing(int64_t index, DType dtype) {
  return fail(ERROR_DTYPE, "Element %" PRId64 " is NA, which %s can't hold.", index + 1,
              dtype_name(dtype));
}

static Status fail_value(int64_t index, double value, DType dtype) {
  if (isnan(value)) return fail_missing(index, dtype);
  return fail(ERROR_DTYPE, "Element %" PRId64 " is %.17g, which %s can't hold.", index + 1, value,
              dtype_name(dtype));
}

static Status shape_of(SEXP value, const Tensor *wanted, Shape *shape) {
  SEXP dims = Rf_getAttrib(value, R_DimSymbol);
  if (dims != R_NilValue) return shape_from_r(dims, shape);
  *shape = XLENGTH(value) == 1 && wanted->shape.rank != 1 ? SCALAR_SHAPE : SHAPE(XLENGTH(value));
  return OK;
}

// The least magnitude that rounds to infinity.
static double overflow_threshold(DType dtype) {
  switch (dtype) {
  case DTYPE_FLOAT16: return 0x1.ffep15;
  case DTYPE_BFLOAT16: return 0x1.ffp127;
  case DTYPE_FLOAT32:
  case DTYPE_COMPLEX64: return 0x1.ffffffp127;
  default: return INFINITY;
  }
}

static Status check_reals(const double *values, int64_t count, DType dtype) {
  const double threshold = overflow_threshold(dtype);
  if (sum_of_magnitudes(values, count) < threshold) return OK;
  for (int64_t i = 0; i < count; i++) {
    if (fabs(values[i]) >= threshold && !isinf(values[i])) return fail_value(i, values[i], dtype);
  }
  return OK;
}

// The values of an integer dtype or of bool are the whole numbers from `least` to below `beyond`.
typedef struct {
  double least, beyond;
} Range;

static Range range_of(DType dtype) {
  if (dtype == DTYPE_BOOL) return (Range){0, 2};
  const double values = ldexp(1, 8 * (int)dtype_size(dtype));
  return dtype_is_unsigned(dtype) ? (Range){0, values} : (Range){-values / 2, values / 2};
}

static Status check_whole(const double *values, int64_t count, DType dtype) {
  const Range range = range_of(dtype);
  for (int64_t i = 0; i < count; i++) {
    const double value = values[i];
    if (!(value >= range.least && value < range.beyond && value == trunc(value))) {
      return fail_value(i, value, dtype);
    }
  }
  return OK;
}

static Status check_integers(const Elements *elements, DType dtype) {
  const Range range = range_of(dtype);
  const bool wide = elements->dtype == DTYPE_INT64;
  for (int64_t i = 0; i < elements->count; i++) {
    const int64_t value =
        wide ? ((const int64_t *)elements->items)[i] : ((const int32_t *)elements->items)[i];
    if (value == (wide ? INT64_MIN : NA_INTEGER)) return fail_missing(i, dtype);
    if (dtype == DTYPE_INT64) continue; // Its largest values round up as doubles.
    if ((double)value < range.least || (double)value >= range.beyond) {
      return fail_value(i, (double)value, dtype);
    }
  }
  return OK;
}

// Replaces integers, or complex numbers that are real, by doubles.
static Status as_doubles(Scope *scope, DType dtype, Elements *elements) {
  double *values;
  TRY_ALLOC(values = arena_uninitialized(scope_arena(scope), elements->count, sizeof *values));
  cast_elements(elements->dtype, elements->items, DTYPE_FLOAT64, values, elements->count);
  for (int64_t i = 0; i < elements->count; i++) {
    if (elements->dtype == DTYPE_INT32) {
      if (values[i] == NA_INTEGER) values[i] = NA_REAL;
    } else if (elements->dtype == DTYPE_INT64) {
      if (((const int64_t *)elements->items)[i] == INT64_MIN) values[i] = NA_REAL;
    } else if (elements->dtype == DTYPE_COMPLEX128) {
      if (((const Rcomplex *)elements->items)[i].i == 0 || isnan(values[i])) continue;
      return fail(ERROR_DTYPE, "Element %" PRId64 " has an imaginary part, which %s can't hold.",
                  i + 1, dtype_name(dtype));
    }
  }
  *elements = (Elements){DTYPE_FLOAT64, elements->count, values};
  return OK;
}

// Makes sure that a cast to `dtype` loses no more than float precision.
static Status prepare_numbers(Scope *scope, DType dtype, Elements *elements) {
  const bool whole = dtype_is_integer(dtype) || dtype == DTYPE_BOOL;
  if (elements->dtype == DTYPE_COMPLEX128 && dtype_is_complex(dtype)) {
    return check_reals(elements->items, 2 * elements->count, dtype);
  }
  if (whole && (elements->dtype == DTYPE_INT32 || elements->dtype == DTYPE_INT64)) {
    return check_integers(elements, dtype);
  }
  if (elements->dtype != DTYPE_FLOAT64) TRY(as_doubles(scope, dtype, elements));
  return (whole ? check_whole : check_reals)(elements->items, elements->count, dtype);
}

static bool parse_decimal(const char *text, DType dtype, uint64_t *bits) {
  char *end;
  errno = 0;
  *bits = dtype == DTYPE_INT64 ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
  if (errno != 0 || end == text || *end != '\0') return false;
  if (dtype == DTYPE_INT64) return true;
  return strchr(text, '-') == NULL && (dtype == DTYPE_UINT64 || *bits <= UINT32_MAX);
}

static Status decimal_elements(Scope *scope, SEXP value, DType dtype, Elements *elements) {
  uint64_t *bits;
  TRY_ALLOC(bits = ARENA_NEW(scope_arena(scope), uint64_t, elements->count));
  for (int64_t i = 0; i < elements->count; i++) {
    if (STRING_ELT(value, i) == NA_STRING) return fail_missing(i, dtype);
    if (!parse_decimal(CHAR(STRING_ELT(value, i)), dtype, &bits[i])) {
      return fail(ERROR_DTYPE, "Element %" PRId64 " is \"%.*s\", which %s can't hold.", i + 1,
                  BYTES_SHOWN(bytes_of(text_at(value, i))), dtype_name(dtype));
    }
  }
  *elements = (Elements){DTYPE_UINT64, elements->count, bits};
  return OK;
}

static Status number_elements(Scope *scope, SEXP value, DType dtype, Elements *elements) {
  const int64_t count = elements->count;
  if (TYPEOF(value) == STRSXP && dtype_is_wide_integer(dtype)) {
    return decimal_elements(scope, value, dtype, elements);
  }
  if (Rf_isFactor(value) || !cast_is_possible(DTYPE_FLOAT64, dtype)) return fail_kind(value, dtype);
  switch (TYPEOF(value)) {
  case LGLSXP: *elements = (Elements){DTYPE_INT32, count, LOGICAL_RO(value)}; break;
  case INTSXP: *elements = (Elements){DTYPE_INT32, count, INTEGER_RO(value)}; break;
  case CPLXSXP: *elements = (Elements){DTYPE_COMPLEX128, count, COMPLEX_RO(value)}; break;
  case RAWSXP: *elements = (Elements){DTYPE_UINT8, count, RAW_RO(value)}; break;
  case REALSXP:
    *elements =
        (Elements){is_integer64(value) ? DTYPE_INT64 : DTYPE_FLOAT64, count, REAL_RO(value)};
    break;
  default: return fail_kind(value, dtype);
  }
  return elements->dtype == DTYPE_UINT8 && dtype == DTYPE_UINT8
             ? OK
             : prepare_numbers(scope, dtype, elements);
}

// The strings borrow their bytes from `value`.
static Status string_elements(Scope *scope, SEXP value, DType dtype, Elements *elements) {
  if (Rf_isFactor(value)) value = scope_keep(scope, Rf_asCharacterFactor(value));
  Span *strings;
  TRY_ALLOC(strings = ARENA_NEW(scope_arena(scope), Span, elements->count));
  for (int64_t i = 0; i < elements->count; i++) {
    if (TYPEOF(value) == VECSXP && TYPEOF(VECTOR_ELT(value, i)) == RAWSXP) {
      strings[i] = raw_bytes(VECTOR_ELT(value, i));
    } else if (TYPEOF(value) == STRSXP && dtype == DTYPE_STRING) {
      if (STRING_ELT(value, i) == NA_STRING) return fail_missing(i, dtype);
      strings[i] = bytes_of(text_at(value, i));
    } else if (TYPEOF(value) != STRSXP && range_has_missing(value, i, 1)) {
      return fail_missing(i, dtype);
    } else {
      return fail_kind(value, dtype);
    }
  }
  *elements = (Elements){dtype, elements->count, strings};
  return OK;
}

static Status fill_tensor(const Elements *elements, Tensor *tensor) {
  TRY(tensor_allocate(tensor));
  Transposition work = {.shape.rank = tensor->shape.rank,
                        .from = elements->dtype,
                        .to = tensor->dtype,
                        .source = elements->items,
                        .target = tensor->bytes};
  for (int32_t i = 0; i < work.shape.rank; i++) {
    work.shape.dims[i] = tensor->shape.dims[work.shape.rank - 1 - i];
  }
  Status status = transpose_in_parallel(&work);
  if (status == OK) status = tensor_own_strings(tensor);
  if (status != OK) tensor_release(tensor);
  return status;
}

Status tensor_from_r(Scope *scope, SEXP value, const Tensor *wanted, Tensor *tensor) {
  if (!Rf_isVector(value)) {
    return fail(ERROR_ARGUMENT, "A tensor must be an array or a vector, not a value of type %s.",
                Rf_type2char((SEXPTYPE)TYPEOF(value)));
  }
  const DType dtype = wanted->dtype == DTYPE_UNKNOWN ? natural_dtype(value) : wanted->dtype;
  Elements elements = {.count = XLENGTH(value)};
  Shape shape;
  if (TYPEOF(value) == RAWSXP && dtype_holds_bytes(dtype)) {
    const Span bytes = raw_bytes(value);
    return tensor_from(dtype, wanted->shape.rank == 1 ? &SHAPE(1) : &SCALAR_SHAPE, &bytes, tensor);
  }
  TRY((dtype_holds_bytes(dtype) ? string_elements : number_elements)(scope, value, dtype,
                                                                     &elements));
  TRY(shape_of(value, wanted, &shape));
  if (shape_count(&shape) != elements.count) {
    return fail(ERROR_ARGUMENT, "An array's `dim` does not match its length.");
  }
  *tensor = tensor_description(dtype, &shape);
  return fill_tensor(&elements, tensor);
}
