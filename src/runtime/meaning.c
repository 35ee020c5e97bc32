#include "runtime/meaning.h"

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/math/reduce.h"
#include "ops/nn/convolution.h"
#include "ops/nn/softmax.h"

static Meaning after_unary(UnaryKind kind, Meaning x) {
  if (kind == UNARY_SIGMOID) return MEANING_BINARY_PROBABILITIES;
  if (kind == UNARY_EXP && x == MEANING_LOGITS) return MEANING_PROBABILITIES;
  if (kind == UNARY_LOG && x == MEANING_PROBABILITIES) return MEANING_LOGITS;
  if (kind == UNARY_NEGATE && x == MEANING_LINEAR) return MEANING_LINEAR;
  const bool is_activation = kind == UNARY_RELU || kind == UNARY_ELU || kind == UNARY_SELU ||
                             kind == UNARY_SOFTPLUS || kind == UNARY_SWISH || kind == UNARY_GELU ||
                             kind == UNARY_TANH;
  return is_activation ? MEANING_VALUES : MEANING_UNKNOWN;
}

// A bias, a scale or a residual leaves a value linear.
static Meaning after_binary(BinaryKind kind, Meaning x, Meaning y) {
  const bool is_affine = kind == BINARY_ADD || kind == BINARY_SUBTRACT || kind == BINARY_MULTIPLY;
  const bool is_linear = is_affine ? x == MEANING_LINEAR || y == MEANING_LINEAR
                                   : kind == BINARY_DIVIDE && x == MEANING_LINEAR;
  return is_linear ? MEANING_LINEAR : MEANING_UNKNOWN;
}

// A softmax over the rows of a batch says nothing of classes.
static bool is_over_units(const Node *softmax) {
  return *(const int32_t *)softmax->params > 0 || softmax->outputs[0].shape.rank == 1;
}

// `earlier` has the meaning of each node before this one, by its id.
static Meaning node_meaning(const Node *node, const Meaning *earlier) {
  const Op *op = node->op;
  if (node->input_count == 0) return MEANING_UNKNOWN;
  const Meaning first = earlier[node->inputs[0].node->id];
  if (op == &OP_RESHAPE || op == &OP_REGROUP || op == &OP_TRANSPOSE || op == &OP_CAST ||
      op == &OP_STOP_GRADIENT || op == &OP_REQUIRE) {
    return first;
  }
  if (op == &OP_MATMUL || op == &OP_CONVOLVE) return MEANING_LINEAR;
  if (op == &OP_SOFTMAX && is_over_units(node)) return MEANING_PROBABILITIES;
  if (op == &OP_LOG_SOFTMAX && is_over_units(node)) return MEANING_LOGITS;
  if (op == &OP_UNARY) return after_unary(*(const UnaryKind *)node->params, first);
  if (op == &OP_BINARY) {
    const Meaning second = earlier[node->inputs[1].node->id];
    return after_binary(*(const BinaryKind *)node->params, first, second);
  }
  if (op == &OP_REDUCE && first == MEANING_LINEAR) {
    const ReduceKind kind = ((const ReduceParams *)node->params)->kind;
    if (kind == REDUCE_SUM || kind == REDUCE_MEAN) return MEANING_LINEAR;
  }
  return MEANING_UNKNOWN;
}

void derive_meanings(const Graph *graph, Meaning *meanings) {
  for (int64_t i = 0; i < graph->nodes.count; i++) {
    meanings[i] = node_meaning(graph->nodes.items[i], meanings);
  }
}
