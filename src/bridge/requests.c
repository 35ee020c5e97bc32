#include "bridge/requests.h"

#include "bridge/values.h"

Status inference_from_r(Scope *scope, const SEXP args[], Inference *inference) {
  Model *model;
  TRY(model_from_r(args[0], &model));
  inference->source = &model->source;
  SEXP feeds = list_element(args[1], "tensor");
  TRY(request_from_r(scope, model, feeds, args[2], R_NilValue, &inference->request));
  return port_descriptions(scope, args[1], &inference->inputs);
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
