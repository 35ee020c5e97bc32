#include "bridge/model/requests.h"

#include "bridge/fields.h"
#include "lowering/shape_inference.h"

Status inference_from_r(Scope *scope, SEXP native, SEXP ports, SEXP fetches, Inference *inference) {
  Arena *arena = scope_arena(scope);
  Model *model;
  Ports fed;
  TRY(model_from_r(native, &model));
  TRY(ports_from_r(arena, ports, &fed));
  inference->source = &model->source;
  TRY(request_from_r(arena, model, fed.tensor, fetches, R_NilValue, &inference->request));
  TRY(scope_tensors(scope, inference->request.feed_count, &inference->inputs));
  for (int32_t i = 0; i < inference->request.feed_count; i++) {
    inference->inputs[i] = fed.descriptions[i];
  }
  return OK;
}

Status inference_shapes(Scope *scope, const Inference *inference, Observer *observer,
                        Tensor **outputs) {
  TRY(scope_tensors(scope, inference->request.fetch_count, outputs));
  return infer_shapes(inference->source, &inference->request, inference->inputs, observer,
                      *outputs);
}

Status inference_graph(Scope *scope, const Inference *inference, Observer *observer,
                       Graph **graph) {
  Module *module;
  TRY(scope_module(scope, &module));
  return infer_graph(inference->source, &inference->request, inference->inputs, observer, module,
                     graph);
}

Status subgraph_from_r(Arena *arena, SEXP spec, const Source **source, Request *request) {
  if (spec == R_NilValue) return OK;
  SEXP native, feeds, fetches;
  Model *model;
  TRY(PICK_FIELDS(spec, "subgraph", FIELD(native), FIELD(feeds), FIELD(fetches)));
  TRY(model_from_r(native, &model));
  *source = &model->source;
  return request_from_r(arena, model, feeds, fetches, R_NilValue, request);
}
