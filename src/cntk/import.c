#include "cntk/import.h"

#include "cntk/array.h"
#include "cntk/import_loop.h"
#include "cntk/import_placements.h"

bool takes_indices(const Vertex *vertex) {
  if (vertex->kind != VERTEX_INPUT || vertex->function != NULL) return false;
  const Shape *sample = &vertex->variable->sample.shape;
  return vertex->variable->is_sparse && vertex->axes != NO_AXES && sample->rank == 1 &&
         sample->dims[0] > 1;
}

static Status infer_input(const Network *network, const Vertex *input, Tensor *description) {
  if (input->kind == VERTEX_INPUT_STEPS) {
    *description = tensor_description(DTYPE_BOOL, &SHAPE(UNKNOWN, UNKNOWN));
    return OK;
  }
  const Tensor *sample =
      input->variable ? &input->variable->sample : &(Tensor){.shape = UNKNOWN_SHAPE};
  description->dtype = sample->dtype != DTYPE_UNKNOWN ? sample->dtype : network->dtype;
  description->shape =
      shape_of_rank(sample->shape.rank == UNKNOWN ? UNKNOWN : (int32_t)input->axes);
  for (int32_t i = 0; i < sample->shape.rank; i++) {
    TRY(shape_append(&description->shape, sample->shape.dims[i]));
  }
  return OK;
}

static Status emit_input(const Emitter *emitter, const Vertex *input, Node **node) {
  InputParams params = {0};
  const char *name = *input->name != '\0' ? input->name : input->uid;
  TRY_ALLOC(params.name = arena_text(&emitter->graph->module->arena, bytes_of(name)));
  TRY(infer_input(emitter->network, input, &params.description));
  if (!takes_indices(input)) {
    return emit_node(emitter, &(SourceSpec){input->uid, NULL, &CNTK_INPUT, PARAMS(params)}, node);
  }
  const InputParams positions = {params.name,
                                 {DTYPE_INT32, .shape = shape_of_rank((int32_t)input->axes)}};
  Value indices = {0};
  TRY(emit_node(emitter, &(SourceSpec){input->uid, "/indices", &CNTK_INPUT, PARAMS(positions)},
                &indices.node));
  return emit_node(emitter,
                   &(SourceSpec){input->uid, NULL, &CNTK_ONE_HOT, PARAMS(params), INPUTS(indices)},
                   node);
}

static Status emit_constant(const Emitter *emitter, const Vertex *constant, Node **node) {
  Tensor value = {0};
  Status status = stored_array_read(constant->variable->value, &value);
  if (status == OK) status = module_keep_tensor(emitter->graph->module, &value);
  const Tensor kept = value;
  tensor_release(&value);
  TRY(status_context(status, "Constant `%s` is not valid.", constant->uid));
  return emit_node(emitter, &(SourceSpec){constant->uid, NULL, &CNTK_CONSTANT, PARAMS(kept)}, node);
}

// A call in a loop is only in the loop's step, so that it runs once.
static bool is_computed_here(const Vertex *vertex) {
  if (vertex->kind == VERTEX_PRIMITIVE) return !leaves_loop(vertex);
  return (vertex->kind == VERTEX_USER_CALL || vertex->kind == VERTEX_USER_OUTPUT) &&
         vertex->loop == NULL;
}

static Status emit_vertex(const Emitter *emitter, const Vertex *vertex) {
  Node **node = &emitter->nodes[vertex->id];
  if (is_computed_here(vertex)) return emit_function(emitter, vertex);
  if (vertex_is_variable(vertex)) {
    return emit_node(emitter, &(SourceSpec){vertex->uid, .translator = &CNTK_PARAMETER}, node);
  }
  switch (vertex->kind) {
  case VERTEX_INPUT:
  case VERTEX_INPUT_STEPS: return emit_input(emitter, vertex, node);
  case VERTEX_CONSTANT: return emit_constant(emitter, vertex, node);
  case VERTEX_USER_CALL: return OK;
  default:
    return emit_node(emitter, &(SourceSpec){vertex->uid, NULL, &CNTK_IDENTITY, .input_count = 1},
                     node);
  }
}

static Status wire_vertex(const Emitter *emitter, const Vertex *vertex) {
  if (is_computed_here(vertex)) TRY(wire_function(emitter, vertex));
  if (vertex->steps == NULL || vertex->kind == VERTEX_USER_CALL) return OK;
  const SourceSpec spec = {vertex->uid, "/padded", &CNTK_PADDED,
                           INPUTS(vertex_value(emitter, vertex), vertex_steps(emitter, vertex))};
  Node *padded;
  return emit_node(emitter, &spec, &padded);
}

Status cntk_import(const Network *network, Source *source) {
  const Vertices *vertices = &network->vertices;
  Emitter emitter = {.network = network, .graph = source->main};
  Node **scratch;
  TRY_ALLOC(emitter.nodes = ARENA_NEW(network->arena, Node *, vertices->count));
  TRY_ALLOC(scratch = ARENA_NEW(network->arena, Node *, vertices->count));
  for (int64_t i = 0; i < vertices->count; i++) TRY(emit_vertex(&emitter, vertices->items[i]));
  for (int64_t i = 0; i < vertices->count; i++) TRY(wire_vertex(&emitter, vertices->items[i]));
  for (int64_t i = 0; i < network->loops.count; i++) {
    TRY(import_loop(&emitter, network->loops.items[i], scratch));
  }
  return import_placements(&emitter);
}
