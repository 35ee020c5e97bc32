#include "runtime/plan.h"

#include "ops/core/basic.h"
#include "ops/state/state.h"

typedef enum { ROLE_DEAD, ROLE_GIVEN, ROLE_SETUP, ROLE_STEP } Role;

typedef struct {
  Arena *arena; // The module's.
  Arena *scratch;
  const WrittenVariables *written;
  Plan *plan;
  Role *roles;        // By node.
  Register **outputs; // By node.
} Planner;

static void mark_live(const Graph *graph, Role *roles) {
  for (int64_t i = 0; i < graph->results.count; i++) {
    roles[graph->results.items[i].node->id] = ROLE_STEP;
  }
  for (int64_t id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    if (node->has_effects || node->op == &OP_PARAMETER) roles[id] = ROLE_STEP;
    for (int32_t i = 0; roles[id] != ROLE_DEAD && i < node->input_count; i++) {
      roles[node->inputs[i].node->id] = ROLE_STEP;
    }
  }
}

static Role choose_role(const Planner *planner, Node *node) {
  if (node->op == &OP_CONSTANT || node->op == &OP_PARAMETER) return ROLE_GIVEN;
  if (node->op == &OP_READ) {
    return may_be_written(planner->written, value_type(node->inputs[0])) ? ROLE_STEP : ROLE_SETUP;
  }
  if (node->varies || node->has_effects) return ROLE_STEP;
  for (int32_t i = 0; i < node->input_count; i++) {
    const Node *input = node->inputs[i].node;
    if (input->op != &OP_CONSTANT && planner->roles[input->id] != ROLE_SETUP) return ROLE_STEP;
  }
  return ROLE_SETUP;
}

static bool must_infer(const Node *node) {
  if (node->op->infer == NULL) return false;
  for (int32_t i = 0; i < node->input_count; i++) {
    const Tensor *input = value_type(node->inputs[i]);
    if (tensor_has_data(input)) continue;
    if (op_reads_value(node->op, i) || !shape_is_known(&input->shape)) return true;
    if (input->dtype == DTYPE_LIST) return true;
  }
  return false;
}

static Register *register_of(const Planner *planner, Value value) {
  return &planner->outputs[value.node->id][value.index];
}

static Status plan_graph(const Planner *outer, const Graph *graph, Plan **plan);

static Status add_step(const Planner *planner, Node *node) {
  Plan *plan = planner->plan;
  Arena *arena = planner->arena;
  if (node->op == &OP_FAILURE && plan->graph->parent == NULL) {
    return status_copy(failure_error(node));
  }
  Step step = {.node = node, .outputs = planner->outputs[node->id], .infers = must_infer(node)};
  TRY_ALLOC(step.inputs = ARENA_NEW(arena, StepInput, node->input_count));
  TRY_ALLOC(step.bodies = ARENA_NEW(arena, Plan *, node->body_count));
  for (int32_t i = 0; i < node->input_count; i++) {
    step.inputs[i].source = register_of(planner, node->inputs[i]);
  }
  const bool is_setup = planner->roles[node->id] == ROLE_SETUP;
  TRY(is_setup ? VECTOR_PUSH(arena, &plan->setup, step) : VECTOR_PUSH(arena, &plan->steps, step));
  if (is_setup && node->op == &OP_READ) {
    TRY(VECTOR_PUSH(arena, &plan->watches, (Watch){.variable = value_variable((Value){node, 0})}));
  }
  for (int32_t i = 0; i < node->body_count; i++) {
    TRY(plan_graph(planner, node->bodies[i], &step.bodies[i]));
  }
  return OK;
}

static Status add_registers(const Planner *planner) {
  Plan *plan = planner->plan;
  const Graph *graph = plan->graph;
  int64_t count = 0, widest = 0;
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph->nodes.items[id];
    if (planner->roles[id] == ROLE_DEAD) continue;
    count += node->output_count;
    const int64_t width = (int64_t)node->input_count + node->output_count;
    if (width > widest) widest = width;
  }
  TRY_ALLOC(plan->call_tensors = ARENA_NEW(planner->arena, Tensor, widest));
  TRY_ALLOC(plan->registers = ARENA_NEW(planner->arena, Register, count));
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph->nodes.items[id];
    if (planner->roles[id] == ROLE_DEAD) continue;
    Register *first = planner->outputs[id] = &plan->registers[plan->register_count];
    plan->register_count += node->output_count;
    if (node->op == &OP_CONSTANT)
      *first = (Register){tensor_share(node->outputs), LIFETIME_CONSTANT};
  }
  return OK;
}

// Uses are noted from the last step to the first, so the first one seen is the last use.
static void note_use(StepInput *operand, bool outlives_setup) {
  if (operand->source->lifetime != LIFETIME_UNUSED) return;
  operand->source->lifetime = outlives_setup ? LIFETIME_FOLDED : LIFETIME_BRIEF;
  operand->is_last_use = !outlives_setup;
}

static void note_step_uses(const Planner *planner, const Step *steps, int64_t count) {
  for (int64_t s = count - 1; s >= 0; s--) {
    const Node *node = steps[s].node;
    for (int32_t i = node->input_count - 1; i >= 0; i--) {
      const Role source = planner->roles[node->inputs[i].node->id];
      note_use(&steps[s].inputs[i], source == ROLE_SETUP && planner->roles[node->id] == ROLE_STEP);
    }
  }
}

static Status connect_inputs_and_outputs(const Planner *planner) {
  Plan *plan = planner->plan;
  const Graph *graph = plan->graph;
  TRY_ALLOC(plan->parameters = ARENA_NEW(planner->arena, Register *, graph->parameters.count));
  TRY_ALLOC(plan->results = ARENA_NEW(planner->arena, StepInput, graph->results.count));
  for (int64_t i = 0; i < graph->parameters.count; i++) {
    plan->parameters[i] = planner->outputs[graph->parameters.items[i]->id];
  }
  for (int64_t i = graph->results.count - 1; i >= 0; i--) {
    const Value result = graph->results.items[i];
    plan->results[i].source = register_of(planner, result);
    note_use(&plan->results[i], planner->roles[result.node->id] == ROLE_SETUP);
  }
  return OK;
}

static Status plan_graph(const Planner *outer, const Graph *graph, Plan **plan) {
  Planner planner = *outer;
  TRY_ALLOC(*plan = planner.plan = ARENA_NEW(planner.arena, Plan, 1));
  planner.plan->graph = graph;
  TRY_ALLOC(planner.roles = ARENA_NEW(planner.scratch, Role, graph->nodes.count));
  TRY_ALLOC(planner.outputs = ARENA_NEW(planner.scratch, Register *, graph->nodes.count));
  mark_live(graph, planner.roles);
  TRY(add_registers(&planner));
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    if (planner.roles[id] == ROLE_DEAD) continue;
    planner.roles[id] = choose_role(&planner, graph->nodes.items[id]);
    if (planner.roles[id] != ROLE_GIVEN) TRY(add_step(&planner, graph->nodes.items[id]));
  }
  TRY(connect_inputs_and_outputs(&planner));
  note_step_uses(&planner, planner.plan->steps.items, planner.plan->steps.count);
  note_step_uses(&planner, planner.plan->setup.items, planner.plan->setup.count);
  return OK;
}

Status plan_create(const Graph *graph, Plan **plan) {
  Arena scratch = {0};
  WrittenVariables written = {0};
  const Planner planner = {
      .arena = &graph->module->arena, .scratch = &scratch, .written = &written};
  *plan = NULL;
  Status status = find_written_variables(graph, &scratch, &written);
  if (status == OK) status = plan_graph(&planner, graph, plan);
  arena_free(&scratch);
  if (status != OK) {
    plan_release(*plan);
    *plan = NULL;
  }
  return status;
}

void plan_clear(Plan *plan, Lifetime longest) {
  for (int64_t i = 0; i < plan->register_count; i++) {
    if (plan->registers[i].lifetime <= longest) tensor_release(&plan->registers[i].tensor);
  }
}

bool plan_is_current(const Plan *plan) {
  for (int64_t i = 0; i < plan->watches.count; i++) {
    const Watch *watch = &plan->watches.items[i];
    if (variable_version(watch->variable) != watch->version) return false;
  }
  return plan->is_set_up;
}

static void visit_bodies(const Step *steps, int64_t count, void (*visit)(Plan *plan)) {
  for (int64_t s = 0; s < count; s++) {
    for (int32_t i = 0; i < steps[s].node->body_count; i++) visit(steps[s].bodies[i]);
  }
}

void plan_drop_outdated(Plan *plan) {
  visit_bodies(plan->setup.items, plan->setup.count, plan_drop_outdated);
  visit_bodies(plan->steps.items, plan->steps.count, plan_drop_outdated);
  if (plan_is_current(plan)) return;
  plan->is_set_up = false;
  plan_clear(plan, LIFETIME_FOLDED);
}

void plan_release(Plan *plan) {
  if (plan == NULL) return;
  visit_bodies(plan->setup.items, plan->setup.count, plan_release);
  visit_bodies(plan->steps.items, plan->steps.count, plan_release);
  plan_clear(plan, LIFETIME_CONSTANT);
  arena_free(&plan->scratch);
}
