#include "tensorflow/training/traces.h"

#include <stdlib.h>

#include "base/host.h"
#include "graph/pattern.h"
#include "tensorflow/arguments.h"

typedef Tf__SavedObject__SavedFunction Method;

// Bounds a walk through a ring of identities.
enum { MOST_IDENTITIES = 16 };
// Keras makes four traces of a method. A file with more than this is not searched further.
enum { MOST_TRACES = 64 };

typedef struct {
  const SavedObjects *objects;
  const Module *module;
  int64_t budget; // Nodes and bytes that may yet be compared.
} Finder;

Value before_identities(Value value) {
  // Those of layers lie in their scopes.
  for (int32_t i = 0; i < MOST_IDENTITIES; i++) {
    if (!node_is_identity(value.node) || strchr(value.node->name, '/') != NULL) break;
    value = value.node->inputs[0];
  }
  return value;
}

// `bound` has no function if the file lacks the trace.
static Status bind_trace(const Finder *finder, const char *name, BoundTrace *bound) {
  const Trace *trace = objects_trace(finder->objects, name);
  Graph *function = trace != NULL ? module_find_function(finder->module, name) : NULL;
  *bound = (BoundTrace){0};
  if (function == NULL || trace->n_bound_inputs > (size_t)function->parameters.count) return OK;
  Value *captures;
  TRY_ALLOC(captures = ARENA_NEW(finder->objects->arena, Value, trace->n_bound_inputs));
  *bound = (BoundTrace){function,
                        objects_find_captures(finder->objects, trace, captures) ? captures : NULL,
                        (int32_t)((size_t)function->parameters.count - trace->n_bound_inputs)};
  return OK;
}

// Comparing functions -----------------------------------------------------------------------------

static bool same_function(Finder *finder, const Graph *a, const Graph *b, int32_t depth);

static bool same_item(Finder *finder, const Attr *a, const Attr *b, int64_t i, int32_t depth) {
  switch (a->kind) {
  case ATTR_INT:
  case ATTR_BOOL: return a->ints[i] == b->ints[i];
  case ATTR_FLOAT: return a->floats[i] == b->floats[i];
  case ATTR_STRING: return bytes_equal(a->strings[i], b->strings[i]);
  case ATTR_TENSOR: return tensor_identical(&a->tensors[i].stored, &b->tensors[i].stored);
  case ATTR_FUNCTION:
    return same_function(
        finder, module_find_function(finder->module, (const char *)a->strings[i].data),
        module_find_function(finder->module, (const char *)b->strings[i].data), depth + 1);
  default: return true; // Dtypes and shapes follow from the rest.
  }
}

static bool same_value(Value a, Value b) {
  return a.node->id == b.node->id && a.index == b.index;
}

static bool same_node(Finder *finder, const Node *a, const Node *b, int32_t depth) {
  bool same = text_equal(a->op_name, b->op_name) && a->input_count == b->input_count &&
              a->attr_count == b->attr_count;
  for (int32_t i = 0; same && i < a->input_count; i++)
    same = same_value(a->inputs[i], b->inputs[i]);
  for (int32_t i = 0; same && i < a->attr_count; i++) {
    const Attr *own = &a->attrs[i], *other = node_find_attr(b, own->name);
    same = other != NULL && other->kind == own->kind && other->count == own->count;
    for (int64_t k = 0; same && k < own->count; k++) same = same_item(finder, own, other, k, depth);
  }
  return same;
}

// It may take two equal functions as different, which only adds a needless training form.
static bool same_function(Finder *finder, const Graph *a, const Graph *b, int32_t depth) {
  if (a == b) return true;
  if (a == NULL || b == NULL || depth > MAX_CALL_DEPTH) return false;
  finder->budget -= a->nodes.count + 1;
  bool same = finder->budget >= 0 && a->nodes.count == b->nodes.count &&
              a->results.count == b->results.count;
  for (int64_t i = 0; same && i < a->results.count; i++) {
    same = same_value(a->results.items[i], b->results.items[i]);
  }
  for (int64_t i = 0; same && i < a->nodes.count; i++) {
    same = same_node(finder, a->nodes.items[i], b->nodes.items[i], depth);
  }
  return same;
}

// The `training` argument -------------------------------------------------------------------------

// What a trace was made for.
typedef struct {
  const char *name;
  bool is_training;
  Span others; // The other arguments, as bytes to compare.
} Call;

static Status append_argument(Finder *finder, const Tf__StructuredValue *value, Span *bytes) {
  if (value == NULL) return OK;
  const size_t size = protobuf_c_message_get_packed_size(&value->base);
  finder->budget -= (int64_t)(bytes->size + size);
  if (finder->budget < 0) return fail(ERROR_LIMIT, "Its functions have too many traces.");
  uint8_t *longer;
  TRY_ALLOC(longer = ARENA_NEW(finder->objects->arena, uint8_t, bytes->size + size));
  if (bytes->size > 0) memcpy(longer, bytes->data, bytes->size);
  protobuf_c_message_pack(&value->base, longer + bytes->size);
  *bytes = (Span){longer, bytes->size + size};
  return OK;
}

// The arguments are a pair: a tuple of those given by position, and a dictionary of the others.
static Status read_call(Finder *finder, const Method *method, const char *name, Call *call) {
  *call = (Call){.name = name};
  const Trace *trace = objects_trace(finder->objects, name);
  const Tf__StructuredValue *all = trace != NULL ? trace->canonicalized_input_signature : NULL;
  if (all == NULL || all->tuple_value == NULL || all->tuple_value->n_values != 2) return OK;
  const Tf__StructuredValue__Sequence *placed = all->tuple_value->values[0]->tuple_value;
  const Tf__StructuredValue__Dict *named = all->tuple_value->values[1]->dict_value;
  const size_t placed_count = placed != NULL ? placed->n_values : 0;
  const size_t count = placed_count + (named != NULL ? named->n_fields : 0);
  const int64_t position = argument_position(method->function_spec, "training");
  for (size_t i = 0; i < count && i < MOST_TRACES; i++) {
    const Tf__StructuredValue__DictEntry *entry =
        i < placed_count ? NULL : named->fields[i - placed_count];
    const Tf__StructuredValue *value = entry != NULL ? entry->value : placed->values[i];
    if (entry != NULL ? text_equal(entry->key, "training") : (int64_t)i == position) {
      call->is_training = value != NULL && value->bool_value;
    } else {
      TRY(append_argument(finder, value, &call->others));
    }
  }
  return OK;
}

// Adds each trace of a method that is not for training, with the one that differs only in that.
// A method that has no such argument trains as it predicts.
static Status pair_traces(Finder *finder, const Tf__SavedObject *object, TracePairs *pairs) {
  const Method *method = object != NULL ? object->function : NULL;
  if (method == NULL) return OK;
  Call calls[MOST_TRACES];
  size_t count = 0;
  for (; count < method->n_concrete_functions && count < MOST_TRACES; count++) {
    TRY(read_call(finder, method, method->concrete_functions[count], &calls[count]));
  }
  for (size_t i = 0; i < count; i++) {
    if (calls[i].is_training) continue;
    const char *twin = calls[i].name;
    for (size_t k = 0; k < count; k++) {
      if (calls[k].is_training && bytes_equal(calls[k].others, calls[i].others))
        twin = calls[k].name;
    }
    TracePair pair = {0};
    TRY(bind_trace(finder, calls[i].name, &pair.evaluation));
    TRY(bind_trace(finder, twin, &pair.training));
    pair.inference = pair.evaluation.function;
    if (pair.inference == NULL || pair.training.function == NULL) continue;
    TRY(VECTOR_PUSH(finder->objects->arena, pairs, pair));
  }
  return OK;
}

// The order of results ----------------------------------------------------------------------------

static int compare_keys(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Keras names an output after its layer, which is the scope of its node, and numbers any repeats.
static bool is_output_name(const Graph *trace, int32_t result, const char *key) {
  const char *name = before_identities(trace->results.items[result]).node->name;
  const size_t length = strcspn(name, "/");
  long repeats = 0;
  for (int32_t i = 0; i < result; i++) {
    repeats +=
        strncmp(before_identities(trace->results.items[i]).node->name, name, length + 1) == 0;
  }
  if (strncmp(key, name, length) != 0) return false;
  char *end;
  return repeats == 0
             ? key[length] == '\0'
             : key[length] == '_' && strtol(key + length + 1, &end, 10) == repeats && !*end;
}

// A model that has no layers as outputs numbers them from 1, or takes the keys that it gives.
static bool is_output_number(const Graph *trace, int32_t result, const char *key) {
  (void)trace;
  return strncmp(key, "output_", 7) == 0 && strtol(key + 7, NULL, 10) == result + 1;
}

typedef bool OutputTest(const Graph *trace, int32_t result, const char *key);

static bool match_keys(const Graph *trace, const char **keys, int32_t count, OutputTest *test,
                       int32_t *order) {
  for (int32_t i = 0; i < count; i++) {
    order[i] = 0;
    while (order[i] < count && !test(trace, order[i], keys[i])) order[i]++;
    if (order[i] == count) return false;
  }
  return true;
}

// Keras's signature gives a dictionary, in the order of its keys. Any other function has the
// model's own order.
static Status find_result_order(const Finder *finder, bool is_functional, TracePair *pair) {
  enum { MOST_OUTPUTS = 512 }; // The search takes cubic time.
  Arena *arena = finder->objects->arena;
  const int32_t count = (int32_t)pair->inference->results.count;
  const Tf__StructuredValue *results =
      objects_trace(finder->objects, pair->inference->name)->output_signature;
  const Tf__StructuredValue__Dict *named = results != NULL ? results->dict_value : NULL;
  int32_t *order;
  TRY_ALLOC(pair->result_order = order = ARENA_NEW(arena, int32_t, count));
  if (pair->is_keras_signature && count > 1) {
    const char **keys;
    pair->result_order = NULL;
    if (named == NULL || named->n_fields != (size_t)count || count > MOST_OUTPUTS) return OK;
    TRY_ALLOC(keys = ARENA_NEW(arena, const char *, count));
    for (int32_t i = 0; i < count; i++) keys[i] = named->fields[i]->key;
    qsort((void *)keys, (size_t)count, sizeof *keys, compare_keys);
    const bool is_found = match_keys(pair->training.function, keys, count,
                                     is_functional ? is_output_name : is_output_number, order);
    if (is_found || !is_functional) pair->result_order = order;
    if (is_found) return OK;
  }
  for (int32_t i = 0; i < count; i++) order[i] = i;
  return OK;
}

// Objects -----------------------------------------------------------------------------------------

static bool is_user_object(const Tf__SavedObject *object, const char *identifiers) {
  return object != NULL && object->user_object != NULL &&
         find_word(identifiers, bytes_of(object->user_object->identifier)) != NOT_FOUND;
}

#define FUNCTIONAL_MODELS "_tf_keras_network _tf_keras_sequential"
#define KERAS_MODELS "_tf_keras_model " FUNCTIONAL_MODELS

static Status keep_pair(Finder *finder, const Tf__SavedObject *owner, TracePair pair,
                        TracePairs *pairs) {
  const Graph *training = pair.training.function, *evaluation = pair.evaluation.function;
  const int64_t output_count = pair.inference->results.count;
  if (training->results.count < output_count || evaluation->results.count < output_count ||
      pair.training.argument_count != pair.evaluation.argument_count) {
    return OK;
  }
  if (training->results.count == output_count && same_function(finder, training, evaluation, 0)) {
    return OK;
  }
  pair.is_root = owner == objects_root(finder->objects);
  TRY(find_result_order(finder, is_user_object(owner, FUNCTIONAL_MODELS), &pair));
  return VECTOR_PUSH(finder->objects->arena, pairs, pair);
}

// Whichever function of a Keras model predicts, the one that also gives its losses trains.
static Status pair_keras_function(Finder *finder, const Tf__SavedObject *model, const char *name,
                                  const TracePairs *with_losses, TracePairs *pairs) {
  BoundTrace inference;
  TRY(bind_trace(finder, name, &inference));
  for (int64_t i = 0; inference.function != NULL && i < with_losses->count; i++) {
    TracePair pair = with_losses->items[i];
    if (pair.training.argument_count != inference.argument_count) continue;
    const SavedObjects *objects = finder->objects;
    pair.inference = inference.function;
    pair.is_keras_signature =
        name == object_first_trace(objects_child(objects, model, "_default_save_signature"));
    return keep_pair(finder, model, pair, pairs);
  }
  return OK;
}

static Status pair_keras_model(Finder *finder, const Tf__SavedObject *model, TracePairs *pairs) {
  const SavedObjects *objects = finder->objects;
  TracePairs with_losses = {0}, plain = {0};
  TRY(pair_traces(finder, objects_child(objects, model, "call_and_return_all_conditional_losses"),
                  &with_losses));
  TRY(pair_traces(finder, objects_child(objects, model, "__call__"), &plain));
  for (int64_t i = 0; i < plain.count; i++) {
    TRY(pair_keras_function(finder, model, plain.items[i].inference->name, &with_losses, pairs));
  }
  const char *signature =
      object_first_trace(objects_child(objects, model, "_default_save_signature"));
  return pair_keras_function(finder, model, signature, &with_losses, pairs);
}

Status find_trace_pairs(const SavedObjects *objects, const Module *module, TracePairs *pairs) {
  Finder finder = {objects, module, .budget = (int64_t)MOST_TRACES * MAX_NODES};
  const Tf__SavedObject *root = objects_root(objects);
  if (is_user_object(root, KERAS_MODELS)) return pair_keras_model(&finder, root, pairs);
  for (size_t i = 0; root != NULL && i < root->n_children; i++) {
    const Tf__SavedObject *child = objects_at(objects, root->children[i]->node_id);
    TracePairs own = {0};
    TRY(host_check_interrupt((int64_t)MOST_TRACES * MOST_TRACES));
    if (is_user_object(child, KERAS_MODELS)) TRY(pair_keras_model(&finder, child, pairs));
    TRY(pair_traces(&finder, child, &own));
    for (int64_t k = 0; k < own.count; k++) TRY(keep_pair(&finder, root, own.items[k], pairs));
  }
  return OK;
}

// Penalties ---------------------------------------------------------------------------------------

// Adds the list's items that have not been seen.
static Status add_items(const SavedObjects *objects, const Tf__SavedObject *list, bool *is_seen,
                        int32_t *queue, int32_t *count) {
  TRY(host_check_interrupt(list != NULL ? (int64_t)list->n_children : 0));
  for (size_t i = 0; list != NULL && i < list->n_children; i++) {
    const int32_t id = list->children[i]->node_id;
    if (objects_at(objects, id) == NULL || is_seen[id]) continue;
    is_seen[id] = true;
    queue[(*count)++] = id;
  }
  return OK;
}

// A Keras model lists the penalties of its layers, but not of the layers inside those.
Status find_penalties(const SavedObjects *objects, const Module *module, BoundTraces *penalties) {
  const Finder finder = {objects, .module = module};
  if (objects_root(objects) == NULL) return OK;
  bool *is_seen;
  int32_t *queue, count = 1;
  TRY_ALLOC(is_seen = ARENA_NEW(objects->arena, bool, objects->graph->n_nodes));
  TRY_ALLOC(queue = ARENA_NEW(objects->arena, int32_t, objects->graph->n_nodes));
  is_seen[0] = true;
  for (int32_t i = 0; i < count; i++) {
    const Tf__SavedObject *object = objects_at(objects, queue[i]);
    const Tf__SavedObject *keras = objects_child(objects, object, "keras_api");
    const Tf__SavedObject *own = objects_child(objects, object, "regularization_losses");
    TRY(add_items(objects, own, is_seen, queue, &count));
    TRY(add_items(objects, objects_child(objects, keras, "layers"), is_seen, queue, &count));
    BoundTrace penalty;
    TRY(bind_trace(&finder, object_first_trace(object), &penalty));
    if (penalty.function != NULL) TRY(VECTOR_PUSH(objects->arena, penalties, penalty));
  }
  return OK;
}
