#include "tensorflow/training/switches.h"

#include "ops/core/basic.h"

// The nodes that one search may visit.
enum { MOST_VISITS = 32 };

// The values of a bool under which some training form runs, as bits.
enum { WHEN_FALSE = 1, WHEN_TRUE = 2 };

// The node's params are the translator that it had, and the variant is its value in training.
static void translate_switch(Translation *t) {
  const Mode *mode = &t->lowering->mode;
  const bool has_default = t->input_count > 0;
  if (mode_is_training(mode) || (mode->kind == MODE_PREDICT && !has_default)) {
    add_output(t, op_integer(t->builder, DTYPE_BOOL, mode_is_training(mode) == t->variant));
  } else {
    const Translator *own = t->node->params;
    own->translate(t);
  }
}

#define SWITCH_FIELDS .is_variadic = true, .flags = TRANSLATES_ANY_RANK, .hints = "shape"

static const Translator SWITCHES[] = {
    {"Placeholder", translate_switch, .variant = false, SWITCH_FIELDS},
    {"Placeholder", translate_switch, .variant = true, SWITCH_FIELDS},
};

bool may_be_switch(const Node *node) {
  if (!node_has_op(node, "Placeholder PlaceholderV2 PlaceholderWithDefault")) return false;
  const Attr *shape = node_single_attr(node, "shape", ATTR_SHAPE);
  const Attr *dtype =
      node_single_attr(node->input_count ? node->inputs[0].node : node, "dtype", ATTR_DTYPE);
  if (dtype == NULL) dtype = node_single_attr(node, "dtype", ATTR_DTYPE);
  return dtype != NULL && dtype->dtypes[0] == DTYPE_BOOL &&
         (shape == NULL || shape->shapes[0].rank <= 0);
}

// Structure cannot tell a bool that only chooses a number, such as the rate of a dropout.
static bool has_usual_name(const Node *node) {
  const char *slash = strrchr(node->name, '/');
  return find_word("keras_learning_phase is_training is_train training phase_train",
                   bytes_of(slash != NULL ? slash + 1 : node->name)) != NOT_FOUND;
}

typedef struct {
  uint8_t *senses; // For each node.
  int32_t visits;
} Evidence;

// Notes that a training form runs when `predicate` has this value.
static void note_predicate(Evidence *evidence, FlatValue predicate, bool sense) {
  const FlatNode *node = flat_before_views(predicate).node;
  if (evidence->visits++ > MOST_VISITS) return;
  evidence->senses[node->index] |= sense ? WHEN_TRUE : WHEN_FALSE;
  const bool negates = flat_has_op(node, "LogicalNot");
  const bool needs_all = flat_has_op(node, sense ? "LogicalAnd" : "LogicalOr");
  for (int32_t i = 0; i < node->operand_count && (negates || needs_all); i++) {
    note_predicate(evidence, node->operands[i], sense != negates);
  }
}

// In TensorFlow 1 a value lies in the branch of the nearest Switch that it comes from.
static bool note_switch_before(Evidence *evidence, const Expansion *owner, Value value) {
  const Node *node = value.node;
  if (evidence->visits++ > MOST_VISITS || node_has_op(node, "Merge RefMerge")) return false;
  if (node_has_op(node, "Switch RefSwitch") && node->input_count == 2) {
    note_predicate(evidence, flat_origin(owner, node->inputs[1]), value.index == 1);
    return true;
  }
  for (int32_t i = 0; i < node->control_count + node->input_count; i++) {
    const Value needed = i < node->control_count ? (Value){node->controls[i], 0}
                                                 : node->inputs[i - node->control_count];
    if (note_switch_before(evidence, owner, needed)) return true;
  }
  return false;
}

// Notes that a value is computed only in training.
static void note_training_value(Evidence *evidence, const Expansion *owner, Value value) {
  evidence->visits = 0;
  note_switch_before(evidence, owner, value);
  for (; owner->caller != NULL; owner = owner->caller->owner) {
    const FlatNode *caller = owner->caller;
    if (!flat_has_op(caller, "If StatelessIf") || caller->source->input_count == 0) continue;
    evidence->visits = 0;
    note_predicate(evidence, flat_origin(caller->owner, caller->source->inputs[0]),
                   owner != caller->callees);
  }
}

static bool draws_numbers(const FlatNode *node) {
  return flat_has_op(node, "RandomUniform RandomStandardNormal TruncatedNormal RandomUniformInt "
                           "StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomNormal "
                           "StatelessRandomNormalV2");
}

// A batch's moments may be computed outside the branch that only picks them.
static void note_choices(Evidence *evidence, FlatNode *node, const bool *is_moment) {
  const int64_t output_count = node->callee_count > 0 ? node->callees->graph->results.count : 1;
  for (int32_t output = 0; output < output_count; output++) {
    const FlatValue value = {node, output};
    for (int32_t i = 0; i < flat_choice_count(value); i++) {
      if (!is_moment[flat_before_views(flat_choice(value, i)).node->index]) continue;
      if (node->callee_count == 0) {
        note_training_value(evidence, node->owner, node->source->inputs[i]);
      } else {
        const Expansion *branch = &node->callees[i];
        note_training_value(evidence, branch, branch->graph->results.items[output]);
      }
    }
  }
}

Status prepare_switches(Source *source, const FlatGraph *graph, const Normalizations *found) {
  Evidence evidence = {0};
  bool *is_moment; // Of a layer that has statistics too.
  TRY_ALLOC(evidence.senses = ARENA_NEW(graph->arena, uint8_t, graph->nodes.count));
  TRY_ALLOC(is_moment = ARENA_NEW(graph->arena, bool, graph->nodes.count));
  for (int64_t i = 0; i < found->layers.count; i++) {
    const Normalization *layer = &found->layers.items[i];
    if (layer->moments[VARIANCE] == NULL || layer->statistics[VARIANCE] == NULL) continue;
    is_moment[layer->moments[VARIANCE]->index] = true;
  }
  for (int64_t i = 0; i < graph->nodes.count; i++) {
    FlatNode *node = graph->nodes.items[i];
    if (draws_numbers(node) || is_moment[i]) {
      note_training_value(&evidence, node->owner, (Value){node->source, 0});
    }
    note_choices(&evidence, node, is_moment);
  }
  for (int64_t i = 0; i < graph->nodes.count; i++) {
    const FlatNode *flat = graph->nodes.items[i];
    Node *node = flat->source;
    const uint8_t senses = evidence.senses[i];
    const bool is_parameter = flat->owner->caller != NULL && node->input_count == 0;
    if (!may_be_switch(node) || is_parameter || node->params != NULL) continue;
    if (senses != WHEN_TRUE && senses != WHEN_FALSE && !has_usual_name(node)) continue;
    node->params = node->translator;
    node->translator = &SWITCHES[senses != WHEN_FALSE || has_usual_name(node)];
    source->has_training_form = true;
  }
  return OK;
}
