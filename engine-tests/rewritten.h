// What the tests of rewrites share: a graph's results with and without them.
#ifndef THAW_ENGINE_TESTS_REWRITTEN_H
#define THAW_ENGINE_TESTS_REWRITTEN_H

#include "numbers.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "runtime/executor.h"
#include "runtime/rewrite/optimize.h"

static inline bool coin(void) {
  return random_integer(0, 1) == 1;
}

static inline Value weights(Builder *b, const Shape *shape, float scale) {
  Tensor tensor = random_tensor(shape);
  for (int64_t i = 0; i < tensor_count(&tensor); i++) tensor.f32[i] *= scale;
  const Value value = op_constant(b, &tensor);
  tensor_release(&tensor);
  return value;
}

static inline Value per_channel(Builder *b, Value x) {
  return weights(b, &SHAPE(value_size(x, -1)), 1);
}

// Runs the graph, and counts the steps of its plan that have that op. NULL counts all but reshapes.
static inline Tensor run(const Graph *graph, const Tensor *input, const Op *op, int64_t *count) {
  Plan *plan;
  Tensor argument = tensor_share(input), result = {0};
  expect_ok(plan_create(graph, &plan));
  expect_ok(plan_run(plan, &argument, &result));
  *count = 0;
  for (int64_t i = 0; i < plan->steps.count; i++) {
    const Op *own = plan->steps.items[i].node->op;
    *count += op != NULL ? own == op : own != &OP_RESHAPE && own != &OP_REGROUP;
  }
  plan_release(plan);
  return result;
}

// Gives the number of steps with that op, after the rewrites.
static inline int64_t check_network(Value (*build)(Builder *, Value), const Shape *shape,
                                    const Op *op) {
  Module module = {0};
  Builder b = {0};
  Tensor tensors[4] = {random_tensor(shape)};
  int64_t count = 0;
  expect_ok(module_add_graph(&module, NULL, &b.graph));
  const Value result = build(&b, op_parameter(&b, &tensors[0]));
  if (builder_ok(&b) && builder_check(&b, VECTOR_PUSH(&module.arena, &b.graph->results, result))) {
    tensors[1] = run(b.graph, &tensors[0], op, &count);
    expect_ok(optimize_graph(b.graph));
    tensors[2] = run(b.graph, &tensors[0], op, &count);
    expect_close(&tensors[2], &tensors[1], 1e-4, "a rewritten graph's result");
    const int32_t threads = threads_count();
    if (threads > 1) {
      threads_set_count(1);
      tensors[3] = run(b.graph, &tensors[0], op, &count);
      threads_set_count(threads);
      expect_close(&tensors[3], &tensors[2], 0, "a result does not depend on the threads");
    }
  }
  expect_ok(b.status);
  tensors_release(tensors, COUNT_OF(tensors));
  module_free(&module);
  return count;
}

#endif
