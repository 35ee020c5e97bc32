#include "cntk/array.h"
#include "cntk/import.h"
#include "cntk/nodes.h"
#include "cntk/predictions.h"
#include "lowering/reachable.h"
#include "lowering/shape_inference.h"
#include "runtime/compile.h"
#include "runtime/independence.h"
#include "runtime/model.h"
#include "support/exercise.h"
#include "tensorflow/endpoints.h"
#include "tensorflow/import.h"
#include "tensorflow/slots.h"
#include "tensorflow/training/prepare.h"
#include "tensorflow/weights.h"
#include "training/model_gradients.h"

enum { MOST_VALUES = 32 };

typedef struct {
  Model *model;
  Request request;
  Value feeds[MOST_VALUES], fetches[MOST_VALUES];
  Tensor inputs[MOST_VALUES];
} Run;

// Takes over the tensor.
static void add_feed(Run *run, Node *node, Tensor tensor) {
  if (run->request.feed_count == MOST_VALUES) {
    tensor_release(&tensor);
    return;
  }
  run->inputs[run->request.feed_count] = tensor;
  run->feeds[run->request.feed_count++] = (Value){node, 0};
}

static void add_fetch(Run *run, const char *name) {
  const Value value = graph_find_value(run->model->source.main, bytes_of(name));
  if (value.node == NULL || run->request.fetch_count == MOST_VALUES) return;
  run->fetches[run->request.fetch_count++] = value;
}

// Takes over the value.
static Status bind_new_variable(Run *run, const char *slot, const Shape *shape, Tensor value) {
  Variable *variable = NULL;
  Status status = variable_create(slot, value.dtype, shape, &variable);
  if (status == OK && tensor_has_data(&value)) status = variable_assign(variable, &value);
  if (status == OK) status = source_bind(&run->model->source, slot, variable);
  variable_release(variable);
  tensor_release(&value);
  return status;
}

// Through the model's cache if there is no plan.
static void run_once(Trial *trial, const Run *run, const Request *request, Plan *plan) {
  Tensor inputs[MOST_VALUES], outputs[MOST_VALUES] = {0};
  for (int32_t i = 0; i < request->feed_count; i++) inputs[i] = tensor_share(&run->inputs[i]);
  if (trial_note(trial, plan != NULL ? plan_run(plan, inputs, outputs)
                                     : model_run(run->model, request, inputs, outputs))) {
    for (int32_t i = 0; i < request->fetch_count; i++) trial_absorb(trial, &outputs[i]);
  }
  tensors_release(inputs, request->feed_count);
}

static void build_run(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Run *run = context;
  lower_request(b, &(Lowering){.source = &run->model->source}, &run->request, arguments, results);
}

// As the body of a loop is built, whose values change shape.
static void run_with_unknown_sizes(Trial *trial, const Run *run) {
  const Request *request = &run->request;
  Tensor inputs[MOST_VALUES], outputs[MOST_VALUES] = {0};
  for (int32_t i = 0; i < request->feed_count; i++) {
    inputs[i] = (Tensor){run->inputs[i].dtype, .shape = shape_of_rank(run->inputs[i].shape.rank)};
  }
  Plan *plan;
  if (trial_note(trial, plan_compile((Body){build_run, run}, inputs, request->feed_count,
                                     request->fetch_count, &plan))) {
    run_once(trial, run, request, plan);
    plan_free(plan);
  }
  if (request->feed_count > 0) inputs[request->feed_count - 1].shape = UNKNOWN_SHAPE;
  trial_note(trial, infer_shapes(&run->model->source, request, inputs, NULL, outputs));
}

static void judge_rows(Trial *trial, const Run *run, bool is_fixed) {
  Tensor inputs[MOST_VALUES];
  bool is_batched[MOST_VALUES];
  OutputRows outputs[MOST_VALUES];
  for (int32_t i = 0; i < run->request.feed_count; i++) {
    inputs[i] = tensor_describe(&run->inputs[i]);
    is_batched[i] = inputs[i].shape.rank > 0;
    if (is_batched[i] && !is_fixed) inputs[i].shape.dims[0] = UNKNOWN;
  }
  Module module = {0};
  Graph *graph;
  if (trial_note(trial,
                 infer_graph(&run->model->source, &run->request, inputs, NULL, &module, &graph))) {
    trial_note(trial, derive_independence(graph, is_batched, &(Independence){.outputs = outputs}));
  }
  module_free(&module);
}

static void differentiate(Trial *trial, const Run *run) {
  const Source *source = &run->model->source;
  int32_t feeds[MOST_VALUES];
  Variable *variables[MOST_VALUES];
  Tensor inputs[MOST_VALUES], gradients[2 * MOST_VALUES] = {0};
  GradientRequest wanted = {source, run->request, .feeds = feeds, .variables = variables};
  for (int32_t i = 0; i < run->request.feed_count; i++) {
    inputs[i] = tensor_share(&run->inputs[i]);
    if (dtype_is_float(inputs[i].dtype)) feeds[wanted.feed_count++] = i;
  }
  for (int64_t i = 0; i < source->bindings.count && i < MOST_VALUES; i++) {
    Variable *variable = source->bindings.items[i].variable;
    if (dtype_is_float(variable_description(variable).dtype)) {
      variables[wanted.variable_count++] = variable;
    }
  }
  const int32_t count = wanted.feed_count + wanted.variable_count;
  wanted.request.fetch_count = 1;
  if (count > 0 && trial_note(trial, model_gradients(&wanted, inputs, gradients))) {
    for (int32_t i = 0; i < count; i++) trial_absorb(trial, &gradients[i]);
  }
  tensors_release(inputs, run->request.feed_count);
}

static void run_in_other_ways(Trial *trial, const Run *run) {
  NodeList reachable = {0};
  trial_note(trial, find_reachable(&run->request, &trial->arena, &reachable));
  run_once(trial, run, &run->request, NULL);
  run_with_unknown_sizes(trial, run);
  judge_rows(trial, run, false);
  judge_rows(trial, run, true);
  if (run->request.fetch_count > 0) differentiate(trial, run);
}

typedef Status Loader(Trial *trial, Span file, Run *run);

static Status load_and_run(Trial *trial, Span file, Loader *load) {
  Run run = {.request = {.feeds = run.feeds, .fetches = run.fetches}};
  TRY(model_create(&run.model));
  if (trial_note(trial, load(trial, file, &run))) {
    run_once(trial, &run, &run.request, NULL);
    if (!trial->runs_once) run_in_other_ways(trial, &run);
  }
  tensors_release(run.inputs, run.request.feed_count);
  model_free(run.model);
  return OK;
}

// TensorFlow

static Status bind_slots(Trial *trial, const Container *container, Run *run) {
  Slots slots = {.arena = &trial->arena};
  TRY(tensorflow_find_slots(container, &run->model->source, (Span){0}, &slots));
  for (int64_t i = 0; i < slots.all.count; i++) {
    const Slot *slot = &slots.all.items[i];
    Tensor value = slot->description;
    if (!slot->is_table) TRY(make_up_tensor(&slot->description, &value));
    TRY(bind_new_variable(run, slot->name, &slot->description.shape, value));
  }
  SavedObjects objects;
  TRY(objects_read(container, run->model->source.main, &slots, &objects));
  return prepare_training(container, &objects, &run->model->source, &(TrainingFacts){0});
}

// Searches the graph as loading does, and runs its training form with every statistic moving.
static Status exercise_training(Trial *trial, const Run *run) {
  const Source *source = &run->model->source;
  TRY(find_variable_uses(source, &run->request, &trial->arena, &(VariableUses){0}));
  TRY(find_frozen_weights(source, &run->request, UINT32_MAX, &trial->arena, &(NodeList){0},
                          &(NodeList){0}));
  if (!source->has_training_form) return OK;
  Variable **moving;
  TRY_ALLOC(moving = ARENA_NEW(&trial->arena, Variable *, source->bindings.count));
  for (int64_t i = 0; i < source->bindings.count; i++)
    moving[i] = source->bindings.items[i].variable;
  Request request = run->request;
  request.mode = (Mode){MODE_TRAIN, moving, .moving_count = (int32_t)source->bindings.count};
  run_once(trial, run, &request, NULL);
  return OK;
}

static Status feed_placeholder(Run *run, Node *node) {
  const Attr *dtype = node_single_attr(node, "dtype", ATTR_DTYPE);
  const Attr *shape = node_single_attr(node, "shape", ATTR_SHAPE);
  const Attr *fallback =
      node->input_count == 1 ? node_single_attr(node->inputs[0].node, "value", ATTR_TENSOR) : NULL;
  Tensor tensor;
  if (fallback != NULL) {
    TRY(literal_expand(fallback->tensors, &tensor));
  } else {
    if (dtype == NULL) return OK;
    const Tensor wanted = {dtype->dtypes[0], .shape = shape ? shape->shapes[0] : UNKNOWN_SHAPE};
    TRY(make_up_tensor(&wanted, &tensor));
  }
  add_feed(run, node, tensor);
  return OK;
}

static Status fetch_outputs(Trial *trial, const Container *container, Run *run) {
  const Tf__SignatureDef *signature = container_signature(container->meta, "serving_default");
  for (size_t i = 0; signature != NULL && i < signature->n_outputs; i++) {
    if (signature->outputs[i]->value != NULL) add_fetch(run, signature->outputs[i]->value->name);
  }
  NodeList order = {0}, outputs = {0};
  if (run->request.fetch_count > 0) {
    return tensorflow_keras_inputs(container, run->fetches[0].node, &trial->arena, &order);
  }
  TRY(tensorflow_likely_outputs(run->model->source.main, &trial->arena, &outputs));
  for (int64_t i = 0; i < outputs.count; i++) add_fetch(run, outputs.items[i]->name);
  return OK;
}

static Status load_tensorflow(Trial *trial, Span file, Run *run) {
  bool is_text;
  const ContainerKind kind = container_identify(file, &is_text);
  if (kind == CONTAINER_NONE) return fail(ERROR_FORMAT, "It is not a TensorFlow model.");
  if (is_text) TRY(container_text_to_wire(&trial->arena, kind, file, &file));
  Container container;
  Tf__AssetFileDef **assets;
  size_t asset_count;
  TRY(container_unpack(&trial->arena, kind, file, NULL, &container));
  TRY(container_assets(&trial->arena, container.meta, &assets, &asset_count));
  TRY(tensorflow_import(&container, BYTE_ORDER_LITTLE, &run->model->source));
  TRY(bind_slots(trial, &container, run));
  TRY(fetch_outputs(trial, &container, run));

  const Graph *graph = run->model->source.main;
  const char *init = container_init_node(container.meta);
  Node *target = init != NULL ? graph_find_value(graph, bytes_of(init)).node : NULL;
  if (target != NULL) run_once(trial, run, &(Request){.targets = &target, .target_count = 1}, NULL);
  bool has_defaults = false;
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    Node *node = graph->nodes.items[id];
    if (strstr(node->op_name, "Placeholder") == NULL) continue;
    has_defaults = has_defaults || node->input_count == 1;
    TRY(feed_placeholder(run, node));
  }
  // With nothing fed, translators see constants and most ops are folded.
  const Request unfed = {.fetches = run->fetches, .fetch_count = run->request.fetch_count};
  if (has_defaults) run_once(trial, run, &unfed, NULL);
  return exercise_training(trial, run);
}

Status exercise_tensorflow(Trial *trial, Span file) {
  return load_and_run(trial, file, load_tensorflow);
}

// CNTK

static Status supply_vertex(Run *run, const Vertex *vertex) {
  Tensor tensor = {0};
  if (vertex->kind == VERTEX_PARAMETER) {
    TRY(stored_array_read(vertex->variable->value, &tensor));
    return bind_new_variable(run, vertex->uid, &tensor.shape, tensor);
  }
  Node *node = graph_find_node(run->model->source.main, bytes_of(vertex->uid));
  if (node == NULL || (node->translator != &CNTK_INPUT && node->translator != &CNTK_ONE_HOT)) {
    return OK;
  }
  TRY(make_up_tensor(&((const InputParams *)node->params)->description, &tensor));
  if (vertex->kind == VERTEX_INPUT_STEPS) {
    memset(tensor.u8, true, tensor_byte_size(&tensor) - 1); // The last sequence is shorter.
  }
  add_feed(run, node, tensor);
  return OK;
}

static Status load_cntk(Trial *trial, Span bytes, Run *run) {
  ModelFile file;
  Network network;
  Labels predictions;
  TRY(cntk_read_file(&trial->arena, bytes, &file));
  TRY(cntk_network(&trial->arena, &file, &(Amendments){0}, &network));
  TRY(find_predictions(&network, &predictions));
  TRY(cntk_import(&network, &run->model->source));
  for (int64_t i = 0; i < network.vertices.count; i++) {
    TRY(supply_vertex(run, network.vertices.items[i]));
  }
  for (int64_t i = 0; i < network.outputs.count; i++) {
    const Vertex *output = network.outputs.items[i]->vertex;
    const char *name;
    TRY_ALLOC(name =
                  arena_format(&trial->arena, "%s%s", output->uid, output->steps ? "/padded" : ""));
    add_fetch(run, name);
  }
  return OK;
}

Status exercise_cntk(Trial *trial, Span file) {
  return load_and_run(trial, file, load_cntk);
}
