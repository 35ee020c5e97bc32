#include "runtime/model.h"

#include "base/memory.h"
#include "runtime/compile.h"

struct CachedPlan {
  Arena arena;
  Request request;
  Tensor *inputs; // Descriptions, or the values of switches.
  Plan *plan;
};

Status model_create(Model **model) {
  TRY_ALLOC(*model = NEW(Model, 1));
  Source *source = &(*model)->source;
  Status status = module_add_graph(&source->module, NULL, &source->main);
  if (status != OK) {
    model_free(*model);
    *model = NULL;
  }
  return status;
}

static void cached_free(CachedPlan *cached) {
  if (cached == NULL) return;
  plan_free(cached->plan);
  if (cached->inputs != NULL) tensors_release(cached->inputs, cached->request.feed_count);
  arena_free(&cached->arena);
  memory_free(cached);
}

void model_forget_plans(Model *model) {
  for (int32_t i = 0; i < CACHED_PLANS; i++) {
    cached_free(model->cache[i]);
    model->cache[i] = NULL;
  }
}

void model_free(Model *model) {
  if (model == NULL) return;
  model_forget_plans(model);
  source_free(&model->source);
  memory_free(model);
}

// An input such as `is_training` chooses branches, so a plan is built for each of its values.
static bool is_switch(const Tensor *input) {
  return input->dtype == DTYPE_BOOL && input->shape.rank == 0;
}

static bool serves(const CachedPlan *cached, const Request *request, const Tensor *inputs) {
  const Request *own = &cached->request;
  bool same = own->feed_count == request->feed_count && own->fetch_count == request->fetch_count &&
              own->target_count == request->target_count && mode_equal(&own->mode, &request->mode);
  for (int32_t i = 0; same && i < own->feed_count; i++) {
    same = value_equal(own->feeds[i], request->feeds[i]) &&
           cached->inputs[i].dtype == inputs[i].dtype &&
           shape_equal(&cached->inputs[i].shape, &inputs[i].shape) &&
           (!is_switch(&inputs[i]) || tensor_identical(&cached->inputs[i], &inputs[i]));
  }
  for (int32_t i = 0; same && i < own->fetch_count; i++) {
    same = value_equal(own->fetches[i], request->fetches[i]);
  }
  for (int32_t i = 0; same && i < own->target_count; i++) {
    same = own->targets[i] == request->targets[i];
  }
  return same;
}

// A plan is out of the cache while it runs. So a run that a user's function starts meanwhile
// can neither enter it nor evict it.
static CachedPlan *check_out(Model *model, const Request *request, const Tensor *inputs) {
  for (int32_t i = 0; i < CACHED_PLANS; i++) {
    CachedPlan *cached = model->cache[i];
    if (cached == NULL || !serves(cached, request, inputs)) continue;
    model->cache[i] = NULL;
    return cached;
  }
  return NULL;
}

static void check_in(Model *model, CachedPlan *cached) {
  for (int32_t i = 0; i < CACHED_PLANS && cached != NULL; i++) {
    CachedPlan *older = model->cache[i];
    model->cache[i] = cached;
    cached = older;
  }
  cached_free(cached);
}

// Otherwise each cached plan could hold on to weights from a different point in training.
static void drop_outdated(const Model *model) {
  for (int32_t i = 0; i < CACHED_PLANS; i++) {
    if (model->cache[i] != NULL) plan_drop_outdated(model->cache[i]->plan);
  }
}

typedef struct {
  const Source *source;
  const Request *request;
} Job;

static void build_request(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Job *job = context;
  lower_request(b, &(Lowering){.source = job->source}, job->request, arguments, results);
}

static Status prepare(const Source *source, const Request *request, const Tensor *inputs,
                      CachedPlan *cached) {
  Arena *arena = &cached->arena;
  Request *own = &cached->request;
  *own = *request;
  TRY_ALLOC(own->feeds = ARENA_COPY(arena, request->feeds, request->feed_count));
  TRY_ALLOC(own->fetches = ARENA_COPY(arena, request->fetches, request->fetch_count));
  TRY_ALLOC(own->targets = ARENA_COPY(arena, request->targets, request->target_count));
  TRY_ALLOC(cached->inputs = ARENA_NEW(arena, Tensor, request->feed_count));
  for (int32_t i = 0; i < own->feed_count; i++) {
    cached->inputs[i] = tensor_describe(&inputs[i]);
    if (is_switch(&inputs[i]))
      TRY(tensor_from(DTYPE_BOOL, &SCALAR_SHAPE, inputs[i].u8, &cached->inputs[i]));
  }
  return plan_compile((Body){build_request, &(Job){source, own}}, cached->inputs, own->feed_count,
                      own->fetch_count, &cached->plan);
}

Status model_run(Model *model, const Request *request, Tensor *inputs, Tensor *outputs) {
  CachedPlan *cached = check_out(model, request, inputs);
  if (cached == NULL) {
    TRY_ALLOC(cached = NEW(CachedPlan, 1));
    Status status = prepare(&model->source, request, inputs, cached);
    if (status != OK) {
      cached_free(cached);
      return status;
    }
  }
  if (!plan_is_current(cached->plan)) drop_outdated(model);
  Status status = plan_run(cached->plan, inputs, outputs);
  check_in(model, cached);
  return status;
}
