#include "cntk/axes.h"

static Status add_steps(Network *network, Vertex steps, Vertex **added) {
  steps.uid = arena_format(network->arena, "%s/steps", steps.uid);
  steps.uses = NULL;
  return network_add_vertex(network, steps, added);
}

static Status seed_input(Network *network, Map *time_axes, Vertex *input) {
  input->axes = input->variable->axes;
  if (input->axes != BATCH_AND_TIME) return OK;
  const Span axis = bytes_of(input->variable->time_axis);
  const int64_t known = map_get(time_axes, axis);
  if (known != NOT_FOUND) {
    input->steps = network->vertices.items[known];
    return OK;
  }
  const Vertex steps = {.kind = VERTEX_INPUT_STEPS, .uid = input->uid, .name = input->name};
  TRY(add_steps(network, steps, &input->steps));
  return map_put(network->arena, time_axes, axis, input->steps->id);
}

static Status seed_primitive(Network *network, Vertex *vertex) {
  vertex->rule = operator_axes_rule(vertex->primitive, vertex->function);
  if (vertex->rule == AXES_BATCH) vertex->axes = BATCH_AXIS;
  if (vertex->rule != AXES_NEW_SEQUENCE) return OK;
  Vertex steps = *vertex;
  vertex->axes = BATCH_AND_TIME;
  steps.output = STEPS_OUTPUT;
  return add_steps(network, steps, &vertex->steps);
}

static void declare_axes(Vertex *vertex, DynamicAxes axes) {
  if (vertex->kind != VERTEX_USER_OUTPUT || axes == BATCH_AND_TIME) return;
  vertex->rule = axes == BATCH_AXIS ? AXES_BATCH : AXES_NONE;
  vertex->axes = axes;
}

// A user function's outputs have its inputs' axes, unless a placeholder or the user states others.
static Status seed_user_outputs(const Network *network, const Amendments *amendments) {
  for (int32_t i = 0; i < network->file->variable_count; i++) {
    const StoredVariable *variable = &network->file->variables[i];
    if (!variable->axes_are_known) continue;
    declare_axes(network_find(network, variable->uid)->vertex, variable->axes);
  }
  for (int32_t i = 0; i < amendments->user_outputs.count; i++) {
    Label *label;
    TRY(network_require(network, amendments->user_outputs.items[i], &label));
    declare_axes(label->vertex, (DynamicAxes)amendments->user_axes[i]);
  }
  return OK;
}

static Status seed(Network *network, const Amendments *amendments) {
  Map time_axes = {0};
  for (int64_t i = 0, count = network->vertices.count; i < count; i++) {
    Vertex *vertex = network->vertices.items[i];
    vertex->has_own_dtype = vertex->kind != VERTEX_CONSTANT && vertex->primitive == NULL;
    if (vertex_has_flag(vertex, SETS_DTYPE)) vertex->has_own_dtype = true;
    if (vertex->kind == VERTEX_INPUT) TRY(seed_input(network, &time_axes, vertex));
    if (vertex->primitive != NULL) TRY(seed_primitive(network, vertex));
  }
  return seed_user_outputs(network, amendments);
}

static DynamicAxes axes_passed(AxesRule rule, int32_t operand, DynamicAxes axes) {
  switch (rule) {
  case AXES_OF_WIDEST: return axes;
  case AXES_OF_FIRST: return operand == 0 ? axes : NO_AXES;
  case AXES_OF_SECOND: return operand == 1 ? axes : NO_AXES;
  case AXES_OF_THIRD: return operand == 2 ? axes : NO_AXES;
  case AXES_WITHOUT_TIME: return axes == BATCH_AND_TIME ? BATCH_AXIS : axes;
  default: return NO_AXES;
  }
}

// Passes a vertex's axes on to a vertex that uses it. Tells whether that changed anything.
static bool pass_on(const Vertex *vertex, const Use *use) {
  Vertex *user = use->user;
  const DynamicAxes axes = axes_passed(user->rule, use->operand, vertex->axes);
  const bool widens = axes > user->axes;
  const bool gives_dtype = vertex->has_own_dtype && !user->has_own_dtype &&
                           !operator_ignores(user->primitive, use->operand);
  if (widens) user->axes = axes;
  if (widens && axes == BATCH_AND_TIME) user->steps = vertex->steps;
  if (gives_dtype) user->has_own_dtype = true;
  return widens || gives_dtype;
}

// What is known of a vertex only grows, three times at most, so cycles need no care.
Status infer_axes(Network *network, const Amendments *amendments) {
  TRY(seed(network, amendments));
  Vertices queue = {0};
  for (int64_t i = 0; i < network->vertices.count; i++) {
    TRY(VECTOR_PUSH(network->arena, &queue, network->vertices.items[i]));
  }
  for (int64_t i = 0; i < queue.count; i++) {
    const Vertex *vertex = queue.items[i];
    for (const Use *use = vertex->uses; use != NULL; use = use->next) {
      if (pass_on(vertex, use)) TRY(VECTOR_PUSH(network->arena, &queue, use->user));
    }
  }
  return OK;
}
