// The nodes that only the graph builder makes: slots, users' functions and inner models. Each is
// run and differentiated here without R, and with each allocation failing in turn.
#include "lowering/built_nodes.h"
#include "base/memory.h"
#include "checks.h"
#include "runtime/model.h"
#include "tensorflow/translators.h"
#include "training/model_gradients.h"

static Status scalar(float number, Tensor *tensor) {
  return tensor_from(DTYPE_FLOAT32, &SCALAR_SHAPE, &number, tensor);
}

// Models -----------------------------------------------------------------------------------------

// A node of TensorFlow's op. The callers below give some of them another translator.
static Status add_node(Model *model, const char *name, const char *op, const Value *inputs,
                       int32_t input_count, Value *output) {
  Node *node;
  TRY(graph_add_named_node(model->source.main, name, op, input_count, &node));
  for (int32_t i = 0; i < input_count; i++) node->inputs[i] = inputs[i];
  node->translator = tensorflow_translator(op);
  *output = (Value){node, 0};
  return OK;
}

static Status add_slot(Model *model, const char *slot, Value *handle) {
  TRY(add_node(model, slot, "VarHandleOp", NULL, 0, handle));
  return node_set_slot(handle->node, slot);
}

// Binds the slot to a new variable, which the model then owns.
static Status bind_slot(Model *model, const char *slot, float number) {
  Variable *variable;
  Tensor value = {0};
  TRY(variable_create(slot, DTYPE_FLOAT32, &SCALAR_SHAPE, &variable));
  Status status = scalar(number, &value);
  if (status == OK) status = variable_assign(variable, &value);
  if (status == OK) status = source_bind(&model->source, slot, variable);
  tensor_release(&value);
  variable_release(variable);
  model_forget_plans(model);
  return status;
}

static Status cube(const UserFunction *function, const Call *call) {
  (void)function;
  const float x = call->inputs[0].f32[0];
  return scalar(x * x * x, &call->outputs[0]);
}

static Status cube_gradient(const UserFunction *function, const Call *call) {
  (void)function;
  const float x = call->inputs[0].f32[0];
  return scalar(3 * x * x * call->inputs[1].f32[0], &call->outputs[0]);
}

static const UserFunction CUBE = {.name = "Cube",
                                  .input_count = 1,
                                  .output_count = 1,
                                  .outputs = &(const UserOutput){.like = 0},
                                  .forward = cube,
                                  .backward = cube_gradient};

// A model with one input and one output.
typedef struct {
  Model *model;
  Value x, y;
} Function;

static Request request_of(const Function *f) {
  return (Request){.feeds = &f->x, .feed_count = 1, .fetches = &f->y, .fetch_count = 1};
}

// y = w * x^3, with its slot not yet bound.
static Status build_inner(Function *f) {
  Value cubed, handle, weight;
  TRY(model_create(&f->model));
  TRY(add_node(f->model, "x", "Placeholder", NULL, 0, &f->x));
  TRY(add_node(f->model, "cubed", "Cube", &f->x, 1, &cubed));
  node_set_user_function(cubed.node, &CUBE);
  TRY(add_slot(f->model, "w", &handle));
  TRY(add_node(f->model, "weight", "ReadVariableOp", &handle, 1, &weight));
  return add_node(f->model, "y", "Mul", (Value[]){weight, cubed}, 2, &f->y);
}

// y = inner(x), with the outer slot `v` in the place of the inner `w`.
static Status build_outer(const InnerModel *inner, Function *f) {
  Value handle;
  TRY(model_create(&f->model));
  TRY(add_node(f->model, "x", "Placeholder", NULL, 0, &f->x));
  TRY(add_slot(f->model, "v", &handle));
  TRY(add_node(f->model, "y", "StatefulPartitionedCall", (Value[]){f->x, handle}, 2, &f->y));
  return node_set_inner_model(f->y.node, inner);
}

// Runs -------------------------------------------------------------------------------------------

static Status expect_value(const Function *f, float x, float y) {
  const Request request = request_of(f);
  Tensor input = {0}, output = {0};
  TRY(scalar(x, &input));
  Status status = model_run(f->model, &request, &input, &output);
  if (status == OK) CHECK(output.f32[0] == y);
  tensor_release(&input);
  tensor_release(&output);
  return status;
}

static Status expect_gradients(const Function *f, float x, float by_x, float by_v) {
  const GradientRequest wanted = {.source = &f->model->source,
                                  .request = request_of(f),
                                  .unit = NOT_FOUND,
                                  .feeds = (const int32_t[]){0},
                                  .feed_count = 1,
                                  .variables =
                                      &source_find_binding(&f->model->source, "v")->variable,
                                  .variable_count = 1};
  Tensor input = {0}, gradients[2] = {0};
  TRY(scalar(x, &input));
  Status status = model_gradients(&wanted, &input, gradients);
  if (status == OK) CHECK(gradients[0].f32[0] == by_x && gradients[1].f32[0] == by_v);
  tensor_release(&input);
  tensors_release(gradients, 2);
  return status;
}

// Tests ------------------------------------------------------------------------------------------

typedef struct {
  Function inner, outer;
  Binding binding;
  InnerModel applied;
} Nest;

static Status run_nest(Nest *nest) {
  TRY(build_inner(&nest->inner));
  TRY(bind_slot(nest->inner.model, "w", 5));
  TRY(expect_value(&nest->inner, 2, 40));

  const Source *source = &nest->inner.model->source;
  nest->binding = *source_find_binding(source, "w");
  nest->applied = (InnerModel){source, request_of(&nest->inner), &nest->binding, 1};
  TRY(build_outer(&nest->applied, &nest->outer));
  TRY(bind_slot(nest->outer.model, "v", 7));
  TRY(expect_value(&nest->outer, 2, 56));
  TRY(expect_gradients(&nest->outer, 2, 84, 8));

  // Rebinding the outer slot reaches the inner graph, and leaves the inner model as it was.
  TRY(bind_slot(nest->outer.model, "v", -1));
  TRY(expect_value(&nest->outer, 2, -8));
  return expect_value(&nest->inner, 2, 40);
}

static void check_no_leak(void) {
  buffers_free_spares();
  CHECK(memory_live_blocks() == 0);
}

// The last attempt is the one in which nothing fails.
static void test_nest_while_allocations_fail(void) {
  int64_t allowed = 0;
  for (bool has_failed = true; has_failed; allowed++) {
    Nest nest = {0};
    memory_fail_after(allowed);
    Status status = run_nest(&nest);
    has_failed = memory_fail_after(-1) < 0;
    if (has_failed && status != OK) {
      CHECK(fails_with(ERROR_LIMIT, status));
    } else {
      CHECK_OK(status);
    }
    model_free(nest.outer.model);
    model_free(nest.inner.model);
    check_no_leak();
  }
  CHECK(allowed > 1);
}

static void test_refusals(void) {
  Function inner = {0}, outer = {0};
  if (!CHECK_OK(build_inner(&inner))) return;
  CHECK(fails_with(ERROR_UNAVAILABLE, expect_value(&inner, 2, 0)));
  const InnerModel without_variables = {.source = &inner.model->source,
                                        .request = request_of(&inner)};
  CHECK(fails_with(ERROR_ARGUMENT, build_outer(&without_variables, &outer)));
  model_free(outer.model);
  model_free(inner.model);
  check_no_leak();
}

int main(void) {
  test_nest_while_allocations_fail();
  test_refusals();
  return failed_checks > 0;
}
