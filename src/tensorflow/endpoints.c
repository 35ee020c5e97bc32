#include "tensorflow/endpoints.h"

#include "graph/pattern.h"
#include "tensorflow/frames.h"

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static bool has_any(const char *text, const char *const parts[], size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (strstr(text, parts[i]) != NULL) return true;
  }
  return false;
}

static bool is_housekeeping(const Node *node) {
  static const char *const OPS[] = {"Apply",   "Assign",  "Assert",     "NoOp",   "Save",
                                    "Restore", "Summary", "Initialize", "Enqueue"};
  static const char *const SCOPES[] = {"gradients/", "gradients_", "/Initializer/", "AssertGuard/"};
  return has_any(node->op_name, OPS, COUNT_OF(OPS)) ||
         has_any(node->name, SCOPES, COUNT_OF(SCOPES)) || starts_with(node->name, "save/") ||
         starts_with(node->name, "save_") || text_equal(node->name, "saver_filename");
}

// Branches, loops and dynamic_rnn() leave such nodes unused.
static bool is_control_flow(const Node *node) {
  if (node->translator == &FRAME_LOOP) return true;
  if (node_is_identity(node)) {
    return text_equal(node->inputs[0].node->op_name, "Switch") ||
           strstr(node->name, "/pred_id") != NULL;
  }
  if (text_equal(node->op_name, "Min") && strstr(node->name, "rnn/") != NULL) return true;
  return text_equal(node->op_name, "Switch") || text_equal(node->op_name, "Exit") ||
         text_equal(node->op_name, "Enter") || text_equal(node->op_name, "NextIteration");
}

static bool is_input(const Node *node) {
  return starts_with(node->op_name, "Placeholder") || starts_with(node->op_name, "IteratorGet") ||
         starts_with(node->op_name, "QueueDequeue");
}

// What is computed from an input's shape alone is no prediction.
static bool reads_only_shape(const Node *node) {
  return starts_with(node->op_name, "Shape") || text_equal(node->op_name, "Size") ||
         text_equal(node->op_name, "Rank");
}

typedef struct {
  bool is_used, is_housekeeping, needs_input;
  bool has_used_result; // Of a loop.
  NodeList users;
} Mark;

// The input that a value is a plain restatement of, or NULL.
static const Node *restated_input(const Node *node) {
  static const char *const OPS[] = {"Reshape", "Cast", "OneHot", "Identity", "StopGradient"};
  enum { MOST_STEPS = 4 };
  for (int32_t step = 0; step < MOST_STEPS && !is_input(node); step++) {
    if (node->input_count == 0 || !has_any(node->op_name, OPS, COUNT_OF(OPS))) return NULL;
    node = node->inputs[0].node;
  }
  return is_input(node) ? node : NULL;
}

// In a graph for training, what a loss compares with a prediction is no input for predicting.
static void mark_labels(const Graph *graph, Mark *marks) {
  static const char *const LOSSES[] = {"CrossEntropyWithLogits", "SquaredDifference"};
  bool is_for_training = false;
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph->nodes.items[id];
    is_for_training = is_for_training || strstr(node->op_name, "Apply") ||
                      strstr(node->op_name, LOSSES[0]) || strstr(node->name, "loss");
  }
  for (int64_t id = 0; id < graph->nodes.count && is_for_training; id++) {
    const Node *node = graph->nodes.items[id];
    if (strstr(node->name, "cross_entropy_with_logits")) marks[id].is_housekeeping = true;
    if (node->input_count != 2 || !has_any(node->op_name, LOSSES, COUNT_OF(LOSSES))) continue;
    for (int32_t i = 0; i < 2; i++) {
      const Node *labels = restated_input(node->inputs[i].node);
      if (labels != NULL) marks[labels->id].is_housekeeping = true;
    }
  }
}

// What is computed from an input needs one too, and likewise for housekeeping.
static Status spread_marks(const Graph *graph, Arena *arena, Mark *marks) {
  NodeList pending = {0};
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    Node *node = graph->nodes.items[id];
    marks[id].is_housekeeping = marks[id].is_housekeeping || is_housekeeping(node);
    marks[id].needs_input = is_input(node);
    TRY(VECTOR_PUSH(arena, &pending, node));
    for (int32_t i = 0; i < node->input_count && !reads_only_shape(node); i++) {
      TRY(VECTOR_PUSH(arena, &marks[node->inputs[i].node->id].users, node));
    }
  }
  while (pending.count > 0) {
    const Mark *from = &marks[pending.items[--pending.count]->id];
    for (int64_t i = 0; i < from->users.count; i++) {
      Mark *to = &marks[from->users.items[i]->id];
      if (from->needs_input <= to->needs_input && from->is_housekeeping <= to->is_housekeeping) {
        continue;
      }
      to->needs_input = to->needs_input || from->needs_input;
      to->is_housekeeping = to->is_housekeeping || from->is_housekeeping;
      TRY(VECTOR_PUSH(arena, &pending, from->users.items[i]));
    }
  }
  return OK;
}

static void mark_used(const Graph *graph, Mark *marks) {
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph->nodes.items[id];
    // Moving averages and assertions are fed by nodes that exist for them alone.
    const bool is_side_effect = strstr(node->op_name, "Assign") || strstr(node->op_name, "Assert");
    if ((marks[id].is_housekeeping && !is_side_effect) || reads_only_shape(node)) continue;
    for (int32_t i = 0; i < node->input_count; i++) marks[node->inputs[i].node->id].is_used = true;
  }
}

// The loop of which a node only restates a result, or NULL.
static const Node *restated_loop(const Node *node) {
  const Node *source = node_is_identity(node) ? node->inputs[0].node : NULL;
  return source != NULL && node_has_op(source, "While StatelessWhile") ? source : NULL;
}

// Once one result of a loop is used, the others are its counters and its captures.
static void mark_loop_results(const Graph *graph, Mark *marks) {
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *loop = restated_loop(graph->nodes.items[id]);
    if (loop != NULL && marks[id].is_used) marks[loop->id].has_used_result = true;
  }
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *loop = restated_loop(graph->nodes.items[id]);
    if (loop != NULL && marks[loop->id].has_used_result) marks[id].is_used = true;
  }
}

// Each guess is tried only if those before it found nothing.
typedef enum { GUESS_WITHOUT_LABELS, GUESS_FROM_INPUTS, GUESS_CONSTANTS_TOO } Guess;

static Status guess_outputs(const Graph *graph, Guess guess, Arena *arena, NodeList *outputs) {
  Mark *marks;
  TRY_ALLOC(marks = ARENA_NEW(arena, Mark, graph->nodes.count));
  if (guess == GUESS_WITHOUT_LABELS) mark_labels(graph, marks);
  TRY(spread_marks(graph, arena, marks));
  mark_used(graph, marks);
  mark_loop_results(graph, marks);
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    Node *node = graph->nodes.items[id];
    const Mark *mark = &marks[id];
    if (mark->is_used || mark->is_housekeeping || is_input(node) || is_control_flow(node)) continue;
    if (mark->needs_input || guess == GUESS_CONSTANTS_TOO) TRY(VECTOR_PUSH(arena, outputs, node));
  }
  return OK;
}

Status tensorflow_likely_outputs(const Graph *graph, Arena *arena, NodeList *outputs) {
  for (Guess guess = 0; guess <= GUESS_CONSTANTS_TOO && outputs->count == 0; guess++) {
    TRY(guess_outputs(graph, guess, arena, outputs));
  }
  return OK;
}

static bool is_from_keras(const Tf__SavedObjectGraph *objects) {
  if (objects == NULL || objects->n_nodes == 0) return false;
  const Tf__SavedObject *root = objects->nodes[0];
  if (root->user_object != NULL && starts_with(root->user_object->identifier, "_tf_keras")) {
    return true;
  }
  // Keras 3 exports an archive of functions.
  for (size_t i = 0; i < root->n_children; i++) {
    if (text_equal(root->children[i]->local_name, "_all_variables")) return true;
  }
  return false;
}

// A signature's function takes its inputs sorted by name, and hands them to the model in its order.
Status tensorflow_keras_inputs(const Container *container, const Node *call, Arena *arena,
                               NodeList *inputs) {
  const Graph *wrapper = node_function(call, "f");
  if (wrapper == NULL || !is_from_keras(container->meta->object_graph_def)) return OK;
  for (int64_t id = 0; id < wrapper->nodes.count && inputs->count == 0; id++) {
    const Node *inner = wrapper->nodes.items[id];
    for (int32_t i = 0; node_function(inner, "f") != NULL && i < inner->input_count; i++) {
      const int32_t index = inner->inputs[i].node->id;
      if (index >= wrapper->parameters.count || index >= call->input_count) continue;
      Node *argument = call->inputs[index].node;
      if (is_input(argument)) TRY(VECTOR_PUSH(arena, inputs, argument));
    }
  }
  return OK;
}
