#include "bridge/values.h"

#include <limits.h>
#include <math.h>

const char *text_at(SEXP strings, R_xlen_t index) {
  SEXP string = STRING_ELT(strings, index);
  if (Rf_getCharCE(string) == CE_BYTES) return CHAR(string);
  // In the C locale, translation would spell out the bytes of text that is UTF-8 already.
  const bool as_it_is = Rf_getCharCE(string) == CE_NATIVE && bytes_are_utf8(bytes_of(CHAR(string)));
  return as_it_is ? CHAR(string) : Rf_translateCharUTF8(string);
}

const char *path_at(SEXP strings, R_xlen_t index) {
  return Rf_translateChar(STRING_ELT(strings, index));
}

SEXP text_to_r(const char *text) {
  return Rf_ScalarString(bytes_to_r_char(bytes_of(text)));
}

SEXP bytes_to_r_char(Span bytes) {
  if (bytes.size == 0) return R_BlankString;
  const uint8_t *nul = memchr(bytes.data, 0, bytes.size);
  if (nul != NULL) bytes.size = (size_t)(nul - bytes.data);
  if (bytes.size > INT_MAX) bytes.size = INT_MAX;
  return Rf_mkCharLenCE((const char *)bytes.data, (int)bytes.size,
                        bytes_are_utf8(bytes) ? CE_UTF8 : CE_BYTES);
}

void set_text(SEXP strings, R_xlen_t index, const char *text) {
  SET_STRING_ELT(strings, index, text != NULL ? bytes_to_r_char(bytes_of(text)) : NA_STRING);
}

Span raw_bytes(SEXP raw) {
  return (Span){RAW(raw), (size_t)XLENGTH(raw)};
}

SEXP bytes_to_raw(Span bytes) {
  SEXP raw = Rf_allocVector(RAWSXP, (R_xlen_t)bytes.size);
  if (bytes.size > 0) memcpy(RAW(raw), bytes.data, bytes.size);
  return raw;
}

static double size_at(SEXP sizes, R_xlen_t index) {
  if (TYPEOF(sizes) == REALSXP) return REAL_ELT(sizes, index);
  const int size = TYPEOF(sizes) == INTSXP ? INTEGER_ELT(sizes, index) : LOGICAL_ELT(sizes, index);
  return size == NA_INTEGER ? NA_REAL : size;
}

Status shape_from_r(SEXP value, Shape *shape) {
  *shape = value == R_NilValue ? UNKNOWN_SHAPE : SCALAR_SHAPE;
  if (value == R_NilValue) return OK;
  if (TYPEOF(value) != REALSXP && TYPEOF(value) != INTSXP && TYPEOF(value) != LGLSXP) {
    return fail(ERROR_ARGUMENT, "A shape must be a numeric vector or NULL.");
  }
  for (R_xlen_t i = 0; i < XLENGTH(value); i++) {
    const double size = size_at(value, i);
    if (!isnan(size) && (size < 0 || size > 0x1p53 || size != floor(size))) {
      return fail(ERROR_ARGUMENT, "A size must be a whole number from 0 up, or NA, not %g.", size);
    }
    TRY(shape_append(shape, isnan(size) ? UNKNOWN : (int64_t)size));
  }
  return OK;
}

SEXP shape_to_r(const Shape *shape) {
  if (shape->rank == UNKNOWN) return R_NilValue;
  bool fits = true;
  for (int32_t i = 0; i < shape->rank; i++) fits = fits && shape->dims[i] <= INT_MAX;
  SEXP sizes = Rf_allocVector(fits ? INTSXP : REALSXP, shape->rank);
  for (int32_t i = 0; i < shape->rank; i++) {
    const int64_t size = shape->dims[i];
    if (fits) {
      INTEGER(sizes)[i] = size == UNKNOWN ? NA_INTEGER : (int)size;
    } else {
      REAL(sizes)[i] = size == UNKNOWN ? NA_REAL : (double)size;
    }
  }
  return sizes;
}

Status dtype_from_r(SEXP name, DType *dtype) {
  if (TYPEOF(name) != STRSXP || XLENGTH(name) != 1) {
    return fail(ERROR_ARGUMENT, "A dtype must be one string, such as \"float32\".");
  }
  *dtype = dtype_from_name(text_at(name, 0));
  if (*dtype != DTYPE_UNKNOWN) return OK;
  return fail(ERROR_DTYPE, "\"%s\" is not a dtype. Use TensorFlow's names, such as \"float32\".",
              text_at(name, 0));
}

SEXP dtype_to_r_char(DType dtype) {
  return dtype == DTYPE_UNKNOWN ? NA_STRING : Rf_mkChar(dtype_name(dtype));
}

SEXP list_element(SEXP list, const char *name) {
  if (TYPEOF(list) != VECSXP) return R_NilValue;
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    if (text_equal(CHAR(STRING_ELT(names, i)), name)) return VECTOR_ELT(list, i);
  }
  return R_NilValue;
}

SEXP list_add_vector(SEXP list, R_xlen_t index, SEXPTYPE type, R_xlen_t length) {
  return SET_VECTOR_ELT(list, index, Rf_allocVector(type, length));
}
