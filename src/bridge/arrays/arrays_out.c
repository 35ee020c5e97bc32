// Tensors as R arrays.
#include "bridge/arrays/arrays.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/pages.h"
#include "bridge/arrays/transpose.h"
#include "bridge/conditions.h"
#include "bridge/values.h"

enum { R_OBJECT_BYTES = 64 };

Int64Form int64_form_from_r(SEXP name) {
  const char *text = text_at(name, 0);
  if (text_equal(text, "character")) return INT64_AS_CHARACTER;
  return text_equal(text, "integer64") ? INT64_AS_INTEGER64 : INT64_AS_DOUBLE;
}

Status array_allocate(Scope *scope, SEXPTYPE type, const Shape *shape, SEXP *array) {
  for (int32_t i = 0; i < shape->rank; i++) {
    if (shape->dims[i] <= INT_MAX) continue;
    return fail(ERROR_LIMIT, "R has no arrays of shape %s: an axis holds at most %d elements.",
                shape_text(shape).text, INT_MAX);
  }
  // A string or a list item takes a pointer and an object of its own.
  const size_t width = type == LGLSXP || type == INTSXP ? sizeof(int)
                       : type == REALSXP                ? sizeof(double)
                       : type == CPLXSXP                ? sizeof(Rcomplex)
                                                        : R_OBJECT_BYTES;
  if (!memory_has_room((size_t)shape_count(shape), width)) {
    return fail_memory_for("an R array of shape %s", shape_text(shape).text);
  }
  *array = scope_keep(scope, Rf_allocVector(type, (R_xlen_t)shape_count(shape)));
  if (type == REALSXP) pages_expect_filling(REAL(*array), (size_t)XLENGTH(*array) * sizeof(double));
  if (shape->rank > 0) Rf_setAttrib(*array, R_DimSymbol, scope_keep(scope, shape_to_r(shape)));
  return OK;
}

static Status transpose_into(const Tensor *tensor, DType dtype, void *target) {
  return transpose_in_parallel(
      &(Transposition){tensor->shape, tensor->dtype, dtype, tensor->bytes, target, 0});
}

static bool is_r_text(Span bytes) {
  if (bytes.size == 0) return true;
  return bytes.size <= INT_MAX && memchr(bytes.data, 0, bytes.size) == NULL &&
         bytes_are_utf8(bytes);
}

static Status strings_to_r(Scope *scope, const Tensor *tensor, SEXP *value) {
  const int64_t count = tensor_count(tensor);
  Span *strings;
  TRY_ALLOC(strings = ARENA_NEW(scope_arena(scope), Span, count));
  TRY(transpose_into(tensor, tensor->dtype, strings));
  bool is_text = tensor->dtype == DTYPE_STRING;
  for (int64_t i = 0; is_text && i < count; i++) is_text = is_r_text(strings[i]);
  TRY(array_allocate(scope, is_text ? STRSXP : VECSXP, &tensor->shape, value));
  for (int64_t i = 0; i < count; i++) {
    if (is_text) {
      SET_STRING_ELT(*value, i, bytes_to_r_char(strings[i]));
    } else {
      SET_VECTOR_ELT(*value, i, bytes_to_raw(strings[i]));
    }
  }
  return OK;
}

static Status decimals_to_r(Scope *scope, const Tensor *tensor, SEXP *value) {
  uint64_t *bits;
  TRY_ALLOC(bits = ARENA_NEW(scope_arena(scope), uint64_t, tensor_count(tensor)));
  TRY(transpose_into(tensor, DTYPE_UINT64, bits));
  TRY(array_allocate(scope, STRSXP, &tensor->shape, value));
  for (R_xlen_t i = 0; i < XLENGTH(*value); i++) {
    const bool negative = tensor->dtype == DTYPE_INT64 && bits[i] > INT64_MAX;
    char text[24];
    snprintf(text, sizeof text, "%s%" PRIu64, negative ? "-" : "",
             negative ? 0 - bits[i] : bits[i]);
    SET_STRING_ELT(*value, i, Rf_mkChar(text));
  }
  return OK;
}

static void warn_of_precision(Scope *scope, const char *form) {
  call_package_function("warn_precision", (SEXP[]){scope_keep(scope, Rf_mkString(form))}, 1);
}

// bit64 keeps an int64 in a double's bits, and takes the most negative one for NA.
static Status integer64_to_r(Scope *scope, const Tensor *tensor, SEXP *value) {
  TRY(array_allocate(scope, REALSXP, &tensor->shape, value));
  int64_t *integers = (int64_t *)REAL(*value);
  TRY(transpose_into(tensor, DTYPE_INT64, integers));
  bool lost = false;
  for (R_xlen_t i = 0; i < XLENGTH(*value); i++) {
    if (tensor->dtype == DTYPE_UINT64 && integers[i] < 0) integers[i] = INT64_MIN;
    lost = lost || integers[i] == INT64_MIN;
  }
  Rf_setAttrib(*value, R_ClassSymbol, scope_keep(scope, Rf_mkString("integer64")));
  if (lost) warn_of_precision(scope, "integer64");
  return OK;
}

static bool fits_doubles(const Tensor *tensor) {
  if (tensor->dtype != DTYPE_INT64 && tensor->dtype != DTYPE_UINT64) return true;
  for (int64_t i = tensor_count(tensor) - 1; i >= 0; i--) {
    const uint64_t bits = tensor->u64[i];
    const uint64_t magnitude = tensor->dtype == DTYPE_INT64 && bits > INT64_MAX ? 0 - bits : bits;
    if (magnitude >> 53 != 0 && magnitude >> __builtin_ctzll(magnitude) >> 53 != 0) return false;
  }
  return true;
}

static bool fits_integers(const Tensor *tensor) {
  if (!dtype_is_integer(tensor->dtype) || dtype_is_wide_integer(tensor->dtype)) return false;
  if (dtype_storage(tensor->dtype) != DTYPE_INT32) return true;
  for (int64_t i = tensor_count(tensor) - 1; i >= 0; i--) {
    if (tensor->i32[i] == NA_INTEGER) return false;
  }
  return true;
}

static Status numbers_to_r(Scope *scope, const Tensor *tensor, SEXP *value) {
  if (tensor->dtype == DTYPE_BOOL) {
    TRY(array_allocate(scope, LGLSXP, &tensor->shape, value));
    TRY(transpose_into(tensor, DTYPE_INT32, LOGICAL(*value)));
  } else if (dtype_is_complex(tensor->dtype)) {
    TRY(array_allocate(scope, CPLXSXP, &tensor->shape, value));
    TRY(transpose_into(tensor, DTYPE_COMPLEX128, COMPLEX(*value)));
  } else if (fits_integers(tensor)) {
    TRY(array_allocate(scope, INTSXP, &tensor->shape, value));
    TRY(transpose_into(tensor, DTYPE_INT32, INTEGER(*value)));
  } else {
    TRY(array_allocate(scope, REALSXP, &tensor->shape, value));
    TRY(transpose_into(tensor, DTYPE_FLOAT64, REAL(*value)));
    if (!fits_doubles(tensor)) warn_of_precision(scope, "double");
  }
  return OK;
}

Status tensor_to_r(Scope *scope, const Tensor *tensor, Int64Form form, SEXP *value) {
  if (dtype_holds_bytes(tensor->dtype)) return strings_to_r(scope, tensor, value);
  if (!dtype_is_number(tensor->dtype) && tensor->dtype != DTYPE_BOOL) {
    return fail(ERROR_DTYPE, "A %s tensor has no value in R.", dtype_name(tensor->dtype));
  }
  if (form == INT64_AS_DOUBLE || !dtype_is_wide_integer(tensor->dtype)) {
    return numbers_to_r(scope, tensor, value);
  }
  return (form == INT64_AS_CHARACTER ? decimals_to_r : integer64_to_r)(scope, tensor, value);
}
