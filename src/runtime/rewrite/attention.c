// Fuses two matmuls that have a softmax between them, and the transposes that split their operands
// into heads and join the result again.
#include "ops/nn/attention.h"

#include "ops/array/layout.h"
#include "ops/math/matmul.h"
#include "ops/nn/softmax.h"
#include "runtime/rewrite/rules.h"

// Its edits are found from the last to the first.
typedef struct {
  AttentionParams params;
  Value inputs[3 + 2 * MOST_SCORE_EDITS];
  int32_t input_count;
  bool has_softmax;
} Match;

// `strides` are those of the value's own axes.
static Strided add_input(Match *match, Value input, const Shape *shape, const int64_t *strides) {
  Strided strided = {.input = match->input_count};
  int64_t *aligned = strided.strides + match->params.scores.rank - shape->rank;
  for (int32_t i = 0; i < shape->rank; i++) aligned[i] = shape->dims[i] > 1 ? strides[i] : 0;
  match->inputs[match->input_count++] = input;
  return strided;
}

static Strided add_broadcast(Match *match, Value x) {
  int64_t strides[MAX_RANK];
  shape_strides(value_shape(x), strides);
  return add_input(match, x, value_shape(x), strides);
}

// Reads through a transpose, if the rows or the columns still lie together.
static Strided add_matrices(Match *match, Value x, bool transposes) {
  const Shape *shape = value_shape(x);
  const int32_t last = shape->rank - 1;
  const Permutation *permutation = made_by(x, &OP_TRANSPOSE) ? x.node->params : NULL;
  int64_t own[MAX_RANK], strides[MAX_RANK];
  const bool skips = permutation != NULL &&
                     (permutation->axes[last] == last || permutation->axes[last - 1] == last);
  if (skips) x = operand(x, 0);
  shape_strides(value_shape(x), own);
  for (int32_t i = 0; i <= last; i++) strides[i] = own[skips ? permutation->axes[i] : i];
  Strided strided = add_input(match, x, shape, strides);
  int64_t *matrix = strided.strides + match->params.scores.rank - 2;
  matrix[0] = strides[transposes ? last : last - 1];
  matrix[1] = strides[transposes ? last - 1 : last];
  return strided;
}

// A matmul by weights is better left alone, since those are packed only once.
static bool multiplies_inputs(const Rewriter *r, Value value) {
  return made_by(value, &OP_MATMUL) && !is_folded(r, operand(value, 1));
}

// Describes the node as an edit of its operand `index`.
static bool add_edit(Match *match, Value value, int32_t index) {
  const Node *node = value.node;
  ScoreEdit *edit = &match->params.edits[match->params.edit_count++];
  if (made_by(value, &OP_SOFTMAX)) {
    *edit = (ScoreEdit){.kind = EDIT_SOFTMAX};
    match->has_softmax = true;
    return *(const int32_t *)node->params == value_rank(value) - 1;
  }
  if (made_by(value, &OP_UNARY)) {
    *edit = (ScoreEdit){.kind = EDIT_UNARY, .unary = *(const UnaryKind *)node->params};
  } else if (made_by(value, &OP_BINARY)) {
    *edit = (ScoreEdit){EDIT_BINARY, .binary = *(const BinaryKind *)node->params, .side = index,
                        .other = add_broadcast(match, operand(value, 1 - index))};
  } else if (made_by(value, &OP_SELECT) && index > 0) {
    *edit = (ScoreEdit){.kind = EDIT_SELECT, .side = index - 1};
    edit->other = add_broadcast(match, operand(value, 3 - index));
    edit->flags = add_broadcast(match, operand(value, 0));
    return value_size(operand(value, 0), -1) == value_size(value, -1);
  } else {
    return false;
  }
  return true;
}

// Follows the scores back from one of their users to the matmul that first made them.
static bool find_scores(const Rewriter *r, Match *match, Value user, Value scores) {
  AttentionParams *params = &match->params;
  if (!can_absorb(r, user, scores) || !shape_equal(value_shape(scores), &params->scores)) {
    return false;
  }
  if (multiplies_inputs(r, scores)) {
    const MatmulParams *matmul = scores.node->params;
    params->depth = value_size(operand(scores, 0), matmul->transposes_left ? -2 : -1);
    params->queries = add_matrices(match, operand(scores, 0), matmul->transposes_left);
    params->keys = add_matrices(match, operand(scores, 1), matmul->transposes_right);
    return match->has_softmax && params->depth > 0;
  }
  if (params->edit_count == MOST_SCORE_EDITS) return false;
  for (int32_t i = 0; i < scores.node->input_count; i++) {
    const Match before = *match;
    if (add_edit(match, scores, i) && find_scores(r, match, scores, operand(scores, i)))
      return true;
    *match = before;
  }
  return false;
}

static Value emit_attention(Builder *b, const AttentionParams *params, const Value *inputs,
                            int32_t count, Value like) {
  return emit(b, &(NodeSpec){.op = &OP_ATTENTION,
                             PARAMS(*params),
                             .inputs = inputs,
                             .input_count = count,
                             .outputs = value_type(like)});
}

static Value fuse_matmuls(Rewriter *r, Value value) {
  const MatmulParams *matmul = value.node->params;
  const Value scores = operand(value, 0);
  Shape result = *value_shape(scores);
  result.dims[result.rank - 1] = value_size(value, -1);
  if (matmul->transposes_left || !shape_equal(&result, value_shape(value))) return value;
  Match match = {.params = {.scores = *value_shape(scores), .width = value_size(value, -1)}};
  AttentionParams *params = &match.params;
  if (!find_scores(r, &match, value, scores)) return value;
  params->values = add_matrices(&match, operand(value, 1), matmul->transposes_right);
  shape_strides(&result, params->result.strides);
  for (int32_t i = 0, k = params->edit_count - 1; i < k; i++, k--) {
    const ScoreEdit later = params->edits[i];
    params->edits[i] = params->edits[k];
    params->edits[k] = later;
  }
  return emit_attention(r->builder, params, match.inputs, match.input_count, value);
}

static Value absorb_transpose(Rewriter *r, Value value) {
  const Permutation *permutation = value.node->params;
  const Value heads = operand(value, 0);
  const int32_t last = permutation->rank - 1;
  if (!made_by(heads, &OP_ATTENTION) || !can_absorb(r, value, heads)) return value;
  AttentionParams params = *(const AttentionParams *)heads.node->params;
  if (params.permutes_result || permutation->axes[last] != last) return value;
  int64_t strides[MAX_RANK];
  shape_strides(value_shape(value), strides);
  for (int32_t i = 0; i <= last; i++) params.result.strides[permutation->axes[i]] = strides[i];
  params.permutes_result = true;
  r->builder->origin = heads.node;
  return emit_attention(r->builder, &params, heads.node->inputs, heads.node->input_count, value);
}

Value fuse_attention(Rewriter *r, Value value) {
  if (multiplies_inputs(r, value)) return fuse_matmuls(r, value);
  return made_by(value, &OP_TRANSPOSE) ? absorb_transpose(r, value) : value;
}
