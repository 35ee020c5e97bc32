#include "tensorflow/weights.h"

#include "tensorflow/normalizations.h"

// A file can state a huge constant in a few bytes, by repeating one element. It is no weight.
enum { MOST_REPEATED_ELEMENTS = 1 << 16 };
// Between a constant and its use.
enum { MOST_REARRANGEMENTS = 8 };

#define MATMULS "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum _FusedMatMul"
#define CONVOLUTIONS                                                                               \
  "Conv2D Conv3D DepthwiseConv2dNative Conv2DBackpropInput Conv3DBackpropInputV2 _FusedConv2D "    \
  "_FusedDepthwiseConv2dNative"
#define BIAS_ADDS "BiasAdd BiasAddV1"
#define SLICES "StridedSlice Slice Unpack"

uint32_t weight_use_from_name(const char *name) {
  const int32_t bit =
      find_word("matmul convolution embedding bias scale normalization", bytes_of(name));
  return bit == NOT_FOUND ? 0 : 1U << bit;
}

bool can_be_weight(const Node *node) {
  const Literal *literal = constant_literal(node);
  if (literal == NULL || node->replacement != NULL) return false;
  const int64_t count = shape_count(&literal->shape);
  return dtype_is_float(literal->stored.dtype) && literal->shape.rank > 0 && count > 0 &&
         (count <= MOST_REPEATED_ELEMENTS || count <= 2 * tensor_count(&literal->stored));
}

// Constants ---------------------------------------------------------------------------------------

static bool is_candidate(const FlatNode *node) {
  return node != NULL && flat_literal(node) != NULL && can_be_weight(node->source);
}

// The constant that a value only rearranges, or NULL.
static const FlatNode *constant_behind(FlatValue value) {
  for (int32_t i = 0; i < MOST_REARRANGEMENTS; i++) {
    const FlatNode *node = flat_before_views(value).node;
    const int32_t data = flat_has_op(node, "Split") ? 1 : 0;
    if (node->operand_count <= data || !flat_has_op(node, "Transpose Neg Split SplitV " SLICES)) {
      return is_candidate(node) ? node : NULL;
    }
    value = node->operands[data];
  }
  return NULL;
}

// The use that an operand has in any graph, or 0.
static uint32_t fixed_use(const FlatNode *node, int32_t operand) {
  if (node->source->op_name[0] == '_' && operand >= 2) {
    return operand == 2 && flat_has_op(node, MATMULS " " CONVOLUTIONS) ? USE_BIAS : 0;
  }
  if (flat_has_op(node, MATMULS)) return USE_MATMUL;
  if (operand == 0) return flat_has_op(node, "Gather GatherV2") ? USE_EMBEDDING : 0;
  if (operand > 1) return 0;
  return flat_has_op(node, CONVOLUTIONS) ? USE_CONVOLUTION
         : flat_has_op(node, BIAS_ADDS)  ? USE_BIAS
                                         : 0;
}

static bool is_per_channel(const FlatNode *constant) {
  const Shape *shape = &flat_literal(constant)->shape;
  int32_t long_axes = 0;
  for (int32_t i = 0; i < shape->rank; i++) long_axes += shape->dims[i] > 1;
  return long_axes == 1;
}

// What a parametric ReLU scales, in each of its spellings.
static bool is_negative_part(const FlatNode *product, const FlatNode *part) {
  if (flat_has_op(part, "Neg Sub") && part->operand_count > 0) {
    return flat_has_op(part->operands[part->operand_count - 1].node, "Abs Relu");
  }
  if (flat_has_op(part, "Relu") && part->operand_count == 1) {
    return flat_has_op(part->operands[0].node, "Neg");
  }
  const FlatValue *use = product->users.count == 1 ? product->users.items : NULL;
  return use != NULL && flat_has_op(use->node, "Select SelectV2") && use->index == 2 &&
         flat_has_op(use->node->operands[0].node, "Greater");
}

// Arithmetic with a constant also scales inputs, masks scores and shifts boxes. The constant is a
// layer's weight only if it comes straight after the layer, or has one number for each channel of a
// hidden value.
static uint32_t elementwise_use(const FlatNode *node, int32_t operand, const FlatNode *constant,
                                const bool *is_hidden) {
  const bool scales = flat_has_op(node, "Mul");
  if (node->operand_count != 2 || !(scales || flat_has_op(node, "Add AddV2 Sub"))) return 0;
  const FlatNode *other = node->operands[1 - operand].node;
  const bool follows_layer =
      flat_has_op(other, MATMULS " " CONVOLUTIONS) || (scales && flat_has_op(other, BIAS_ADDS));
  const bool is_own = follows_layer || (is_hidden[other->index] && is_per_channel(constant)) ||
                      (scales && is_negative_part(node, other));
  return !is_own ? 0 : scales ? USE_SCALE : USE_BIAS;
}

static bool is_layer(const FlatNode *node) {
  const bool is_converted =
      node->source->replacement != NULL && !node->source->replacement->restates;
  if (is_converted || is_fused_batch_norm(node) || flat_has_op(node, "Rsqrt")) return true;
  for (int32_t i = 0; i < node->operand_count; i++) {
    if (fixed_use(node, i) != 0 && constant_behind(node->operands[i]) != NULL) return true;
  }
  return false;
}

// A hidden value comes from a layer. A slice of one is rather a field of a prediction.
static Status find_hidden_values(const FlatGraph *graph, bool **is_hidden) {
  VECTOR(const FlatNode *) pending = {0};
  TRY_ALLOC(*is_hidden = ARENA_NEW(graph->arena, bool, graph->nodes.count));
  for (int64_t i = 0; i < graph->nodes.count; i++) {
    (*is_hidden)[i] = is_layer(graph->nodes.items[i]);
    if ((*is_hidden)[i]) TRY(VECTOR_PUSH(graph->arena, &pending, graph->nodes.items[i]));
  }
  while (pending.count > 0) {
    const FlatNode *node = pending.items[--pending.count];
    for (int64_t i = 0; i < node->users.count; i++) {
      const FlatNode *user = node->users.items[i].node;
      if ((*is_hidden)[user->index] || flat_has_op(user, "Shape Size Softmax " SLICES)) continue;
      (*is_hidden)[user->index] = true;
      TRY(VECTOR_PUSH(graph->arena, &pending, user));
    }
  }
  return OK;
}

typedef struct {
  Arena *arena;
  Map claimed; // By the address of the source's node, which a function's calls share.
} Claims;

static Status claim(Claims *claims, const FlatNode *constant, NodeList *list) {
  if (!is_candidate(constant) ||
      map_get(&claims->claimed, BYTES_OF(constant->source)) != NOT_FOUND) {
    return OK;
  }
  TRY(map_put(claims->arena, &claims->claimed, BYTES_OF(constant->source), 0));
  return VECTOR_PUSH(claims->arena, list, constant->source);
}

Status find_frozen_weights(const Source *source, const Request *request, uint32_t uses,
                           Arena *arena, NodeList *weights, NodeList *statistics) {
  FlatGraph graph = {.arena = arena};
  Normalizations found = {0};
  Claims claims = {.arena = arena};
  bool *is_hidden, *normalizes;
  TRY(flat_graph_build(source, request, &graph));
  TRY(find_normalizations(&graph, &found));
  TRY(find_hidden_values(&graph, &is_hidden));
  TRY_ALLOC(normalizes = ARENA_NEW(arena, bool, graph.nodes.count));
  for (int64_t i = 0; i < found.layers.count && (uses & USE_NORMALIZATION); i++) {
    const Normalization *layer = &found.layers.items[i];
    for (int32_t k = 0; k < 2; k++) {
      TRY(claim(&claims, layer->statistics[k], statistics));
      // A fused op is given them even where it takes the batch's own.
      const FlatNode *moment = layer->moments[k];
      if (moment != NULL && is_fused_batch_norm(moment)) {
        TRY(claim(&claims, moment->operands[FUSED_STATISTICS + k].node, statistics));
      }
      if (layer->weights[k] != NULL) normalizes[layer->weights[k]->index] = true;
    }
  }
  for (int64_t i = 0; i < graph.nodes.count; i++) {
    const FlatNode *node = graph.nodes.items[i];
    for (int32_t k = 0; k < node->operand_count; k++) {
      const FlatNode *constant = constant_behind(node->operands[k]);
      if (constant == NULL) continue;
      const uint32_t use = fixed_use(node, k) | elementwise_use(node, k, constant, is_hidden);
      if ((use & uses) || normalizes[constant->index]) TRY(claim(&claims, constant, weights));
    }
  }
  return OK;
}

// Variables ---------------------------------------------------------------------------------------

typedef struct {
  Arena *arena;
  VariableUses *uses;
  Map indices; // By the address of the source's node.
} UseTable;

static Status use_of(UseTable *table, const FlatNode *variable, VariableUse **use) {
  const Span key = BYTES_OF(variable->source);
  if (map_get(&table->indices, key) == NOT_FOUND) {
    TRY(map_put(table->arena, &table->indices, key, table->uses->count));
    TRY(VECTOR_PUSH(table->arena, table->uses, (VariableUse){.node = variable->source}));
  }
  *use = &table->uses->items[map_get(&table->indices, key)];
  return OK;
}

static void note_layer(VariableUse *use, const Normalization *layer) {
  for (int32_t i = 0; layer != NULL && i < 2; i++) {
    const FlatNode *weight = layer->weights[i];
    if (weight != NULL && flat_is_variable(weight)) use->follows[i] = weight->source;
  }
}

static Status note_statistics(UseTable *table, const Source *source) {
  FlatGraph graph = {.arena = table->arena};
  Normalizations found = {0};
  VariableUse *use;
  TRY(flat_graph_build(source, NULL, &graph));
  TRY(find_normalizations(&graph, &found));
  for (int64_t i = 0; i < found.updates.count; i++) {
    TRY(use_of(table, found.updates.items[i].variable, &use));
    use->is_averaged = true;
    note_layer(use, found.updates.items[i].layer);
  }
  for (int64_t i = 0; i < 2 * found.layers.count; i++) {
    const Normalization *layer = &found.layers.items[i / 2];
    const FlatNode *statistic = layer->statistics[i % 2];
    if (statistic == NULL || !flat_is_variable(statistic)) continue;
    TRY(use_of(table, statistic, &use));
    use->normalizes = true;
    note_layer(use, layer);
  }
  return OK;
}

Status find_variable_uses(const Source *source, const Request *request, Arena *arena,
                          VariableUses *uses) {
  UseTable table = {arena, .uses = uses};
  FlatGraph graph = {.arena = arena};
  TRY(note_statistics(&table, source));
  TRY(flat_graph_build(source, request, &graph));
  for (int64_t i = 0; i < graph.nodes.count; i++) {
    const FlatNode *write = graph.nodes.items[i], *variable = written_variable(write);
    if (variable == NULL) continue;
    VariableUse *use;
    TRY(use_of(&table, variable, &use));
    use->is_written = true;
    // TensorFlow's own name for the write of an average, of whatever that is.
    use->is_averaged |= strstr(write->source->name, "AssignMovingAvg") != NULL;
  }
  return OK;
}
