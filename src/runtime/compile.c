#include "runtime/compile.h"

#include "base/memory.h"
#include "ops/core/basic.h"
#include "runtime/rewrite/optimize.h"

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

static void free_module(Module *module) {
  module_free(module);
  memory_free(module);
}

Status plan_compile(Body body, const Tensor *inputs, int32_t input_count, int32_t result_count,
                    Plan **plan) {
  Module *module;
  TRY_ALLOC(module = NEW(Module, 1));
  Builder b = {0};
  if (builder_check(&b, module_add_graph(module, NULL, &b.graph))) {
    build_graph(&b, body, inputs, input_count, result_count);
  }
  if (builder_ok(&b)) builder_check(&b, optimize_graph(b.graph));
  if (builder_ok(&b) && builder_check(&b, plan_create(b.graph, plan))) return OK;
  free_module(module);
  return b.status;
}

void plan_free(Plan *plan) {
  if (plan == NULL) return;
  Module *module = plan->graph->module;
  plan_release(plan);
  free_module(module);
}
