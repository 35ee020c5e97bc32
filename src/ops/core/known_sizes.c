#include "ops/core/known_sizes.h"

#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensor/cast.h"

// Small integer values are evaluated as int64 tensors. Numbers that int32 cannot hold stand for
// what is not known: HIDDEN + 1 + i for the size of the subject's axis i, and HIDDEN for the rest.
#define HIDDEN INT64_MIN

enum { MOST_ELEMENTS = MAX_RANK, MOST_VISITS = 100 };

typedef struct {
  Value subject;
  int32_t visits;
} Walk;

static bool is_known(int64_t element) {
  return element >= INT32_MIN && element <= INT32_MAX;
}

static int64_t known_or_hidden(int64_t number) {
  return is_known(number) ? number : HIDDEN;
}

// One empty axis makes the count known, though the other sizes may not be.
static bool holds_sizes(Value value) {
  return (value_dtype(value) == DTYPE_INT32 || value_dtype(value) == DTYPE_INT64) &&
         shape_is_known(value_shape(value)) && tensor_count(value_type(value)) <= MOST_ELEMENTS;
}

static bool succeeds(Status status) {
  const bool is_ok = status == OK;
  status_free(status);
  return is_ok;
}

static void evaluate(Walk *walk, Value value, int64_t elements[MOST_ELEMENTS]);

static void evaluate_shape(const Walk *walk, Value x, int64_t *elements) {
  for (int32_t i = 0; i < value_rank(x); i++) {
    const int64_t hidden = value_equal(x, walk->subject) ? HIDDEN + 1 + i : HIDDEN;
    elements[i] = value_size(x, i) == UNKNOWN ? hidden : known_or_hidden(value_size(x, i));
  }
}

// Runs a node that only moves the elements of its first `moved` inputs.
static void evaluate_movement(Walk *walk, Value value, int32_t moved, int64_t *elements) {
  const Node *node = value.node;
  if (node->input_count + node->output_count > MOST_ELEMENTS + 1) return;
  Tensor tensors[MOST_ELEMENTS + 1] = {0};
  const Call call = {node->params,       tensors, node->input_count, tensors + node->input_count,
                     node->output_count, NULL};
  bool can_run = true;
  for (int32_t i = 0; can_run && i < node->input_count; i++) {
    const Value input = node->inputs[i];
    if (i >= moved) {
      tensors[i] = tensor_share(value_type(input));
      can_run = tensor_has_data(&tensors[i]);
      continue;
    }
    int64_t known[MOST_ELEMENTS];
    evaluate(walk, input, known);
    can_run = holds_sizes(input) &&
              succeeds(tensor_from(DTYPE_INT64, value_shape(input), known, &tensors[i]));
  }
  if (can_run && succeeds(node->op->infer(&call)) && succeeds(op_execute(node->op, &call))) {
    const Tensor *result = &call.outputs[value.index];
    if (shape_equal(&result->shape, value_shape(value))) {
      memcpy(elements, result->i64, tensor_byte_size(result));
    }
  }
  tensors_release(tensors, node->input_count + node->output_count);
}

static void evaluate_gather(Walk *walk, const Node *node, int64_t *elements) {
  const Value x = node->inputs[0];
  const Tensor *indices = value_constant(node->inputs[1]);
  const Indexing *indexing = node->params;
  if (indices == NULL || indexing->has_tuples || value_rank(x) != 1 || !holds_sizes(x)) return;
  int64_t known[MOST_ELEMENTS];
  evaluate(walk, x, known);
  for (int64_t i = 0; i < tensor_count(indices); i++) {
    const int64_t index = tensor_integer(indices, i);
    if (index >= 0 && index < value_size(x, 0)) elements[i] = known[index];
  }
}

static int64_t combine(BinaryKind kind, int64_t x, int64_t y) {
  if (!is_known(x) || !is_known(y)) return HIDDEN;
  const bool can_divide = x >= 0 && y > 0;
  switch (kind) {
  case BINARY_ADD: return known_or_hidden(x + y);
  case BINARY_SUBTRACT: return known_or_hidden(x - y);
  case BINARY_MULTIPLY: return known_or_hidden(x * y);
  case BINARY_DIVIDE:
  case BINARY_FLOOR_DIVIDE: return can_divide ? x / y : HIDDEN;
  case BINARY_REMAINDER:
  case BINARY_MODULO: return can_divide ? x % y : HIDDEN;
  case BINARY_MAXIMUM: return x > y ? x : y;
  case BINARY_MINIMUM: return x < y ? x : y;
  default: return HIDDEN;
  }
}

static void evaluate_binary(Walk *walk, const Node *node, int64_t *elements) {
  const int64_t count = tensor_count(&node->outputs[0]);
  int64_t operands[2][MOST_ELEMENTS], steps[2];
  for (int32_t i = 0; i < 2; i++) {
    const int64_t own = tensor_count(value_type(node->inputs[i]));
    if (own != count && own != 1) return;
    steps[i] = own != 1;
    evaluate(walk, node->inputs[i], operands[i]);
  }
  for (int64_t i = 0; i < count; i++) {
    elements[i] = combine(*(const BinaryKind *)node->params, operands[0][i * steps[0]],
                          operands[1][i * steps[1]]);
  }
}

static void evaluate_product(Walk *walk, const Node *node, int64_t *elements) {
  const ReduceParams *params = node->params;
  const Value x = node->inputs[0];
  if (params->kind != REDUCE_PRODUCT || tensor_count(&node->outputs[0]) != 1 || !holds_sizes(x)) {
    return;
  }
  int64_t known[MOST_ELEMENTS];
  evaluate(walk, x, known);
  elements[0] = 1;
  for (int64_t i = tensor_count(value_type(x)) - 1; i >= 0; i--) {
    elements[0] = combine(BINARY_MULTIPLY, elements[0], known[i]);
  }
}

static void evaluate(Walk *walk, Value value, int64_t elements[MOST_ELEMENTS]) {
  const Node *node = value.node;
  const Tensor *constant = value_constant(value);
  for (int32_t i = 0; i < MOST_ELEMENTS; i++) elements[i] = HIDDEN;
  if (!holds_sizes(value) || ++walk->visits > MOST_VISITS) return;
  if (constant != NULL) {
    for (int64_t i = 0; i < tensor_count(constant); i++) {
      elements[i] = known_or_hidden(tensor_integer(constant, i));
    }
  } else if (node->op == &OP_SHAPE) {
    evaluate_shape(walk, node->inputs[0], elements);
  } else if (node->op == &OP_CAST || node->op == &OP_REGROUP || node->op == &OP_RESHAPE) {
    evaluate(walk, node->inputs[0], elements);
  } else if (node->op == &OP_CONCAT || node->op == &OP_SLICE || node->op == &OP_SPLIT) {
    evaluate_movement(walk, value, node->op == &OP_CONCAT ? node->input_count : 1, elements);
  } else if (node->op == &OP_GATHER) {
    evaluate_gather(walk, node, elements);
  } else if (node->op == &OP_BINARY) {
    evaluate_binary(walk, node, elements);
  } else if (node->op == &OP_REDUCE) {
    evaluate_product(walk, node, elements);
  }
}

static Shape as_shape(Value sizes, const int64_t *elements) {
  if (!holds_sizes(sizes)) return UNKNOWN_SHAPE;
  Shape shape = {.rank = (int32_t)tensor_count(value_type(sizes))};
  for (int32_t i = 0; i < shape.rank; i++) shape.dims[i] = elements[i] < 0 ? UNKNOWN : elements[i];
  return shape;
}

Shape known_sizes(Value sizes) {
  int64_t elements[MOST_ELEMENTS];
  evaluate(&(Walk){0}, sizes, elements);
  return as_shape(sizes, elements);
}

Shape known_reshape(Value x, Value sizes) {
  int64_t elements[MOST_ELEMENTS];
  evaluate(&(Walk){.subject = x}, sizes, elements);
  Shape shape = as_shape(sizes, elements), uncancelled = *value_shape(x);
  int64_t given = 1, *missing = NULL;
  for (int32_t i = 0; i < shape.rank; i++) {
    const bool is_own = elements[i] > HIDDEN && !is_known(elements[i]);
    if (is_own && uncancelled.dims[elements[i] - HIDDEN - 1] == UNKNOWN) {
      uncancelled.dims[elements[i] - HIDDEN - 1] = 1;
    } else if (elements[i] == -1) {
      missing = &shape.dims[i];
    } else {
      given = size_multiply(given, shape.dims[i]);
    }
  }
  const int64_t count = shape_count(&uncancelled);
  if (missing != NULL && given > 0 && count > 0) *missing = count / given;
  return shape;
}

Value fold_known_sizes(Builder *b, Value sizes) {
  if (!builder_ok(b) || !holds_sizes(sizes) || value_constant(sizes) != NULL) return sizes;
  int64_t elements[MOST_ELEMENTS];
  evaluate(&(Walk){0}, sizes, elements);
  const int64_t count = tensor_count(value_type(sizes));
  for (int64_t i = 0; i < count; i++) {
    if (!is_known(elements[i])) return sizes;
  }
  return op_reshape_to(b, op_integers(b, value_dtype(sizes), elements, count), value_shape(sizes));
}
