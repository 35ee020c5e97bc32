#include "bridge/building/types.h"

#include "bridge/arrays/arrays.h"
#include "bridge/fields.h"
#include "bridge/values.h"

// Enough for the shapes, axes and paddings that decide the shapes of other values.
enum { MOST_KNOWN_ELEMENTS = 4 * MAX_RANK };

enum { TYPE_DTYPE, TYPE_SHAPE, TYPE_ITEM_DTYPE, TYPE_CONSTANT, TYPE_SIZES };

// Whether a type would hold the tensor's elements.
static bool is_small_constant(const Tensor *tensor) {
  return tensor_has_data(tensor) && tensor_count(tensor) <= MOST_KNOWN_ELEMENTS &&
         (dtype_is_number(tensor->dtype) || tensor->dtype == DTYPE_BOOL);
}

Status type_to_r(Scope *scope, const Tensor *tensor, SEXP *type) {
  const bool is_list = tensor->dtype == DTYPE_LIST;
  *type = scope_keep(scope, NAMED_LIST("dtype", "shape", "item_dtype", "constant", "sizes"));
  SET_VECTOR_ELT(*type, TYPE_DTYPE,
                 Rf_ScalarString(dtype_to_r_char(is_list ? DTYPE_VARIANT : tensor->dtype)));
  SET_VECTOR_ELT(*type, TYPE_SHAPE, shape_to_r(&tensor->shape));
  if (is_list) {
    SET_VECTOR_ELT(*type, TYPE_ITEM_DTYPE, Rf_ScalarString(dtype_to_r_char(tensor->item_dtype)));
  }
  if (!is_small_constant(tensor)) return OK;
  SEXP constant;
  TRY(tensor_to_r(scope, tensor, INT64_AS_CHARACTER, &constant));
  SET_VECTOR_ELT(*type, TYPE_CONSTANT, constant);
  return OK;
}

void type_set_sizes(SEXP type, const Shape *sizes) {
  SET_VECTOR_ELT(type, TYPE_SIZES, shape_to_r(sizes));
}

Status value_type_from_r(SEXP list, ValueType *type) {
  SEXP dtype, shape;
  const char *item_dtype = NULL;
  TRY(READ_FIELDS(list, "type", FIELD(dtype), FIELD(shape), OPTIONAL_FIELD(item_dtype),
                  OPTIONAL_MEMBER(type, constant), OPTIONAL_MEMBER(type, variable),
                  OPTIONAL_MEMBER(type, sizes)));
  type->description = (Tensor){.dtype = DTYPE_LIST};
  if (item_dtype != NULL) {
    type->description.item_dtype = dtype_from_name(item_dtype);
  } else {
    TRY(dtype_from_r(dtype, &type->description.dtype));
  }
  return shape_from_r(shape, &type->description.shape);
}

Status type_from_r(SEXP type, Tensor *description) {
  ValueType whole;
  TRY(value_type_from_r(type, &whole));
  *description = whole.description;
  return OK;
}
