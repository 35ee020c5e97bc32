#include "lowering/lower.h"

#include "base/host.h"
#include "lowering/node.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/state/state.h"

// In the units of host_check_interrupt().
enum { WORK_PER_NODE = 1000 };

typedef enum { UNSEEN, WAITING, DONE } Progress;

typedef struct Feed Feed;
struct Feed {
  int32_t index;
  Value value;
  const Feed *next;
};

typedef struct {
  Progress progress;
  int32_t next_dependency;
  const Feed *feeds;
  Lowered lowered;
  bool follows_update; // It, or a node that it depends on, may change a reference variable.
  // The lowering's depth when it was lowered. A deeper part already runs under its guards.
  int32_t depth;
  const Guard *guard;          // Under which it runs.
  const Guard *path_guards[2]; // Of the outputs of a node that splits paths.
} NodeState;

typedef struct {
  int32_t id;
  NodeState state;
} SavedState;

// One pass over a graph: the main one, or a function for one call.
struct Frame {
  Builder *builder;
  Lowering *lowering;
  Arena scratch;
  NodeState *states;
  VECTOR(Node *) stack; // Graphs can be deeper than the C stack.
  Guards guards;
  int32_t open_parts;
  VECTOR(SavedState) saved; // What those parts have changed.
};

static Status save_state(Frame *frame, const Node *node) {
  if (frame->open_parts == 0) return OK;
  return VECTOR_PUSH(&frame->scratch, &frame->saved,
                     (SavedState){node->id, frame->states[node->id]});
}

static const Node *form_in_mode(const Node *node, const Mode *mode) {
  if (node->in_training != NULL && mode_is_training(mode)) return node->in_training;
  const bool differentiates = mode->kind == MODE_TRAIN || mode->differentiates;
  return node->in_gradients != NULL && differentiates ? node->in_gradients : node;
}

static const Node *effective(const Frame *frame, const Node *node) {
  const Node *replacement = node->replacement;
  if (replacement == NULL) return form_in_mode(node, &frame->lowering->mode);
  for (int32_t i = 0; i < replacement->control_count; i++) {
    if (frame->states[replacement->controls[i]->id].feeds != NULL) return node;
  }
  return replacement;
}

static const Feed *find_feed(const Frame *frame, Value value) {
  const Feed *feed = frame->states[value.node->id].feeds;
  while (feed != NULL && feed->index != value.index) feed = feed->next;
  return feed;
}

static Status add_feed(Frame *frame, Value target, Value value) {
  if (find_feed(frame, target) != NULL) {
    return fail(ERROR_ARGUMENT, "Node `%s` is fed twice.", target.node->name);
  }
  TRY(save_state(frame, target.node));
  NodeState *state = &frame->states[target.node->id];
  Feed *feed;
  TRY_ALLOC(feed = ARENA_NEW(&frame->scratch, Feed, 1));
  *feed = (Feed){target.index, value, state->feeds};
  state->feeds = feed;
  return OK;
}

static bool has_flag(const Node *node, TranslatorFlag flag) {
  return node->translator != NULL && (node->translator->flags & flag) != 0;
}

static const Guard *value_guard(const Frame *frame, Value value) {
  const NodeState *state = &frame->states[value.node->id];
  if (find_feed(frame, value) != NULL || state->depth < frame->lowering->depth) return NULL;
  const bool is_path = has_flag(effective(frame, value.node), SPLITS_PATHS) && value.index < 2;
  return is_path ? state->path_guards[value.index] : state->guard;
}

const Guard *input_guard(const Translation *t, int32_t input) {
  const Frame *frame = t->lowering->frame;
  return frame != NULL ? value_guard(frame, t->node->inputs[input]) : NULL;
}

static const Guard *node_guard(Frame *frame, const Node *node) {
  const Node *actual = effective(frame, node);
  const bool joins = has_flag(actual, JOINS_PATHS);
  const Guard *guard = joins && actual->input_count > 0 ? &NEVER : NULL;
  for (int32_t i = 0; i < actual->input_count; i++) {
    const Guard *own = value_guard(frame, actual->inputs[i]);
    guard = (joins ? guard_either : guard_both)(&frame->guards, guard, own);
  }
  for (int32_t i = 0; i < node->control_count && !joins; i++) {
    const NodeState *control = &frame->states[node->controls[i]->id];
    if (control->feeds != NULL || control->depth < frame->lowering->depth) continue;
    guard = guard_both(&frame->guards, guard, control->guard);
  }
  return guard;
}

static Value lowered_value(const Frame *frame, Value value) {
  const Feed *feed = find_feed(frame, value);
  if (feed != NULL) return feed->value;
  if (frame->states[value.node->id].guard == &NEVER) return harmless_value();
  const Lowered *lowered = &frame->states[value.node->id].lowered;
  if (value.index < lowered->output_count) return lowered->outputs[value.index];
  if (lowered->failure.node != NULL) return lowered->failure;
  Status missing = fail(ERROR_ARGUMENT, "Node `%s` (%s) has no output %d.", value.node->name,
                        value.node->op_name, value.index);
  return op_failure(frame->builder, missing, NULL);
}

// The next node that must be lowered before this one, or NULL. A node that is fed counts as run.
static Node *next_dependency(const Frame *frame, const Node *node) {
  NodeState *state = &frame->states[node->id];
  const Node *actual = effective(frame, node);
  while (state->next_dependency < node->control_count + actual->input_count) {
    const int32_t index = state->next_dependency++;
    const bool is_control = index < node->control_count;
    const Value needed = is_control ? (Value){node->controls[index], 0}
                                    : actual->inputs[index - node->control_count];
    const NodeState *other = &frame->states[needed.node->id];
    const bool is_fed = is_control ? other->feeds != NULL : find_feed(frame, needed) != NULL;
    if (!is_fed && other->progress != DONE) return needed.node;
  }
  return NULL;
}

// A value that was read from a reference variable shares its memory in TensorFlow. So a node that
// waits for an update sees what was assigned.
static Value read_again(Value value) {
  if (value_variable(value) == NULL) return value;
  const Value handle = value.node->inputs[0];
  return tensor_handle(value_type(handle))->is_reference ? handle : value;
}

static bool waits_for_update(const Frame *frame, const Node *node) {
  bool waits = false;
  for (int32_t i = 0; i < node->input_count + node->control_count; i++) {
    const Node *other =
        i < node->input_count ? node->inputs[i].node : node->controls[i - node->input_count];
    waits = waits || frame->states[other->id].follows_update;
  }
  return waits;
}

static Status gather_inputs(Frame *frame, const Node *node, Value **inputs) {
  const bool waits = waits_for_update(frame, node);
  frame->states[node->id].follows_update = waits || has_flag(node, TAKES_REFERENCE);
  TRY_ALLOC(*inputs = ARENA_NEW(&frame->scratch, Value, node->input_count));
  for (int32_t i = 0; i < node->input_count; i++) {
    (*inputs)[i] = lowered_value(frame, node->inputs[i]);
    if (waits) (*inputs)[i] = read_again((*inputs)[i]);
  }
  return OK;
}

static Value failed_control(const Frame *frame, const Node *node) {
  for (int32_t i = 0; i < node->control_count; i++) {
    const NodeState *control = &frame->states[node->controls[i]->id];
    if (control->feeds == NULL && control->lowered.failure.node != NULL) {
      return control->lowered.failure;
    }
  }
  return (Value){0};
}

static void lower_guarded(Frame *frame, const Node *node, Value *inputs, NodeState *state) {
  Builder *b = frame->builder;
  const bool parts = has_flag(node, SPLITS_PATHS) && node->input_count == 2;
  const Value predicate = parts ? dereference(b, inputs[1]) : harmless_value();
  const bool is_guarded = state->guard != NULL && op_when_begin(b);
  const Lowered lowered = lower_node(b, frame->lowering, node, inputs, &frame->scratch);
  if (is_guarded) {
    op_when_end(b, state->guard->holds, lowered.outputs, (int32_t)lowered.output_count);
  }
  state->lowered = lowered;
  const bool is_predicate = value_dtype(predicate) == DTYPE_BOOL && value_rank(predicate) <= 0;
  for (int32_t sense = 0; is_predicate && sense < 2; sense++) {
    state->path_guards[sense] = guard_narrow(&frame->guards, state->guard, predicate, sense);
  }
}

// Lowers a node whose dependencies are done, unless the observer gives it new ones.
static Status lower_ready_node(Frame *frame, Node *node) {
  NodeState *state = &frame->states[node->id];
  Observer *observer = frame->lowering->observer;
  const Node *actual = effective(frame, node);
  Value *inputs;
  TRY(host_check_interrupt(WORK_PER_NODE));
  state->depth = frame->lowering->depth;
  state->guard = state->path_guards[0] = state->path_guards[1] = node_guard(frame, node);
  if (state->guard == &NEVER) {
    state->progress = DONE;
    return OK;
  }
  TRY(gather_inputs(frame, actual, &inputs));
  if (observer != NULL && observer->before != NULL && node->replacement == NULL) {
    TRY(observer->before(observer, node, inputs));
    state->next_dependency = 0;
    if (node->replacement != NULL) return OK;
  }
  Lowered *lowered = &state->lowered;
  lowered->failure = failed_control(frame, node);
  if (lowered->failure.node == NULL) lower_guarded(frame, actual, inputs, state);
  state->progress = DONE;
  if (observer == NULL || !builder_ok(frame->builder)) return OK;
  for (int32_t i = 0; observer->wrap != NULL && i < lowered->output_count; i++) {
    Value *output = &lowered->outputs[i];
    *output = observer->wrap(observer, frame->builder, (Value){node, i}, *output);
  }
  if (observer->after == NULL) return OK;
  return observer->after(observer, node, lowered->outputs, lowered->output_count);
}

static void fail_cycle(Frame *frame, const Node *node) {
  Status cycle = fail(ERROR_FORMAT, "It depends on its own result.");
  NodeState *state = &frame->states[node->id];
  state->lowered.failure = op_failure(frame->builder, status_in_node(cycle, node), NULL);
  state->progress = DONE;
}

static Status visit(Frame *frame, Node *root) {
  const int64_t floor = frame->stack.count;
  TRY(VECTOR_PUSH(&frame->scratch, &frame->stack, root));
  while (frame->stack.count > floor && builder_ok(frame->builder)) {
    Node *node = frame->stack.items[frame->stack.count - 1];
    if (frame->states[node->id].progress == DONE) {
      frame->stack.count--;
      continue;
    }
    if (frame->states[node->id].progress == UNSEEN) TRY(save_state(frame, node));
    frame->states[node->id].progress = WAITING;
    Node *needed = next_dependency(frame, node);
    if (needed == NULL) {
      TRY(lower_ready_node(frame, node));
    } else if (frame->states[needed->id].progress == WAITING) {
      fail_cycle(frame, node);
    } else {
      TRY(VECTOR_PUSH(&frame->scratch, &frame->stack, needed));
    }
  }
  return OK;
}

// Fetches come first, so that they see variables as they were before the targets change them.
static Status lower_wanted(Frame *frame, const Request *request, Value *results) {
  Builder *b = frame->builder;
  for (int32_t i = 0; i < request->fetch_count && builder_ok(b); i++) {
    const Value fetch = request->fetches[i];
    if (find_feed(frame, fetch) == NULL) TRY(visit(frame, fetch.node));
    const Value value = dereference(b, lowered_value(frame, fetch));
    results[i] = guard_require(b, value_guard(frame, fetch), value, fetch.node);
  }
  for (int32_t i = 0; i < request->target_count && builder_ok(b); i++) {
    const NodeState *state = &frame->states[request->targets[i]->id];
    if (state->feeds == NULL) TRY(visit(frame, request->targets[i]));
    if (state->lowered.failure.node != NULL) builder_capture(b, state->lowered.failure);
  }
  return OK;
}

static bool is_due(const Frame *frame, const StatisticUpdate *update) {
  const NodeState *measure = &frame->states[update->measure->id];
  const Binding *binding = source_find_binding(frame->lowering->source, update->statistic->name);
  return measure->progress == DONE && measure->guard != &NEVER && binding != NULL &&
         mode_moves(&frame->lowering->mode, binding->variable);
}

// Chooses all the updates before it lowers any. Lowering one can pull in the moments of a layer
// that the run does not need, whose update would then seem due.
static Status lower_updates(Frame *frame, const Graph *graph) {
  VECTOR(Node *) due = {0};
  for (int64_t i = 0; i < graph->updates.count; i++) {
    const StatisticUpdate *update = &graph->updates.items[i];
    if (is_due(frame, update)) TRY(VECTOR_PUSH(&frame->scratch, &due, update->write));
  }
  return lower_wanted(frame, &(Request){.targets = due.items, .target_count = (int32_t)due.count},
                      NULL);
}

// Calls that build nothing still take time, so they count against the limit on nodes too.
static Status check_limits(const Frame *frame, int64_t node_count) {
  if (frame->lowering->depth > MAX_CALL_DEPTH) {
    return fail(ERROR_LIMIT, "Functions and loops are nested deeper than the limit of %d.",
                MAX_CALL_DEPTH);
  }
  Module *module = frame->builder->graph->module;
  module->node_count += node_count + 1;
  if (module->node_count <= MAX_NODES) return OK;
  return fail(ERROR_LIMIT, "With its functions inlined, the model passes the limit of %d nodes.",
              MAX_NODES);
}

// With no feeds in the request, the inputs are for the graph's parameters.
static Status lower_graph(Frame *frame, const Graph *graph, const Request *request,
                          const Value *inputs, Value *results) {
  TRY(check_limits(frame, frame->states == NULL ? graph->nodes.count : 0));
  if (frame->states == NULL) {
    TRY_ALLOC(frame->states = ARENA_NEW(&frame->scratch, NodeState, graph->nodes.count));
  }
  for (int32_t i = 0; i < request->feed_count; i++) {
    const Value target =
        request->feeds != NULL ? request->feeds[i] : (Value){graph->parameters.items[i], 0};
    TRY(add_feed(frame, target, inputs[i]));
  }
  const Observer *observer = frame->lowering->observer;
  const bool visits_all = observer != NULL && observer->sees_all && !graph->has_cycles;
  for (int64_t id = 0; visits_all && id < graph->nodes.count; id++) {
    if (frame->states[id].feeds == NULL) TRY(visit(frame, graph->nodes.items[id]));
  }
  return lower_wanted(frame, request, results);
}

static void lower_in_frame(Builder *b, Lowering *lowering, const Graph *graph,
                           const Request *request, const Value *inputs, Value *results) {
  Frame frame = {.builder = b, .lowering = lowering};
  frame.guards = (Guards){.builder = b, .arena = &frame.scratch};
  Frame *outer = lowering->frame;
  lowering->frame = &frame;
  lowering->depth++;
  if (builder_ok(b)) builder_check(b, lower_graph(&frame, graph, request, inputs, results));
  if (builder_ok(b)) builder_check(b, lower_updates(&frame, graph));
  lowering->depth--;
  lowering->frame = outer;
  arena_free(&frame.scratch);
  for (int32_t i = 0; i < request->fetch_count && !builder_ok(b); i++) {
    results[i] = harmless_value();
  }
}

void lower_request(Builder *b, Lowering *lowering, const Request *request, const Value *inputs,
                   Value *results) {
  lowering->mode = request->mode;
  lower_in_frame(b, lowering, lowering->source->main, request, inputs, results);
}

void lower_function(Builder *b, Lowering *lowering, const Graph *function, const Value *arguments,
                    int64_t argument_count, Value *results, int64_t result_count) {
  const bool exposes = function->exposed.count > 0 && result_count == function->exposed.count;
  if (argument_count != function->parameters.count ||
      (result_count != function->results.count && !exposes)) {
    builder_fail(b, ERROR_FORMAT,
                 "Function `%s` does not have as many inputs and outputs as its caller.",
                 function->name);
  }
  const Value *wanted = exposes ? function->exposed.items : function->results.items;
  lower_function_values(b, lowering, function, arguments, wanted, result_count, results);
}

void lower_function_values(Builder *b, Lowering *lowering, const Graph *function,
                           const Value *arguments, const Value *wanted, int64_t count,
                           Value *results) {
  const Request request = {.feed_count = (int32_t)function->parameters.count,
                           .fetches = wanted,
                           .fetch_count = (int32_t)count,
                           .targets = function->targets.items,
                           .target_count = (int32_t)function->targets.count};
  lower_in_frame(b, lowering, function, &request, arguments, results);
}

void lower_part(Translation *t, const Request *request, const Value *inputs, Value *results) {
  Builder *b = t->builder;
  Frame *frame = t->lowering->frame;
  const int64_t saved_before = frame->saved.count, stacked_before = frame->stack.count;
  frame->open_parts++;
  t->lowering->depth++;
  if (builder_ok(b)) builder_check(b, lower_graph(frame, t->node->graph, request, inputs, results));
  t->lowering->depth--;
  frame->open_parts--;
  builder_check(b, check_limits(frame, frame->saved.count - saved_before));
  frame->stack.count = stacked_before;
  while (frame->saved.count > saved_before) {
    const SavedState *saved = &frame->saved.items[--frame->saved.count];
    frame->states[saved->id] = saved->state;
  }
  for (int32_t i = 0; i < request->fetch_count && !builder_ok(b); i++) {
    results[i] = harmless_value();
  }
}

static void translate_call_body(Translation *t) {
  const Graph *body = t->node->bodies[0];
  Value *results = add_outputs(t, body->results.count);
  if (results == NULL) return;
  lower_function(t->builder, t->lowering, body, t->inputs, t->input_count, results,
                 body->results.count);
}

const Translator CALL_BODY = {
    .op = "call", .translate = translate_call_body, .is_variadic = true, .flags = PASSES_INPUTS_ON};
