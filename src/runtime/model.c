#include "runtime/model.h"

#include "base/memory.h"
#include "runtime/program.h"

struct CachedProgram {
  Arena arena;
  Request request;
  Tensor *inputs; // Descriptions, or the values of switches.
  Program *program;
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

static void cached_free(CachedProgram *cached) {
  if (cached == NULL) return;
  program_free(cached->program);
  if (cached->inputs != NULL) tensors_release(cached->inputs, cached->request.feed_count);
  arena_free(&cached->arena);
  memory_free(cached);
}

void model_forget_programs(Model *model) {
  for (int32_t i = 0; i < CACHED_PROGRAMS; i++) {
    cached_free(model->cache[i]);
    model->cache[i] = NULL;
  }
}

void model_free(Model *model) {
  if (model == NULL) return;
  model_forget_programs(model);
  source_free(&model->source);
  memory_free(model);
}

// An input such as `is_training` chooses branches, so a program is built for each of its values.
static bool is_switch(const Tensor *input) {
  return input->dtype == DTYPE_BOOL && input->shape.rank == 0;
}

static bool serves(const CachedProgram *cached, const Request *request, const Tensor *inputs) {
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

// A program is out of the cache while it runs. So a run that a user's function starts meanwhile
// can neither enter it nor evict it.
static CachedProgram *check_out(Model *model, const Request *request, const Tensor *inputs) {
  for (int32_t i = 0; i < CACHED_PROGRAMS; i++) {
    CachedProgram *cached = model->cache[i];
    if (cached == NULL || !serves(cached, request, inputs)) continue;
    model->cache[i] = NULL;
    return cached;
  }
  return NULL;
}

static void check_in(Model *model, CachedProgram *cached) {
  for (int32_t i = 0; i < CACHED_PROGRAMS && cached != NULL; i++) {
    CachedProgram *older = model->cache[i];
    model->cache[i] = cached;
    cached = older;
  }
  cached_free(cached);
}

// Otherwise each program could keep the weights of another moment in training.
static void drop_outdated(const Model *model) {
  for (int32_t i = 0; i < CACHED_PROGRAMS; i++) {
    if (model->cache[i] != NULL) program_drop_outdated(model->cache[i]->program);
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
                      CachedProgram *cached) {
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
  return program_create((Body){build_request, &(Job){source, own}}, cached->inputs, own->feed_count,
                        own->fetch_count, &cached->program);
}

Status model_run(Model *model, const Request *request, Tensor *inputs, Tensor *outputs) {
  CachedProgram *cached = check_out(model, request, inputs);
  if (cached == NULL) {
    TRY_ALLOC(cached = NEW(CachedProgram, 1));
    Status status = prepare(&model->source, request, inputs, cached);
    if (status != OK) {
      cached_free(cached);
      return status;
    }
  }
  if (!program_is_current(cached->program)) drop_outdated(model);
  Status status = program_run(cached->program, inputs, outputs);
  check_in(model, cached);
  return status;
}
