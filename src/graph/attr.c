#include "graph/attr.h"

Status literal_expand(const Literal *literal, Tensor *tensor) {
  const Tensor *stored = &literal->stored;
  const int64_t given = tensor_count(stored), count = shape_count(&literal->shape);
  if (given == count) {
    *tensor = tensor_share(stored);
    tensor->shape = literal->shape;
    return OK;
  }
  TRY(tensor_zeros(stored->dtype, &literal->shape, tensor));
  const size_t width = dtype_size(stored->dtype);
  for (int64_t i = 0; given > 0 && i < count; i++) {
    const int64_t from = i < given ? i : given - 1;
    memcpy(tensor->bytes + (size_t)i * width, stored->bytes + (size_t)from * width, width);
  }
  Status status = tensor_own_strings(tensor);
  if (status != OK) tensor_release(tensor);
  return status;
}

bool attr_is_blank(const Attr *attr) {
  if (attr->is_list) return attr->count == 0;
  switch (attr->kind) {
  case ATTR_INT:
  case ATTR_BOOL: return attr->ints[0] == 0;
  case ATTR_FLOAT: return attr->floats[0] == 0;
  case ATTR_STRING: return attr->strings[0].size == 0;
  default: return false;
  }
}
