#include "bridge/requests.h"

#include "bridge/values.h"

Status survey_from_r(Scope *scope, const SEXP args[], Survey *survey) {
  Model *model;
  TRY(model_from_r(args[0], &model));
  survey->source = &model->source;
  SEXP feeds = list_element(args[1], "tensor");
  TRY(request_from_r(scope, model, feeds, args[2], R_NilValue, &survey->request));
  return port_descriptions(scope, args[1], &survey->inputs);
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
