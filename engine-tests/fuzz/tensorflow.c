// TensorFlow's binary files, through to a run. Most changes keep the graph valid and give its
// operators other operands.
#include "proto/tensor_proto.h"
#include "support/exercise.h"
#include "support/mutate.h"
#include "tensor/cast.h"
#include "tensorflow/container.h"
#include "tensorflow/translators.h"

enum { MOST_STORED_ELEMENTS = 200 };

static Shape change_shape(Mutation *mutation, Shape shape) {
  const size_t choice = random_below(mutation, 8);
  if (shape.rank > 0 && choice < 5) {
    const int64_t size =
        choice < 4 ? (int64_t)random_below(mutation, 6) : awkward_integer(mutation);
    shape.dims[random_below(mutation, (size_t)shape.rank)] = size < 0 ? 0 : size;
  } else if (shape.rank > 0 && choice == 5) {
    shape.rank--;
  } else {
    const int32_t rank = random_below(mutation, 8) == 0 ? MAX_RANK : shape.rank + 1;
    while (shape.rank < rank && shape.rank < MAX_RANK) shape.dims[shape.rank++] = 1;
  }
  return shape;
}

// Repeats or cuts the elements to fit. A large tensor is left as zeros.
static void reshape(Mutation *mutation, Tf__TensorProto *message, const Shape *old) {
  const Shape shape = change_shape(mutation, *old);
  const ProtobufCBinaryData content = message->tensor_content;
  status_free(shape_to_proto(&mutation->arena, &shape, &message->tensor_shape));
  message->tensor_content.len = 0;
  if (content.len == 0 || shape_count(&shape) > MOST_STORED_ELEMENTS) return;
  const size_t size = (size_t)shape_count(&shape) * dtype_size(dtype_from_number(message->dtype));
  uint8_t *bytes = ARENA_NEW(&mutation->arena, uint8_t, size);
  for (size_t i = 0; i < size; i++) bytes[i] = content.data[i % content.len];
  message->tensor_content = (ProtobufCBinaryData){size, bytes};
}

static void change_element(Mutation *mutation, const Tensor *tensor) {
  if (tensor_count(tensor) == 0) return;
  const size_t at = random_below(mutation, (size_t)tensor_count(tensor));
  uint8_t *element = tensor->bytes + at * dtype_size(tensor->dtype);
  if (dtype_is_integer(tensor->dtype)) {
    cast_elements(DTYPE_INT64, &(int64_t){awkward_integer(mutation)}, tensor->dtype, element, 1);
  } else {
    cast_elements(DTYPE_FLOAT64, &(double){awkward_number(mutation)}, tensor->dtype, element, 1);
  }
}

static Status rewrite_numbers(Mutation *mutation, Tf__TensorProto *message, DType dtype) {
  Tensor old, changed;
  Tf__TensorProto *made;
  TRY(tensor_from_proto(message, BYTE_ORDER_LITTLE, &old));
  Status status = tensor_cast(&old, dtype, &changed);
  tensor_release(&old);
  TRY(status);
  if (dtype == old.dtype) change_element(mutation, &changed);
  Tensor kept = changed;
  kept.bytes = ARENA_COPY(&mutation->arena, changed.bytes, tensor_byte_size(&changed));
  status = tensor_to_proto(&mutation->arena, &kept, &made);
  if (status == OK) *message = *made;
  tensor_release(&changed);
  return status;
}

static Status change_tensor(Mutation *mutation, Tf__TensorProto *message) {
  Tensor old;
  TRY(tensor_proto_description(message, &old));
  const size_t choice = random_below(mutation, 10);
  const DType dtype = choice == 0 ? (DType)random_below(mutation, DTYPE_LIST) : old.dtype;
  if (choice < 6 && tensor_count(&old) <= MOST_STORED_ELEMENTS &&
      cast_is_possible(old.dtype, dtype)) {
    return rewrite_numbers(mutation, message, dtype);
  }
  message->dtype = (Tf__DataType)dtype;
  reshape(mutation, message, &old.shape);
  return OK;
}

// Gives a node another operator of as many inputs. Its attributes would mostly be refused.
static void change_operator(Mutation *mutation, Tf__NodeDef *node) {
  for (int32_t draws = 0; draws < 50 && node->n_input > 0; draws++) {
    const TranslatorFamily *family = tensorflow_family(random_below(mutation, 64));
    if (family == NULL) continue;
    const Translator *translator = &family->translators[random_below(mutation, family->count)];
    if ((size_t)translator->least_inputs != node->n_input) continue;
    node->op = (char *)translator->op;
    if (random_below(mutation, 2) == 0) node->n_attr = 0;
    return;
  }
}

static void change_graph(Mutation *mutation) {
  const size_t choice = random_below(mutation, 10);
  Tf__TensorProto *tensor = random_message(mutation, &tf__tensor_proto__descriptor);
  Tf__NodeDef *node = random_message(mutation, &tf__node_def__descriptor);
  if (choice < 6 && tensor != NULL) {
    status_free(change_tensor(mutation, tensor));
  } else if (choice == 6 && node != NULL) {
    change_operator(mutation, node);
  } else {
    change_any_field(mutation);
  }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned int seed) {
  bool is_text;
  const ContainerKind kind = container_identify((Span){data, size}, &is_text);
  return mutate_message(kind == CONTAINER_SAVED_MODEL  ? &tf__saved_model__descriptor
                        : kind == CONTAINER_META_GRAPH ? &tf__meta_graph_def__descriptor
                                                       : &tf__graph_def__descriptor,
                        change_graph, data, size, capacity, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  status_free(trial_run(exercise_tensorflow, (Span){data, size}, NULL));
  return 0;
}
