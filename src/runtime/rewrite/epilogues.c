// Epilogue fusion: moves the elementwise work that follows a matmul, a convolution or a
// normalization into it. A batch normalization becomes a scale and a bias, whose arithmetic the
// plan does only once.
#include "ops/array/shapes.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"
#include "ops/nn/normalize_rows.h"
#include "runtime/rewrite/pending_epilogue.h"
#include "runtime/rewrite/rules.h"

// A node that can take more work, with its params as they will be.
typedef struct {
  Value value;
  union {
    MatmulParams matmul;
    ConvolutionParams convolution;
    EpilogueParams normalize;
  } params;
  EpilogueParams *epilogue;
} Producer;

// Looks through reshapes.
static bool find_producer(const Rewriter *r, Value user, Value value, Producer *producer) {
  if (!shape_equal(value_shape(value), value_shape(user))) return false;
  while (can_absorb(r, user, value) && is_reshape(value)) value = operand(value, 0);
  producer->value = value;
  producer->epilogue = made_by(value, &OP_MATMUL)      ? &producer->params.matmul.epilogue
                       : made_by(value, &OP_CONVOLVE)  ? &producer->params.convolution.epilogue
                       : made_by(value, &OP_NORMALIZE) ? &producer->params.normalize
                                                       : NULL;
  if (producer->epilogue == NULL || !can_absorb(r, user, value)) return false;
  memcpy(&producer->params, value.node->params, value.node->params_size);
  return true;
}

// A residual gets the producer's own shape, so that later rules can cut both alike.
static Value emit_producer(Builder *b, Producer *producer, PendingEpilogue *pending) {
  const Value value = producer->value;
  if (pending->params.has_residual)
    pending->residual = op_reshape_like(b, pending->residual, value);
  Value inputs[2 + MOST_EPILOGUE_OPERANDS] = {operand(value, 0), operand(value, 1)};
  *producer->epilogue = pending->params;
  return emit_variant(b, value, &producer->params, inputs,
                      2 + list_epilogue_operands(pending, inputs + 2));
}

// A kernel would call the activation for a few rows at a time, which do not fill its vectors.
static bool activates_slowly(const PendingEpilogue *pending, Value value) {
  enum { LEAST_COLUMNS = 4, MANY_ELEMENTS = 256 };
  return pending->params.activates && pending->columns < LEAST_COLUMNS &&
         tensor_count(value_type(value)) >= MANY_ELEMENTS;
}

Value fuse_epilogue(Rewriter *r, Value value) {
  if (!made_by(value, &OP_UNARY) && !made_by(value, &OP_BINARY)) return value;
  for (int32_t side = value.node->input_count - 1; side >= 0; side--) {
    Producer producer;
    if (!find_producer(r, value, operand(value, side), &producer)) continue;
    PendingEpilogue pending = epilogue_of_node(producer.value, producer.epilogue);
    if (extend_epilogue(r, &pending, value, side) && !activates_slowly(&pending, value)) {
      return op_reshape_like(r->builder, emit_producer(r->builder, &producer, &pending), value);
    }
  }
  return value;
}
