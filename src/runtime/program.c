#include "runtime/program.h"

#include "base/memory.h"
#include "ops/core/basic.h"
#include "runtime/executor.h"
#include "runtime/rewrite/optimize.h"

struct Program {
  Module module;
  Plan *plan;
};

static void build_graph(Builder *b, Body body, const Tensor *inputs, int32_t input_count,
                        int32_t result_count) {
  Value *arguments = BUILDER_NEW(b, Value, input_count);
  Value *results = BUILDER_NEW(b, Value, result_count);
  for (int32_t i = 0; i < input_count && builder_ok(b); i++) {
    arguments[i] = op_parameter(b, &inputs[i]);
    if (tensor_has_data(&inputs[i])) arguments[i] = op_constant(b, &inputs[i]);
  }
  if (builder_ok(b)) body.build(b, arguments, results, body.context);
  for (int32_t i = 0; i < result_count && builder_ok(b); i++) {
    const Value result = builder_capture(b, results[i]);
    builder_check(b, VECTOR_PUSH(&b->graph->module->arena, &b->graph->results, result));
  }
}

Status program_create(Body body, const Tensor *inputs, int32_t input_count, int32_t result_count,
                      Program **program) {
  Program *made;
  TRY_ALLOC(made = NEW(Program, 1));
  Builder b = {0};
  if (builder_check(&b, module_add_graph(&made->module, NULL, &b.graph))) {
    build_graph(&b, body, inputs, input_count, result_count);
  }
  if (builder_ok(&b)) builder_check(&b, optimize_graph(b.graph));
  if (builder_ok(&b) && builder_check(&b, plan_create(b.graph, &made->plan))) {
    *program = made;
    return OK;
  }
  program_free(made);
  return b.status;
}

void program_free(Program *program) {
  if (program == NULL) return;
  plan_release(program->plan);
  module_free(&program->module);
  memory_free(program);
}

Status program_run(Program *program, Tensor *inputs, Tensor *results) {
  return plan_run(program->plan, inputs, results);
}

bool program_is_current(const Program *program) {
  return plan_is_current(program->plan);
}

void program_drop_outdated(Program *program) {
  plan_drop_outdated(program->plan);
}
