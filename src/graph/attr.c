#include "graph/attr.h"

Status literal_expand(const Literal *literal, Tensor *tensor) {
  return tensor_expand(&literal->stored, &literal->shape, tensor);
}

bool attr_is_blank(const Attr *attr) {
  if (attr->is_list || attr->count == 0) return attr->count == 0;
  switch (attr->kind) {
  case ATTR_INT:
  case ATTR_BOOL: return attr->ints[0] == 0;
  case ATTR_FLOAT: return attr->floats[0] == 0;
  case ATTR_STRING: return attr->strings[0].size == 0;
  default: return false;
  }
}
