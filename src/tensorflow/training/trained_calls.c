#include "tensorflow/training/trained_calls.h"

#include <inttypes.h>

#include "base/host.h"
#include "graph/inner_values.h"
#include "graph/pattern.h"
#include "lowering/lower.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensorflow/training/traces.h"
#include "tensorflow/translators.h"

// TensorFlow puts one or two around the function of a signature.
enum { MOST_WRAPPERS = 4 };

// The params of the training form of a call in the main graph. Its body is the training trace, and
// its inputs are that function's arguments.
typedef struct {
  const Graph *called; // By the call itself. It only hands on to `inference`, or is that.
  const Graph *inference;
  const int32_t *results; // For each result of `called`, the trace's.
  bool gives_loss;        // The output after those is the sum of the trace's other results.
} TrainedCall;

// Lowering ----------------------------------------------------------------------------------------

static Value sum_of(Builder *b, const Value *terms, int64_t count) {
  Value sum = op_scalar(b, DTYPE_FLOAT64, 0);
  for (int64_t i = 0; i < count; i++) {
    sum = op_add(b, sum, op_cast(b, op_reduce_all(b, REDUCE_SUM, terms[i]), DTYPE_FLOAT64));
  }
  return sum;
}

// Its params count the results of its body that are no terms of the loss.
static void translate_loss(Translation *t) {
  const Graph *function = t->node->bodies[0];
  const int64_t first = *(const int64_t *)t->node->params, count = function->results.count - first;
  Value *terms = BUILDER_NEW(t->builder, Value, count);
  if (terms == NULL) return;
  lower_function_values(t->builder, t->lowering, function, t->inputs,
                        function->results.items + first, count, terms);
  add_output(t, sum_of(t->builder, terms, count));
}

static const Translator LOSS = {"Loss", translate_loss, .is_variadic = true,
                                .flags = PASSES_INPUTS_ON};

// A Keras signature has the node "model/layer/Relu" where a trace has "layer/Relu", or else a call
// in the scope "layer" of a function that has "Relu". Gives a name for graph_find_fetch(), or NULL.
static const char *name_in_trace(Arena *arena, const Graph *trace, const Node *node) {
  static const char *const CALLS[] = {"StatefulPartitionedCall", "PartitionedCall"};
  const char *path = "", *rest = strchr(node->name, '/');
  while (rest != NULL && path != NULL && trace != NULL) {
    const Node *same = graph_find_node(trace, bytes_of(++rest));
    if (same != NULL && text_equal(same->op_name, node->op_name)) {
      return arena_format(arena, "%s%s", path, rest);
    }
    const Node *call = NULL;
    for (size_t i = 0; i < COUNT_OF(CALLS) && call == NULL; i++) {
      const char *name = arena_format(arena, "%.*s/%s", (int)strcspn(rest, "/"), rest, CALLS[i]);
      call = name != NULL ? graph_find_node(trace, bytes_of(name)) : NULL;
    }
    if (call == NULL) break;
    path = arena_format(arena, "%s%s%c", path, call->name, CALL_SEPARATOR);
    trace = called_function(call);
    rest = strchr(rest, '/');
  }
  return NULL;
}

// The trace's value for one inside the function that is called. It has no node if there is none.
static Status find_in_trace(Translation *t, Value inner, Value *found) {
  const TrainedCall *call = t->node->params;
  *found = (Value){0};
  for (int32_t i = 0; i < MOST_WRAPPERS && inner.node->graph != call->inference; i++) {
    const Graph *function = called_function(inner.node);
    if (function == NULL || inner.index >= function->exposed.count) return OK;
    inner = function->exposed.items[inner.index];
  }
  const Graph *function = called_function(inner.node);
  if (function != NULL && inner.index >= function->results.count) return OK;
  const char *name = name_in_trace(t->scratch, t->node->bodies[0], inner.node);
  if (name == NULL) return OK;
  TRY_ALLOC(name = arena_format(t->scratch, "%s:%d", name, inner.index));
  return graph_find_fetch(t->node->bodies[0], bytes_of(name), found);
}

static Value missing_in_trace(Builder *b) {
  return op_failure(b,
                    fail(ERROR_UNSUPPORTED, "The model's training form has no such inner value.\n"
                                            "Take the output of another layer."),
                    NULL);
}

static void translate_trained_call(Translation *t) {
  Builder *b = t->builder;
  const TrainedCall *call = t->node->params;
  const Graph *trace = t->node->bodies[0];
  const int64_t own = trace->results.count,
                first_inner = call->called->results.count + call->gives_loss;
  const int64_t inner_count = call_output_count(call->called) - first_inner;
  Value *wanted = BUILDER_NEW(b, Value, own + inner_count);
  Value *values = BUILDER_NEW(b, Value, own + inner_count);
  bool *is_found = BUILDER_NEW(b, bool, inner_count);
  if (!builder_ok(b)) return;
  memcpy(wanted, trace->results.items, (size_t)own * sizeof *wanted);
  for (int64_t i = 0; i < inner_count; i++) {
    builder_check(b,
                  find_in_trace(t, call->called->exposed.items[first_inner + i], &wanted[own + i]));
    is_found[i] = wanted[own + i].node != NULL;
    if (!is_found[i]) wanted[own + i] = wanted[0];
  }
  lower_function_values(b, t->lowering, trace, t->inputs, wanted, own + inner_count, values);
  for (int64_t i = 0; i < call->called->results.count; i++) add_output(t, values[call->results[i]]);
  const int64_t output_count = call->inference->results.count;
  if (call->gives_loss) add_output(t, sum_of(b, values + output_count, own - output_count));
  for (int64_t i = 0; i < inner_count; i++) {
    add_output(t, is_found[i] ? values[own + i] : missing_in_trace(b));
  }
}

static const Translator TRAINED_CALL = {"TrainedCall", translate_trained_call, .is_variadic = true,
                                        .flags = PASSES_INPUTS_ON};

// Signatures --------------------------------------------------------------------------------------

// A call of the main graph, as seen through the functions that only hand its values on.
typedef struct {
  Node *call;
  Graph *function;
  Value *arguments; // The function's, as values of the main graph.
  int32_t *results; // For each output of the call, the function's.
  int64_t result_count;
} Signature;

static bool is_parameter(const Node *node) {
  return node->id < node->graph->parameters.count;
}

// Goes one function further in, and tells in `is_wrapper` whether it could.
static Status unwrap(Arena *arena, Signature *signature, bool *is_wrapper) {
  const Graph *outer = signature->function;
  const Node *inner = before_identities(outer->results.items[signature->results[0]]).node;
  Graph *function = called_function(inner);
  *is_wrapper = function != NULL && function->parameters.count == inner->input_count;
  if (!*is_wrapper) return OK;
  Signature next = {signature->call, function, .result_count = signature->result_count};
  TRY_ALLOC(next.arguments = ARENA_NEW(arena, Value, inner->input_count));
  TRY_ALLOC(next.results = ARENA_NEW(arena, int32_t, next.result_count));
  for (int32_t i = 0; *is_wrapper && i < inner->input_count; i++) {
    const Node *argument = before_identities(inner->inputs[i]).node;
    *is_wrapper = is_parameter(argument);
    if (*is_wrapper) next.arguments[i] = signature->arguments[argument->id];
  }
  for (int64_t i = 0; *is_wrapper && i < next.result_count; i++) {
    const Value result = before_identities(outer->results.items[signature->results[i]]);
    *is_wrapper = result.node == inner && result.index < function->results.count;
    next.results[i] = result.index;
  }
  if (*is_wrapper) *signature = next;
  return OK;
}

// Adding nodes ------------------------------------------------------------------------------------

typedef struct {
  Source *source;
  Arena *scratch;
  TrainingFacts *facts;
  TracePairs pairs;
} Grafter;

static Status note(Grafter *g, TrainingNotes *notes, const char *text, const Node *anchor) {
  return VECTOR_PUSH(g->scratch, notes, (TrainingNote){text, anchor});
}

static Status note_unmatched(Grafter *g, const Node *call) {
  return note(g, &g->facts->untrainable,
              "Its signature can't be matched with the model's training form, which has dropout, "
              "batch normalization or losses of its own. Save it with Keras's default signature.",
              call);
}

// Makes a node a call of the trace, for which it has room.
static Status call_trace(Node *node, const BoundTrace *trace, const Value *arguments) {
  for (int32_t i = 0; i < node->input_count; i++) {
    const int32_t capture = i - trace->argument_count;
    node->inputs[i] = capture < 0 ? arguments[i] : trace->captures[capture];
  }
  node->body_count = 1;
  TRY_ALLOC(node->bodies = ARENA_COPY(&node->graph->module->arena, &trace->function, 1));
  return OK;
}

// No file can name a node so.
static Status add_call(Grafter *g, Graph *graph, const char *label, const BoundTrace *trace,
                       const Value *arguments, Node **node) {
  const char *name;
  TRY_ALLOC(name = arena_format(g->scratch, "<%s %" PRId64 ">", label, graph->nodes.count));
  TRY(graph_add_named_node(graph, name, "StatefulPartitionedCall",
                           (int32_t)trace->function->parameters.count, node));
  (*node)->translator = &CALL_BODY;
  return call_trace(*node, trace, arguments);
}

// The term is the sum of the trace's results from `first` on.
static Status add_loss_term(Grafter *g, const BoundTrace *trace, const Value *arguments,
                            int64_t first, const Node *anchor, Node **term) {
  TRY(add_call(g, g->source->main, "loss", trace, arguments, term));
  (*term)->translator = &LOSS;
  TRY_ALLOC((*term)->params = ARENA_COPY(&g->source->module.arena, &first, 1));
  return note(g, &g->facts->loss_terms, (*term)->name, anchor);
}

static Status redirect_in_training(Node *node, Value value) {
  TRY(node_new_form(node, tensorflow_translator("Identity"), 1, &node->in_training));
  node->in_training->inputs[0] = value;
  return OK;
}

// In training the terms come from the same run of the trace as the outputs, as one more output of
// the call. Something must stand for that in the other modes, where nothing reads it.
static Status add_conditional_losses(Grafter *g, const Signature *signature,
                                     const TracePair *pair) {
  Graph *called = called_function(signature->call);
  const int32_t count = (int32_t)called->results.count;
  for (int64_t i = called->exposed.count; i <= count; i++) {
    TRY(VECTOR_PUSH(&g->source->module.arena, &called->exposed, called->results.items[i % count]));
  }
  Node *term;
  TRY(add_loss_term(g, &pair->evaluation, signature->arguments, pair->inference->results.count,
                    signature->call, &term));
  return redirect_in_training(term, (Value){signature->call, count});
}

static bool has_losses(const TracePair *pair) {
  return pair->training.function->results.count > pair->inference->results.count;
}

static bool is_complete(const TracePair *pair) {
  return pair->result_order != NULL && pair->training.captures != NULL &&
         pair->evaluation.captures != NULL;
}

static void note_swap(Grafter *g) {
  g->source->has_training_form = g->facts->swaps_functions = true;
}

static Status swap_call(Grafter *g, const Signature *signature, const TracePair *pair) {
  if (!is_complete(pair)) return note_unmatched(g, signature->call);
  Arena *arena = &g->source->module.arena;
  int32_t *results;
  TRY_ALLOC(results = ARENA_NEW(arena, int32_t, signature->result_count));
  for (int64_t i = 0; i < signature->result_count; i++) {
    results[i] = pair->result_order[signature->results[i]];
  }
  const TrainedCall call = {called_function(signature->call), pair->inference, results,
                            has_losses(pair)};
  Node *form;
  TRY(node_new_form(signature->call, &TRAINED_CALL,
                    (int32_t)pair->training.function->parameters.count, &form));
  signature->call->in_training = form;
  TRY(call_trace(form, &pair->training, signature->arguments));
  TRY_ALLOC(form->params = ARENA_COPY(arena, &call, 1));
  note_swap(g);
  TRY(VECTOR_PUSH(g->scratch, &g->facts->calls,
                  (SwappedCall){signature->call, results, signature->result_count}));
  return call.gives_loss ? add_conditional_losses(g, signature, pair) : OK;
}

// A signature of the author's own
// ------------------------------------------------------------------
//
// It has the model inlined among other nodes, under the same names as Keras's own signature has.

static Node *namesake(const Graph *function, const Node *node) {
  Node *other = graph_find_node(function, bytes_of(node->name));
  const bool is_same = other != NULL && strchr(node->name, '/') != NULL &&
                       text_equal(other->op_name, node->op_name) &&
                       other->input_count == node->input_count;
  return is_same ? other : NULL;
}

// Finds what `function` gives the model as its inputs, and the variables that the trace captures.
static bool find_inlined_inputs(const Signature *signature, const TracePair *pair, Value *inputs) {
  const Graph *function = signature->function;
  const int32_t first_capture = pair->training.argument_count;
  for (int64_t id = 0; id < pair->inference->nodes.count; id++) {
    const Node *user = pair->inference->nodes.items[id], *other = namesake(function, user);
    // The model's state would be written twice.
    if (strncmp(user->op_name, "Assign", strlen("Assign")) == 0) return false;
    for (int32_t i = 0; other != NULL && i < user->input_count; i++) {
      if (user->inputs[i].node->id < first_capture)
        inputs[user->inputs[i].node->id] = other->inputs[i];
    }
  }
  bool has_all = true;
  for (int64_t i = 0; i < pair->training.function->parameters.count; i++) {
    for (int64_t k = 0; i >= first_capture && k < function->parameters.count; k++) {
      if (!value_equal(signature->arguments[k], pair->training.captures[i - first_capture]))
        continue;
      inputs[i] = (Value){function->parameters.items[k], 0};
    }
    has_all = has_all && inputs[i].node != NULL;
  }
  return has_all;
}

static Node *inlined_output(const Signature *signature, const TracePair *pair, int64_t index) {
  const Value result = before_identities(pair->inference->results.items[index]);
  Node *node = namesake(signature->function, result.node);
  return result.index == 0 && node != NULL && called_function(node) == NULL ? node : NULL;
}

static Status swap_inlined_model(Grafter *g, const Signature *signature, const TracePair *pair,
                                 bool *is_swapped) {
  Value *inputs;
  TRY_ALLOC(inputs = ARENA_NEW(g->scratch, Value, pair->training.function->parameters.count));
  *is_swapped =
      is_complete(pair) && !has_losses(pair) && find_inlined_inputs(signature, pair, inputs);
  for (int64_t i = 0; *is_swapped && i < pair->inference->results.count; i++) {
    *is_swapped = inlined_output(signature, pair, i) != NULL;
  }
  // Several signatures may share the function.
  if (!*is_swapped || inlined_output(signature, pair, 0)->in_training != NULL) return OK;
  BoundTrace trace = pair->training;
  trace.argument_count = (int32_t)trace.function->parameters.count;
  Node *call;
  TRY(add_call(g, signature->function, "training", &trace, inputs, &call));
  for (int64_t i = 0; i < pair->inference->results.count; i++) {
    TRY(redirect_in_training(inlined_output(signature, pair, i),
                             (Value){call, pair->result_order[i]}));
  }
  note_swap(g);
  return OK;
}

static bool uses_model(const Signature *signature, const TracePair *pair) {
  const BoundTrace *trace = &pair->evaluation;
  const int64_t count = trace->function->parameters.count - trace->argument_count;
  for (int64_t i = 0; trace->captures != NULL && i < count; i++) {
    for (int64_t k = 0; k < signature->function->parameters.count; k++) {
      if (value_equal(signature->arguments[k], trace->captures[i])) return true;
    }
  }
  return false;
}

// The calls that save and restore take the model's variables too, and give a file's name.
static bool gives_only_text(const Node *call) {
  const Attr *dtypes = node_single_attr(call, "Tout", ATTR_DTYPE);
  return dtypes != NULL && dtypes->dtypes[0] == DTYPE_STRING;
}

static Status swap_inlined_models(Grafter *g, const Signature *signature) {
  if (gives_only_text(signature->call)) return OK;
  for (int64_t i = 0; i < g->pairs.count; i++) {
    const TracePair *pair = &g->pairs.items[i];
    TRY(host_check_interrupt(pair->evaluation.function->parameters.count *
                             signature->function->parameters.count));
    if (!pair->is_keras_signature || !uses_model(signature, pair)) continue;
    bool is_swapped;
    TRY(swap_inlined_model(g, signature, pair, &is_swapped));
    // TensorFlow trains any other object by the signature as it is.
    if (!is_swapped && pair->is_root) TRY(note_unmatched(g, signature->call));
  }
  return OK;
}

// The whole file ----------------------------------------------------------------------------------

static Status prepare_call(Grafter *g, Node *call) {
  Graph *function = called_function(call);
  if (function == NULL || function->results.count == 0) return OK;
  if (function->parameters.count != call->input_count) return OK;
  Signature signature = {call, function, call->inputs, .result_count = function->results.count};
  TRY_ALLOC(signature.results = ARENA_NEW(g->scratch, int32_t, signature.result_count));
  for (int32_t i = 0; i < signature.result_count; i++) signature.results[i] = i;
  bool is_wrapper = true;
  for (int32_t depth = 0; depth < MOST_WRAPPERS && is_wrapper; depth++) {
    for (int64_t i = 0; i < g->pairs.count; i++) {
      const TracePair *pair = &g->pairs.items[i];
      if (pair->inference == signature.function) return swap_call(g, &signature, pair);
    }
    TRY(unwrap(g->scratch, &signature, &is_wrapper));
  }
  return swap_inlined_models(g, &signature);
}

static Status add_penalties(Grafter *g, const SavedObjects *objects) {
  BoundTraces penalties = {0};
  TRY(find_penalties(objects, &g->source->module, &penalties));
  for (int64_t i = 0; i < penalties.count; i++) {
    const BoundTrace *penalty = &penalties.items[i];
    Node *term;
    if (penalty->captures == NULL || penalty->argument_count > 0) {
      TRY(note(g, &g->facts->untrainable,
               "One of its `regularization_losses` needs a value that the file lacks.", NULL));
    } else {
      TRY(add_loss_term(g, penalty, NULL, 0, NULL, &term));
    }
  }
  return OK;
}

Status prepare_trained_calls(const SavedObjects *objects, Source *source, TrainingFacts *facts) {
  Grafter grafter = {source, objects->arena, .facts = facts};
  TRY(find_trace_pairs(objects, &source->module, &grafter.pairs));
  const int64_t count = grafter.pairs.count > 0 ? source->main->nodes.count : 0;
  for (int64_t id = 0; id < count; id++) TRY(prepare_call(&grafter, source->main->nodes.items[id]));
  return add_penalties(&grafter, objects);
}
