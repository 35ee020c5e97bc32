#include "runtime/executor.h"

#include "base/host.h"
#include "base/subnormals.h"
#include "ops/control/control.h"
#include "ops/state/state.h"
#include "runtime/compile.h"
#include "runtime/profile.h"
#include "tensor/intern.h"

// In the units of host_check_interrupt().
enum { WORK_PER_STEP = 100 };

static Status run_plan(Plan *plan, Tensor *arguments, Tensor *results);

static Tensor take(StepInput operand) {
  Tensor *tensor = &operand.source->tensor;
  return operand.is_last_use ? tensor_move(tensor) : tensor_share(tensor);
}

static Status run_if(const Step *step, const Call *call) {
  const Node *node = step->node;
  const int64_t wanted = call->inputs[0].i64[0];
  const int32_t taken =
      wanted >= 0 && wanted < node->body_count ? (int32_t)wanted : node->body_count - 1;
  const int32_t first = first_capture(node, taken), end = first_capture(node, taken + 1);
  // The other branches' references would stop this one from working in place.
  tensors_release(call->inputs, first);
  tensors_release(call->inputs + end, call->input_count - end);
  return run_plan(step->bodies[taken], call->inputs + first, call->outputs);
}

// Lays out the arguments of a loop's body: the carried values, moved or shared, then its captures.
static void pass_to_body(const Step *step, const Call *call, int32_t body, bool moves,
                         Tensor *arguments) {
  for (int32_t i = 0; i < call->output_count; i++) {
    *arguments++ = moves ? tensor_move(&call->outputs[i]) : tensor_share(&call->outputs[i]);
  }
  const int32_t end = first_capture(step->node, body + 1);
  for (int32_t i = first_capture(step->node, body); i < end; i++) {
    *arguments++ = tensor_share(&call->inputs[i]);
  }
}

static Status run_loop(const Step *step, const Call *call) {
  Tensor *arguments;
  TRY_ALLOC(arguments = ARENA_NEW(call->scratch, Tensor, call->input_count));
  for (int32_t i = 0; i < call->output_count; i++) call->outputs[i] = tensor_move(&call->inputs[i]);
  for (;;) {
    Tensor condition;
    TRY(host_check_interrupt(WORK_PER_STEP));
    pass_to_body(step, call, 0, false, arguments);
    TRY(run_plan(step->bodies[0], arguments, &condition));
    Status status = require_rank(&condition, 0, "The condition");
    const bool goes_on = status == OK && condition.u8[0] != 0;
    tensor_release(&condition);
    if (!goes_on) return status;
    pass_to_body(step, call, 1, true, arguments);
    TRY(run_plan(step->bodies[1], arguments, call->outputs));
  }
}

static Status run_deferred(const Call *call) {
  Plan *plan;
  TRY(plan_compile(*(const Body *)call->params, call->inputs, call->input_count, call->output_count,
                   &plan));
  Status status = run_plan(plan, call->inputs, call->outputs);
  plan_free(plan);
  return status;
}

// Later steps skip shape inference by trusting the graph's shapes, so these must be checked.
static Status check_outputs(const Node *node, const Call *call) {
  for (int32_t i = 0; i < call->output_count; i++) {
    const Tensor *made = &call->outputs[i], *promised = &node->outputs[i];
    if (made->dtype != promised->dtype) {
      return fail(ERROR_DTYPE, "Its result is %s, where %s was expected.", dtype_name(made->dtype),
                  dtype_name(promised->dtype));
    }
    if (made->dtype != DTYPE_LIST && !shape_compatible(&made->shape, &promised->shape)) {
      return fail(ERROR_SHAPE, "Its result has shape %s, where %s was expected.",
                  shape_text(&made->shape).text, shape_text(&promised->shape).text);
    }
  }
  return OK;
}

static Status compute(const Step *step, const Call *call) {
  const Op *op = step->node->op;
  if (op == &OP_IF) {
    TRY(require_rank(&call->inputs[0], 0, "The condition"));
    return run_if(step, call);
  }
  if (op == &OP_LOOP) return run_loop(step, call);
  if (op == &OP_DEFERRED) return run_deferred(call);
  if (step->infers) TRY(op->infer(call));
  return op_execute(op, call);
}

static Status run_step(Plan *plan, const Step *step) {
  const Node *node = step->node;
  const Call call = {.params = node->params,
                     .inputs = plan->call_tensors,
                     .input_count = node->input_count,
                     .outputs = plan->call_tensors + node->input_count,
                     .output_count = node->output_count,
                     .scratch = &plan->scratch};
  for (int32_t i = 0; i < call.input_count; i++) call.inputs[i] = take(step->inputs[i]);
  for (int32_t i = 0; i < call.output_count; i++) call.outputs[i] = node->outputs[i];

  const bool is_timed = profile_current() != NULL;
  const double start = is_timed ? profile_time() : 0;
  Status status = compute(step, &call);
  if (status == OK && is_timed) status = profile_add_step(node, &call, start);
  if (status == OK && (step->infers || node->op->allocates)) status = check_outputs(node, &call);
  tensors_release(call.inputs, call.input_count);
  arena_reset(&plan->scratch);

  int64_t work = WORK_PER_STEP;
  for (int32_t i = 0; i < call.output_count; i++) {
    Register *output = &step->outputs[i];
    if (status != OK || output->lifetime == LIFETIME_UNUSED) {
      tensor_release(&call.outputs[i]);
      continue;
    }
    output->tensor = call.outputs[i];
    if (output->lifetime == LIFETIME_FOLDED) output->tensor.buffer->lasting = true;
    work += (int64_t)(output->tensor.buffer->capacity / sizeof(float));
  }
  return status != OK ? status_in_node(status, node) : host_check_interrupt(work);
}

// Plans for other shapes of input fold the same weights, and need only one copy between them.
static Status share_folded(const Step *step) {
  for (int32_t i = 0; i < step->node->output_count && step->node->op != &OP_READ; i++) {
    if (step->outputs[i].lifetime == LIFETIME_FOLDED) TRY(tensor_intern(&step->outputs[i].tensor));
  }
  return OK;
}

static Status set_up(Plan *plan) {
  if (plan_is_current(plan)) return OK;
  plan->is_set_up = false;
  plan_clear(plan, LIFETIME_FOLDED);
  for (int64_t i = 0; i < plan->watches.count; i++) {
    plan->watches.items[i].version = variable_version(plan->watches.items[i].variable);
  }
  for (int64_t i = 0; i < plan->setup.count; i++) {
    TRY(run_step(plan, &plan->setup.items[i]));
    TRY(share_folded(&plan->setup.items[i]));
  }
  plan->is_set_up = true;
  return OK;
}

static Status run_plan(Plan *plan, Tensor *arguments, Tensor *results) {
  const Graph *graph = plan->graph;
  Status status = set_up(plan);
  for (int64_t i = 0; i < graph->parameters.count; i++) {
    Register *parameter = plan->parameters[i];
    if (parameter->lifetime == LIFETIME_UNUSED) tensor_release(&arguments[i]);
    parameter->tensor = tensor_move(&arguments[i]);
  }
  for (int64_t i = 0; i < plan->steps.count && status == OK; i++) {
    status = run_step(plan, &plan->steps.items[i]);
  }
  for (int64_t i = 0; i < graph->results.count && status == OK; i++) {
    results[i] = take(plan->results[i]);
  }
  if (status != OK) plan_clear(plan, LIFETIME_BRIEF);
  return status;
}

Status plan_run(Plan *plan, Tensor *arguments, Tensor *results) {
  const SubnormalMode before = subnormals_flush();
  Status status = run_plan(plan, arguments, results);
  subnormals_set_mode(before);
  return status;
}
