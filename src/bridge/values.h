// Small R values in and out: text, shapes, dtypes and lists. Results are not protected.
#ifndef THAW_BRIDGE_VALUES_H
#define THAW_BRIDGE_VALUES_H

#include <Rinternals.h>

#include "tensor/tensor.h"

// Element `index` of a character vector, as UTF-8 that lasts until the call from R ends.
const char *text_at(SEXP strings, R_xlen_t index);
// The same, in the encoding that the file system wants.
const char *path_at(SEXP strings, R_xlen_t index);
SEXP text_to_r(const char *text);
// A CHARSXP. Bytes that are not UTF-8 are kept, and marked as bytes.
SEXP bytes_to_r_char(Span bytes);
// Sets an element of a character vector, to NA if `text` is NULL.
void set_text(SEXP strings, R_xlen_t index, const char *text);

// The bytes of a raw vector, borrowed.
Span raw_bytes(SEXP raw);
SEXP bytes_to_raw(Span bytes);

// In R a shape is NULL or a numeric vector with NA for an unknown size: integer, if the sizes fit.
MUST_USE Status shape_from_r(SEXP value, Shape *shape);
SEXP shape_to_r(const Shape *shape);

MUST_USE Status dtype_from_r(SEXP name, DType *dtype);
// A CHARSXP, which is NA for DTYPE_UNKNOWN.
SEXP dtype_to_r_char(DType dtype);

// The element of that name, or NULL, of a list whose names are data. For fixed names see fields.h.
SEXP list_element(SEXP list, const char *name);

// A list of NULLs, as in `NAMED_LIST("dtype", "shape")`.
#define NAMED_LIST(...) Rf_mkNamed(VECSXP, (const char *[]){__VA_ARGS__, ""})
// Makes a vector, stores it in a list that is protected, and returns it.
SEXP list_add_vector(SEXP list, R_xlen_t index, SEXPTYPE type, R_xlen_t length);

#endif
