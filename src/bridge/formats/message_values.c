// Attributes and tensors as TensorFlow's messages, for the writer.
#include "bridge/building/attrs.h"
#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "proto/tensor_proto.h"
#include "proto/unpack.h"
#include "tensor/strided.h"
#include "tensorflow/export_attr.h"

// Gives a list with the raw AttrValue of each attribute.
Status entry_attr_messages(Scope *scope, SEXP attrs, SEXP kinds) {
  Module *module;
  Graph *graph;
  Node *node;
  TRY(scope_module(scope, &module));
  TRY(module_add_graph(module, NULL, &graph));
  TRY(graph_add_node(graph, 0, &node));
  TRY(attrs_from_r(scope, attrs, kinds, NULL, node));
  SEXP messages = scope_keep(scope, Rf_allocVector(VECSXP, node->attr_count));
  for (int32_t i = 0; i < node->attr_count; i++) {
    Span wire;
    TRY(export_attr(scope_arena(scope), &node->attrs[i], &wire));
    SET_VECTOR_ELT(messages, i, bytes_to_raw(wire));
  }
  return scope_return(scope, messages);
}

static Status return_tensor_message(Scope *scope, const Tensor *tensor) {
  Tf__TensorProto *message;
  Span wire;
  TRY(tensor_to_proto(scope_arena(scope), tensor, &message));
  TRY(proto_pack(scope_arena(scope), &message->base, &wire));
  return scope_return(scope, bytes_to_raw(wire));
}

static Status permute(const Tensor *tensor, const int axes[], Tensor *permuted) {
  StridedCopy copy = {.shape = tensor->shape, .element_size = dtype_size(tensor->dtype)};
  int64_t strides[MAX_RANK];
  shape_strides(&tensor->shape, strides);
  for (int32_t i = 0; i < copy.shape.rank; i++) {
    int32_t axis;
    TRY(axis_resolve(axes[i], copy.shape.rank, &axis));
    copy.shape.dims[i] = tensor->shape.dims[axis];
    copy.source_strides[i] = strides[axis];
  }
  TRY(tensor_create(tensor->dtype, &copy.shape, permuted));
  shape_strides(&copy.shape, copy.target_strides);
  copy.source = tensor->bytes;
  copy.target = permuted->bytes;
  strided_copy(&copy);
  return OK;
}

// Gives a variable's value as a raw TensorProto. `axes` is NULL, or an order for its axes, from 0.
Status entry_variable_message(Scope *scope, SEXP handle, SEXP axes) {
  Variable *variable;
  Tensor *tensors;
  TRY(variable_from_r(handle, &variable));
  TRY(scope_tensors(scope, 2, &tensors));
  TRY(variable_peek(variable, &tensors[0]));
  const bool is_permuted = TYPEOF(axes) == INTSXP && XLENGTH(axes) == tensors[0].shape.rank;
  if (is_permuted) TRY(permute(&tensors[0], INTEGER(axes), &tensors[1]));
  return return_tensor_message(scope, &tensors[is_permuted]);
}

// Makes a raw TensorProto from a big-endian writer little-endian.
Status entry_tensor_message_reorder(Scope *scope, SEXP bytes) {
  Tf__TensorProto *message;
  Tensor *tensor;
  TRY(PROTO_UNPACK(scope_arena(scope), tf__tensor_proto, raw_bytes(bytes), &message));
  if (message->tensor_content.len == 0) return scope_return(scope, bytes);
  TRY(scope_tensors(scope, 1, &tensor));
  TRY(tensor_from_proto(message, BYTE_ORDER_BIG, tensor));
  return return_tensor_message(scope, tensor);
}
