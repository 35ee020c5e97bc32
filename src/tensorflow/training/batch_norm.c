#include "tensorflow/training/batch_norm.h"

#include "lowering/node.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/state/state.h"

// Params for a node whose inputs are those of `measuring`, and then one statistic, or two for a
// fused op.
typedef struct {
  const Node *measuring;
  const Node *fused_inference; // Or NULL.
  bool has_update;             // Without one the statistic would go stale, so the layer is frozen.
} Freezable;

static Value statistic_value(Builder *b, Value statistic) {
  return value_dtype(statistic) == DTYPE_RESOURCE ? op_read(b, statistic) : statistic;
}

static bool moves(const Translation *t, Value statistic) {
  const Handle *handle = tensor_handle(value_type(statistic));
  const Variable *variable = handle != NULL ? handle->variables[0] : value_variable(statistic);
  return mode_moves(&t->lowering->mode, variable);
}

static void translate_freezable(Translation *t) {
  Builder *b = t->builder;
  const Freezable *layer = t->node->params;
  const int32_t count = layer->measuring->input_count;
  const Value *statistics = t->inputs + count;
  const bool is_frozen = !layer->has_update || !moves(t, statistics[0]);
  const bool is_fused = layer->fused_inference != NULL;
  Value *inputs = BUILDER_NEW(b, Value, count);
  if (inputs == NULL) return;
  memcpy(inputs, t->inputs, (size_t)count * sizeof *inputs);
  for (int32_t i = 0; is_frozen && is_fused && i < 2; i++) {
    inputs[FUSED_STATISTICS + i] = statistic_value(b, statistics[i]);
  }
  translate_as(t, is_frozen && is_fused ? layer->fused_inference : layer->measuring, inputs);
  if (!is_frozen || is_fused || t->outputs.count == 0) return;
  Value *moment = &t->outputs.items[0];
  const Value average = op_cast(b, statistic_value(b, statistics[0]), value_dtype(*moment));
  *moment = op_reshape_like(b, average, *moment);
}

static const Translator FREEZABLE = {"Freezable", translate_freezable, .is_variadic = true,
                                     .flags = TRANSLATES_ANY_RANK};

// What stands for the statistic in the function that `moment` is in. It may have no node.
static Value statistic_beside(const FlatNode *moment, const FlatNode *statistic) {
  const Expansion *owner = moment->owner;
  if (statistic == NULL) return (Value){0};
  if (statistic->owner == owner) return (Value){statistic->source, 0};
  for (int64_t i = 0; i < owner->graph->parameters.count; i++) {
    const Value parameter = {owner->graph->parameters.items[i], 0};
    FlatValue given = flat_origin(owner, parameter);
    if (flat_has_op(given.node, "ReadVariableOp")) given = flat_before_views(given);
    if (given.node == statistic) return parameter;
  }
  return (Value){0};
}

static Status inference_form(Arena *arena, const Node *fused, const Node **form) {
  static const int64_t NO = false;
  Node copy = *fused;
  Attr *attrs;
  TRY_ALLOC(copy.attrs = attrs = ARENA_NEW(arena, Attr, fused->attr_count + 1));
  attrs[0] = (Attr){"is_training", ATTR_BOOL, .count = 1, .ints = &NO};
  copy.attr_count = 1;
  for (int32_t i = 0; i < fused->attr_count; i++) {
    if (!text_equal(fused->attrs[i].name, attrs[0].name))
      attrs[copy.attr_count++] = fused->attrs[i];
  }
  TRY_ALLOC(*form = ARENA_COPY(arena, &copy, 1));
  return OK;
}

static Status make_freezable(const Normalization *layer, int32_t which, const bool *is_updated) {
  const FlatNode *moment = layer->moments[which];
  if (moment == NULL || moment->source->in_training != NULL || moment->callee_count > 0) return OK;
  const bool is_fused = is_fused_batch_norm(moment);
  const Value statistics[] = {statistic_beside(moment, layer->statistics[which]),
                              statistic_beside(moment, layer->statistics[VARIANCE])};
  if (statistics[0].node == NULL || statistics[1].node == NULL) return OK;

  Node *node = moment->source, *form;
  Arena *arena = &node->graph->module->arena;
  Freezable params = {node, .has_update = is_updated[layer->statistics[which]->index]};
  if (is_fused) TRY(inference_form(arena, node, &params.fused_inference));
  TRY(node_new_form(node, &FREEZABLE, node->input_count + 1 + is_fused, &form));
  node->in_training = form;
  for (int32_t i = 0; i < form->input_count; i++) {
    form->inputs[i] = i < node->input_count ? node->inputs[i] : statistics[i - node->input_count];
  }
  TRY_ALLOC(form->params = ARENA_COPY(arena, &params, 1));
  return OK;
}

// TensorFlow 1 leaves it to the training loop to run the writes. A function runs its own.
static Status list_update(Source *source, const AverageUpdate *update, const FlatNode **listed) {
  const StatisticUpdate entry = {flat_outermost(update->write), flat_outermost(update->moment),
                                 update->variable->source};
  // A graph may state one update twice.
  const bool is_repeat = listed[update->variable->index] == update->moment;
  if (is_repeat || entry.write == entry.measure || entry.statistic->graph != source->main)
    return OK;
  listed[update->variable->index] = update->moment;
  return VECTOR_PUSH(&source->module.arena, &source->main->updates, entry);
}

Status prepare_batch_norm(Source *source, const FlatGraph *graph, const Normalizations *found) {
  bool *is_updated;
  const FlatNode **listed;
  TRY_ALLOC(is_updated = ARENA_NEW(graph->arena, bool, graph->nodes.count));
  TRY_ALLOC(listed = ARENA_NEW(graph->arena, const FlatNode *, graph->nodes.count));
  for (int64_t i = 0; i < found->updates.count; i++) {
    is_updated[found->updates.items[i].variable->index] = true;
    TRY(list_update(source, &found->updates.items[i], listed));
  }
  for (int64_t i = 0; i < found->layers.count; i++) {
    TRY(make_freezable(&found->layers.items[i], MEAN, is_updated));
    TRY(make_freezable(&found->layers.items[i], VARIANCE, is_updated));
  }
  return OK;
}
