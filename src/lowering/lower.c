#include "lowering/lower.h"

#include "base/host.h"
#include "lowering/node.h"
#include "ops/basic.h"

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
} NodeState;

// One pass over a graph: the main one, or a function for one call.
typedef struct {
  Builder *builder;
  Lowering *lowering;
  Arena scratch;
  NodeState *states;
  VECTOR(Node *) stack; // Graphs can be deeper than the C stack.
} Frame;

static const Node *effective(const Frame *frame, const Node *node) {
  const Node *replacement = node->replacement;
  for (int32_t i = 0; replacement != NULL && i < replacement->control_count; i++) {
    if (frame->states[replacement->controls[i]->id].feeds != NULL) return node;
  }
  return replacement != NULL ? replacement : node;
}

static const Feed *find_feed(const Frame *frame, Value value) {
  const Feed *feed = frame->states[value.node->id].feeds;
  while (feed != NULL && feed->index != value.index) feed = feed->next;
  return feed;
}

static Status add_feed(Frame *frame, Value place, Value value) {
  if (find_feed(frame, place) != NULL) {
    return fail(ERROR_ARGUMENT, "Node `%s` is fed twice.", place.node->name);
  }
  NodeState *state = &frame->states[place.node->id];
  Feed *feed;
  TRY_ALLOC(feed = ARENA_NEW(&frame->scratch, Feed, 1));
  *feed = (Feed){place.index, value, state->feeds};
  state->feeds = feed;
  return OK;
}

static Value lowered_value(const Frame *frame, Value value) {
  const Feed *feed = find_feed(frame, value);
  if (feed != NULL) return feed->value;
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
    const int32_t place = state->next_dependency++;
    const bool is_control = place < node->control_count;
    const Value needed = is_control ? (Value){node->controls[place], 0}
                                    : actual->inputs[place - node->control_count];
    const NodeState *other = &frame->states[needed.node->id];
    const bool is_fed = is_control ? other->feeds != NULL : find_feed(frame, needed) != NULL;
    if (!is_fed && other->progress != DONE) return needed.node;
  }
  return NULL;
}

static Status gather_inputs(Frame *frame, const Node *node, Value **inputs) {
  TRY_ALLOC(*inputs = ARENA_NEW(&frame->scratch, Value, node->input_count));
  for (int32_t i = 0; i < node->input_count; i++) {
    (*inputs)[i] = lowered_value(frame, node->inputs[i]);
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

// Lowers a node whose dependencies are done, unless the observer gives it new ones.
static Status finish(Frame *frame, Node *node) {
  NodeState *state = &frame->states[node->id];
  Observer *observer = frame->lowering->observer;
  const Node *actual = effective(frame, node);
  Value *inputs;
  TRY(host_check_interrupt(WORK_PER_NODE));
  TRY(gather_inputs(frame, actual, &inputs));
  if (observer != NULL && observer->before != NULL && node->replacement == NULL) {
    TRY(observer->before(observer, node, inputs));
    state->next_dependency = 0;
    if (node->replacement != NULL) return OK;
  }
  Lowered *lowered = &state->lowered;
  lowered->failure = failed_control(frame, node);
  if (lowered->failure.node == NULL) {
    *lowered = lower_node(frame->builder, frame->lowering, actual, inputs, &frame->scratch);
  }
  state->progress = DONE;
  if (observer == NULL || observer->after == NULL || !builder_ok(frame->builder)) return OK;
  return observer->after(observer, node, lowered->outputs, lowered->output_count);
}

static void fail_cycle(Frame *frame, const Node *node) {
  Status cycle = fail(ERROR_FORMAT, "It depends on its own result.");
  NodeState *state = &frame->states[node->id];
  state->lowered.failure = op_failure(frame->builder, status_in_node(cycle, node), NULL);
  state->progress = DONE;
}

static Status visit(Frame *frame, Node *root) {
  TRY(VECTOR_PUSH(&frame->scratch, &frame->stack, root));
  while (frame->stack.count > 0 && builder_ok(frame->builder)) {
    Node *node = frame->stack.items[frame->stack.count - 1];
    if (frame->states[node->id].progress == DONE) {
      frame->stack.count--;
      continue;
    }
    frame->states[node->id].progress = WAITING;
    Node *needed = next_dependency(frame, node);
    if (needed == NULL) {
      TRY(finish(frame, node));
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
    results[i] = dereference(b, lowered_value(frame, fetch));
  }
  for (int32_t i = 0; i < request->target_count && builder_ok(b); i++) {
    const NodeState *state = &frame->states[request->targets[i]->id];
    if (state->feeds == NULL) TRY(visit(frame, request->targets[i]));
    if (state->lowered.failure.node != NULL) builder_capture(b, state->lowered.failure);
  }
  return OK;
}

// With no feeds in the request, the inputs are for the graph's parameters.
static Status lower_graph(Frame *frame, const Graph *graph, const Request *request,
                          const Value *inputs, Value *results) {
  if (frame->lowering->depth > MAX_CALL_DEPTH) {
    return fail(ERROR_LIMIT, "Functions call one another past the limit of %d deep.",
                MAX_CALL_DEPTH);
  }
  // Calls that build nothing still take time, so they count against the limit on nodes too.
  Module *module = frame->builder->graph->module;
  module->node_count += graph->nodes.count + 1;
  if (module->node_count > MAX_NODES) {
    return fail(ERROR_LIMIT, "With its functions inlined, the model passes the limit of %d nodes.",
                MAX_NODES);
  }
  TRY_ALLOC(frame->states = ARENA_NEW(&frame->scratch, NodeState, graph->nodes.count));
  for (int32_t i = 0; i < request->feed_count; i++) {
    const Value place =
        request->feeds != NULL ? request->feeds[i] : (Value){graph->parameters.items[i], 0};
    TRY(add_feed(frame, place, inputs[i]));
  }
  const Observer *observer = frame->lowering->observer;
  for (int64_t id = 0; observer != NULL && observer->sees_all && id < graph->nodes.count; id++) {
    if (frame->states[id].feeds == NULL) TRY(visit(frame, graph->nodes.items[id]));
  }
  return lower_wanted(frame, request, results);
}

static void lower_in_frame(Builder *b, Lowering *lowering, const Graph *graph,
                           const Request *request, const Value *inputs, Value *results) {
  Frame frame = {.builder = b, .lowering = lowering};
  lowering->depth++;
  if (builder_ok(b)) builder_check(b, lower_graph(&frame, graph, request, inputs, results));
  lowering->depth--;
  arena_free(&frame.scratch);
  for (int32_t i = 0; i < request->fetch_count && !builder_ok(b); i++) {
    results[i] = harmless_value();
  }
}

void lower_request(Builder *b, Lowering *lowering, const Request *request, const Value *inputs,
                   Value *results) {
  lower_in_frame(b, lowering, lowering->source->main, request, inputs, results);
}

void lower_function(Builder *b, Lowering *lowering, const Graph *function, const Value *arguments,
                    int64_t argument_count, Value *results, int64_t result_count) {
  if (argument_count != function->parameters.count || result_count != function->results.count) {
    builder_fail(b, ERROR_FORMAT, "Function `%s` has other inputs or outputs than its caller.",
                 function->name);
  }
  const Request request = {.feed_count = (int32_t)argument_count,
                           .fetches = function->results.items,
                           .fetch_count = (int32_t)result_count,
                           .targets = function->targets.items,
                           .target_count = (int32_t)function->targets.count};
  lower_in_frame(b, lowering, function, &request, arguments, results);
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
