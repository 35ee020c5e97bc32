#include "bridge/model/requests.h"

#include "bridge/values.h"

Status inference_from_r(Scope *scope, SEXP native, SEXP ports, SEXP fetches, Inference *inference) {
  Model *model;
  TRY(model_from_r(native, &model));
  inference->source = &model->source;
  SEXP feeds = list_element(ports, "tensor");
  TRY(request_from_r(scope, model, feeds, fetches, R_NilValue, &inference->request));
  return port_descriptions(scope, ports, &inference->inputs);
}

Status lasting_request_from_r(Scope *scope, const Model *model, SEXP spec, Arena *arena,
                              Request *request) {
  TRY(request_from_r(scope, model, list_element(spec, "feeds"), list_element(spec, "fetches"),
                     R_NilValue, request));
  request->targets = NULL;
  TRY_ALLOC(request->feeds = ARENA_COPY(arena, request->feeds, request->feed_count));
  TRY_ALLOC(request->fetches = ARENA_COPY(arena, request->fetches, request->fetch_count));
  return OK;
}
