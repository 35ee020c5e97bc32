// Numbers go between a file and a variable without becoming an R array.
#include "bridge/entry_points.h"
#include "bridge/formats/extents.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "tensor/cast.h"

// Gives a new variable. The extents hold row-major numbers of the stored dtype.
Status entry_extents_to_variable(Scope *scope, SEXP name, SEXP dtype_name, SEXP stored_dtype_name,
                                 SEXP sizes, SEXP extents) {
  DType dtype, stored_dtype;
  Shape shape;
  Tensor *tensors;
  SEXP handle;
  uint64_t size;
  TRY(extents_size(extents, &size));
  TRY(dtype_from_r(dtype_name, &dtype));
  TRY(dtype_from_r(stored_dtype_name, &stored_dtype));
  TRY(shape_from_r(sizes, &shape));
  TRY(scope_tensors(scope, 2, &tensors));
  Tensor *stored = &tensors[0], *value = &tensors[1];
  TRY(tensor_create(stored_dtype, &shape, stored));
  if (!cast_is_possible(stored_dtype, dtype) || tensor_byte_size(stored) != size) {
    return fail(ERROR_FORMAT, "The weight `%s` is not numbers.", text_at(name, 0));
  }
  TRY(extents_read(extents, stored->bytes));
  TRY(tensor_cast(stored, dtype, value));
  TRY(tensor_to_variable(scope, text_at(name, 0), value, &handle));
  return scope_return(scope, handle);
}

// Gives the row-major bytes of a variable's numbers in that dtype.
Status entry_variable_bytes(Scope *scope, SEXP handle, SEXP dtype_name) {
  Variable *variable;
  DType dtype;
  Tensor *tensors;
  TRY(variable_from_r(handle, &variable));
  TRY(dtype_from_r(dtype_name, &dtype));
  TRY(scope_tensors(scope, 2, &tensors));
  Tensor *value = &tensors[0], *cast = &tensors[1];
  TRY(variable_peek(variable, value));
  if (!cast_is_possible(value->dtype, dtype)) {
    return fail(ERROR_DTYPE, "Variable `%s` is not numbers.", variable_name(variable));
  }
  TRY(tensor_cast(value, dtype, cast));
  return scope_return(scope, bytes_to_raw((Span){cast->bytes, tensor_byte_size(cast)}));
}
