#include "lowering/shape_inference.h"

#include "ops/core/basic.h"

static void build_in(Builder *b, Lowering *lowering, const Request *request, const Tensor *inputs) {
  Value *feeds = BUILDER_NEW(b, Value, request->feed_count);
  Value *results = BUILDER_NEW(b, Value, request->fetch_count);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < request->feed_count; i++) {
    feeds[i] = op_parameter(b, &inputs[i]);
    if (tensor_has_data(&inputs[i])) feeds[i] = op_constant(b, &inputs[i]);
  }
  lower_request(b, lowering, request, feeds, results);
  b->graph->results.items = results;
  b->graph->results.count = b->graph->results.capacity = request->fetch_count;
}

Status infer_graph(const Source *source, const Request *request, const Tensor *inputs,
                   Observer *observer, Module *module, Graph **graph) {
  TRY(module_add_graph(module, NULL, graph));
  Builder builder = {.graph = *graph};
  build_in(&builder, &(Lowering){.source = source, .observer = observer}, request, inputs);
  return builder.status;
}

Status infer_shapes(const Source *source, const Request *request, const Tensor *inputs,
                    Observer *observer, Tensor *descriptions) {
  Module module = {0};
  Graph *graph;
  Status status = infer_graph(source, request, inputs, observer, &module, &graph);
  for (int32_t i = 0; i < request->fetch_count && status == OK; i++) {
    descriptions[i] = tensor_describe(value_type(graph->results.items[i]));
  }
  module_free(&module);
  return status;
}
