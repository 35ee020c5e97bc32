#include "tensorflow/normalizations.h"

#include "base/host.h"
#include "tensor/cast.h"

#define SUMS "Add AddV2 BiasAdd Sub"
#define PRODUCTS "Mul RealDiv Div DivNoNan"

// The nodes that one search may visit. A formula has a dozen.
enum { MOST_VISITS = 128 };

typedef struct {
  const FlatGraph *graph;
  Normalizations *found;
  int32_t *layer_of; // For each node, 1 more than the index of a layer that it is a part of, or 0.
  int32_t visits;
} Finder;

static bool may_visit(Finder *finder) {
  return finder->visits++ < MOST_VISITS;
}

static bool is_binary(const FlatNode *node, const char *ops) {
  return node->operand_count == 2 && flat_has_op(node, ops);
}

static bool is_scalar_constant(FlatValue value) {
  const Literal *literal = flat_literal(flat_before_views(value).node);
  return literal != NULL && literal->shape.rank == 0;
}

// The variable, or the constant with axes, that a value is a view of. Or NULL.
static FlatNode *stored(FlatValue value) {
  FlatNode *node = flat_before_views(value).node;
  const Literal *literal = flat_literal(node);
  const bool has_elements =
      literal != NULL && literal->shape.rank > 0 && shape_count(&literal->shape) > 0;
  return has_elements || flat_is_variable(node) ? node : NULL;
}

bool is_fused_batch_norm(const FlatNode *node) {
  return node->operand_count == 5 &&
         flat_has_op(node, "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3");
}

static bool is_fused_in_training(const FlatNode *node) {
  const Attr *is_training = node_single_attr(node->source, "is_training", ATTR_BOOL);
  return is_fused_batch_norm(node) && (is_training == NULL || is_training->ints[0]);
}

FlatNode *written_variable(const FlatNode *node) {
  const char *op = node->source->op_name;
  if (strncmp(op, "Resource", strlen("Resource")) == 0) op += strlen("Resource");
  const bool writes = strncmp(op, "Assign", strlen("Assign")) == 0 ||
                      strncmp(op, "Scatter", strlen("Scatter")) == 0 ||
                      text_equal(op, "StridedSliceAssign");
  if (!writes || node->operand_count < 2) return NULL;
  return flat_is_variable(node->operands[0].node) ? node->operands[0].node : NULL;
}

// Formulas ----------------------------------------------------------------------------------------

// Notes what may stand as the mean or the variance, on each branch.
static void note_moment(Finder *finder, Normalization *layer, int32_t which, FlatValue value) {
  value = flat_before_views(value);
  const int32_t count = flat_choice_count(value);
  for (int32_t i = 0; i < count && may_visit(finder); i++) {
    note_moment(finder, layer, which, flat_choice(value, i));
  }
  if (count > 0 || is_scalar_constant(value)) return;
  *(stored(value) != NULL ? &layer->statistics[which] : &layer->moments[which]) = value.node;
}

static bool is_subtracted(const FlatNode *node) {
  for (int64_t i = 0; i < node->users.count && i < MOST_VISITS; i++) {
    const FlatValue use = node->users.items[i];
    if (flat_has_op(use.node, "Neg") || (is_binary(use.node, "Sub") && use.index == 1)) return true;
  }
  return false;
}

// `factor` is what a product multiplies the inverse deviation by.
static void note_factor(Finder *finder, Normalization *layer, const FlatNode *product,
                        FlatValue factor) {
  const FlatNode *maker = flat_before_views(factor).node;
  const bool has_mean = layer->statistics[MEAN] != NULL || layer->moments[MEAN] != NULL;
  if (flat_has_op(maker, "Neg") && maker->operand_count == 1) {
    // A graph's own gradients multiply by the deviation too, and come later.
    if (!has_mean) note_moment(finder, layer, MEAN, maker->operands[0]);
  } else if (is_subtracted(product) && !has_mean) {
    note_moment(finder, layer, MEAN, factor);
  } else if (stored(factor) != NULL) {
    if (layer->weights[SCALE] == NULL) layer->weights[SCALE] = stored(factor);
  } else if (is_binary(maker, "Sub") && !has_mean) {
    // The input may be a difference too, and be mistaken for x - mean. A later product with the
    // real mean corrects that.
    Normalization centered = {0};
    note_moment(finder, &centered, MEAN, maker->operands[1]);
    bool is_alone = true;
    for (int32_t i = 0; i < 2; i++) {
      const FlatNode *other = product->operands[i].node;
      if (other != factor.node) is_alone = other->users.count == 1;
    }
    if (!is_alone) return;
    layer->statistics[MEAN] = centered.statistics[MEAN];
    layer->moments[MEAN] = centered.moments[MEAN];
  }
}

// Follows the deviation through the products that it is in, to the sum that adds the offset.
static void follow_deviation(Finder *finder, Normalization *layer, const FlatNode *node) {
  for (int64_t i = 0; i < node->users.count && may_visit(finder); i++) {
    const FlatValue use = node->users.items[i];
    if (is_binary(use.node, PRODUCTS)) {
      note_factor(finder, layer, use.node, use.node->operands[1 - use.index]);
      follow_deviation(finder, layer, use.node);
    } else if (is_binary(use.node, SUMS)) {
      FlatNode *offset = stored(use.node->operands[1 - use.index]);
      if (layer->weights[OFFSET] == NULL) layer->weights[OFFSET] = offset;
    } else if (use.index == 0 && (flat_is_view(use.node) || flat_has_op(use.node, "Neg"))) {
      follow_deviation(finder, layer, use.node);
    }
  }
}

// Matches the root of `variance + epsilon`.
static bool read_formula(Finder *finder, const FlatNode *root, Normalization *layer) {
  if (root->operand_count != 1 || !flat_has_op(root, "Rsqrt Sqrt")) return false;
  const FlatNode *sum = flat_before_views(root->operands[0]).node;
  if (!is_binary(sum, "Add AddV2")) return false;
  const int32_t epsilon = is_scalar_constant(sum->operands[1]) ? 1 : 0;
  if (!is_scalar_constant(sum->operands[epsilon])) return false;
  note_moment(finder, layer, VARIANCE, sum->operands[1 - epsilon]);
  follow_deviation(finder, layer, root);
  return true;
}

static bool read_layer(Finder *finder, FlatNode *node, Normalization *layer) {
  const FlatValue *in = node->operands;
  if (is_fused_in_training(node)) {
    *layer = (Normalization){{stored(in[1]), stored(in[2])}, .moments = {node, node}};
  } else if (is_fused_batch_norm(node)) {
    *layer = (Normalization){.weights = {stored(in[1]), stored(in[2])}};
    note_moment(finder, layer, MEAN, in[3]);
    note_moment(finder, layer, VARIANCE, in[4]);
  } else if (node->operand_count == 5 && flat_has_op(node, "BatchNormWithGlobalNormalization")) {
    *layer = (Normalization){.weights = {stored(in[4]), stored(in[3])}};
    note_moment(finder, layer, MEAN, in[1]);
    note_moment(finder, layer, VARIANCE, in[2]);
  } else {
    return read_formula(finder, node, layer);
  }
  return true;
}

static Status find_layers(Finder *finder) {
  for (int64_t i = 0; i < finder->graph->nodes.count; i++) {
    Normalization layer = {0};
    finder->visits = 0;
    if (!read_layer(finder, finder->graph->nodes.items[i], &layer)) continue;
    TRY(host_check_interrupt(MOST_VISITS));
    TRY(VECTOR_PUSH(finder->graph->arena, &finder->found->layers, layer));
    const bool has_statistics = layer.statistics[VARIANCE] != NULL;
    for (int32_t k = 0; k < 2; k++) {
      const FlatNode *const parts[] = {layer.moments[k], layer.statistics[k],
                                       has_statistics ? layer.weights[k] : NULL};
      for (size_t p = 0; p < COUNT_OF(parts); p++) {
        if (parts[p] != NULL)
          finder->layer_of[parts[p]->index] = (int32_t)finder->found->layers.count;
      }
    }
  }
  return OK;
}

static Normalization *layer_of(const Finder *finder, const FlatNode *node) {
  const int32_t number = node != NULL ? finder->layer_of[node->index] : 0;
  return number > 0 ? &finder->found->layers.items[number - 1] : NULL;
}

// Updates -----------------------------------------------------------------------------------------

static bool reduces_batch(const FlatNode *node) {
  if (!is_binary(node, "Mean Sum")) return false;
  const Literal *axes = flat_literal(node->operands[1].node);
  if (axes == NULL || !dtype_is_integer(axes->stored.dtype)) return axes == NULL;
  // A file may leave out elements that are zero.
  return tensor_count(&axes->stored) == 0 || tensor_integer(&axes->stored, 0) == 0;
}

// What the new value of a variable is made of.
typedef struct {
  const FlatNode *variable;
  bool scales_old_value, measures_batch;
  FlatNode *moment;
} Blend;

static void read_blend(Finder *finder, Blend *blend, FlatValue value, bool is_scaled) {
  value = flat_before_views(value);
  FlatNode *node = value.node;
  if (!may_visit(finder)) return;
  if (node == blend->variable) blend->scales_old_value |= is_scaled;
  const bool is_fused = is_fused_in_training(node) && value.index > 0;
  if (is_fused || reduces_batch(node)) {
    blend->measures_batch = true;
    if (layer_of(finder, blend->moment) == NULL) blend->moment = node;
    // This op may blend the old value in itself.
    for (int32_t i = FUSED_STATISTICS; is_fused && i < node->operand_count; i++) {
      blend->scales_old_value |= stored(node->operands[i]) == blend->variable;
    }
  } else if (node->operand_count > 0 && flat_has_op(node, SUMS " " PRODUCTS " Square Maximum")) {
    // The outermost one counts: a variance may be computed from the mean.
    if (blend->moment == NULL && layer_of(finder, node) != NULL) blend->moment = node;
    for (int32_t i = 0; i < node->operand_count; i++) {
      read_blend(finder, blend, node->operands[i], is_scaled || flat_has_op(node, PRODUCTS));
    }
  }
  for (int32_t i = 0; i < flat_choice_count(value); i++) {
    read_blend(finder, blend, flat_choice(value, i), is_scaled);
  }
}

static Status note_update(Finder *finder, FlatNode *write) {
  FlatNode *variable = written_variable(write);
  if (variable == NULL || write->operand_count != 2) return OK;
  Blend blend = {.variable = variable};
  finder->visits = 0;
  read_blend(finder, &blend, write->operands[1], false);
  const Normalization *reader = layer_of(finder, variable);
  const bool is_read = reader != NULL && (reader->statistics[MEAN] == variable ||
                                          reader->statistics[VARIANCE] == variable);
  // An average that corrects its bias is computed from two others, which its write waits for.
  const bool is_corrected = is_read && flat_has_op(write, "AssignSub AssignSubVariableOp");
  if (!(blend.measures_batch && (blend.scales_old_value || is_read)) && !is_corrected) return OK;
  const Normalization *layer = layer_of(finder, blend.moment);
  const AverageUpdate update = {write, variable, blend.moment, layer != NULL ? layer : reader};
  return VECTOR_PUSH(finder->graph->arena, &finder->found->updates, update);
}

// The two forms of one layer have the same weights, or one writes what the other reads.
static void share_statistics(Normalization *layer, const Normalization *reader) {
  if (layer == NULL || reader == NULL || layer->statistics[VARIANCE] != NULL) return;
  layer->statistics[MEAN] = reader->statistics[MEAN];
  layer->statistics[VARIANCE] = reader->statistics[VARIANCE];
}

static void pair_forms(Finder *finder) {
  Normalizations *found = finder->found;
  for (int64_t i = 0; i < found->updates.count; i++) {
    const AverageUpdate *update = &found->updates.items[i];
    share_statistics(layer_of(finder, update->moment), layer_of(finder, update->variable));
  }
  for (int64_t i = 0; i < found->layers.count; i++) {
    Normalization *layer = &found->layers.items[i];
    for (int32_t k = 0; k < 2; k++) share_statistics(layer, layer_of(finder, layer->weights[k]));
  }
}

// Gives each update that has no moment that of the layer whose statistic it writes.
static Status find_missing_moments(Finder *finder) {
  Normalizations *found = finder->found;
  FlatNode **moments;
  TRY_ALLOC(moments = ARENA_NEW(finder->graph->arena, FlatNode *, finder->graph->nodes.count));
  for (int64_t i = 0; i < found->layers.count; i++) {
    const Normalization *layer = &found->layers.items[i];
    for (int32_t k = 0; k < 2; k++) {
      if (layer->statistics[k] == NULL || layer->moments[k] == NULL) continue;
      moments[layer->statistics[k]->index] = layer->moments[k];
    }
  }
  int64_t kept = 0;
  for (int64_t i = 0; i < found->updates.count; i++) {
    AverageUpdate update = found->updates.items[i];
    if (update.moment == NULL) update.moment = moments[update.variable->index];
    if (update.moment != NULL) found->updates.items[kept++] = update;
  }
  found->updates.count = kept;
  return OK;
}

Status find_normalizations(const FlatGraph *graph, Normalizations *found) {
  Finder finder = {.graph = graph, .found = found};
  TRY_ALLOC(finder.layer_of = ARENA_NEW(graph->arena, int32_t, graph->nodes.count));
  TRY(find_layers(&finder));
  for (int64_t i = 0; i < graph->nodes.count; i++) TRY(note_update(&finder, graph->nodes.items[i]));
  pair_forms(&finder);
  return find_missing_moments(&finder);
}
