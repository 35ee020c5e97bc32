#include "ops/math/chain.h"

#include "base/counts.h"
#include "base/threads.h"
#include "ops/independence/axis_rules.h"
#include "ops/math/rows.h"
#include "ops/nn/packing.h"

// A block goes through the whole chain while it is in the first-level cache.
enum { USUAL_BLOCK = 1024 };

static Status infer_chain(const Call *call) {
  const Chain *chain = call->params;
  const Tensor *operand = call->inputs;
  Shape shape = SCALAR_SHAPE;
  for (const Link *link = chain->links; link < chain->links + chain->link_count; link++) {
    if (link_is_function(link)) continue;
    const Shape so_far = shape;
    Shape own = (operand++)->shape;
    if (link->kind == LINK_COLUMNS) own.dims[own.rank - 1] = link->columns.count;
    TRY(shape_broadcast(&so_far, &own, &shape));
  }
  call->outputs[0] = tensor_description(DTYPE_FLOAT32, &shape);
  return OK;
}

typedef struct {
  const float *elements;
  int64_t step;         // From one element to the next: 1 or 0.
  int64_t block_stride; // 0 if every block is the same.
  int64_t row_stride;   // For columns.
} Leaf;

typedef struct {
  const Chain *chain;
  float *result;
  int64_t count, block;
  float *slots; // A block for each place on each thread's stack.
  int64_t slots_per_thread;
  Leaf leaves[MAX_LINKS];
} ChainRun;

static Row fetch(const Link *link, const Leaf *leaf, int64_t block, int64_t count, float *slot) {
  const float *source = leaf->elements + block * leaf->block_stride;
  const int64_t width = link->columns.count;
  if (link->kind == LINK_OPERAND || count == width)
    return (Row){(const uint8_t *)source, leaf->step};
  for (int64_t at = 0; at < count; at += width, source += leaf->row_stride) {
    memcpy(slot + at, source, (size_t)width * sizeof *slot);
  }
  return (Row){(const uint8_t *)slot, 1};
}

static void run_block(const ChainRun *run, int64_t block, float *slots) {
  const int64_t at = block * run->block, count = smaller(run->block, run->count - at);
  const Link *last = run->chain->links + run->chain->link_count - 1;
  const Leaf *leaf = run->leaves;
  Row stack[MAX_LINKS] = {{0}};
  int32_t top = -1;
  for (const Link *link = run->chain->links; link <= last; link++) {
    top += link->kind == LINK_BINARY ? -1 : link->kind != LINK_UNARY;
    float *target = link == last ? run->result + at : slots + top * run->block;
    if (link->kind == LINK_UNARY) {
      unary_row(link->unary, DTYPE_FLOAT32, stack[top].bytes, (uint8_t *)target, count);
    } else if (link->kind == LINK_BINARY) {
      binary_row(link->binary, DTYPE_FLOAT32, stack[top], stack[top + 1], (uint8_t *)target, count);
    }
    stack[top] = link_is_function(link) ? (Row){(const uint8_t *)target, 1}
                                        : fetch(link, leaf++, block, count, target);
  }
}

static void run_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const ChainRun *run = context;
  for (int64_t block = begin; block < end; block++) {
    run_block(run, block, run->slots + thread * run->slots_per_thread);
  }
}

static Leaf columns_leaf(const ChainRun *run, Columns columns, const Tensor *operand) {
  const int64_t width = operand->shape.dims[operand->shape.rank - 1];
  return (Leaf){operand->f32 + columns.first, 1, run->block / columns.count * width, width};
}

static Status operand_leaf(const ChainRun *run, const Tensor *operand, Arena *scratch, Leaf *leaf) {
  const int64_t count = tensor_count(operand);
  *leaf = (Leaf){operand->f32, count > 1, count == run->count ? run->block : 0, 0};
  if (count == 1 || count >= run->block) return OK;
  float *repeated;
  TRY(scratch_floats(scratch, run->block, &repeated));
  for (int64_t at = 0; at < run->block; at += count) {
    memcpy(repeated + at, operand->f32, (size_t)count * sizeof *repeated);
  }
  leaf->elements = repeated;
  return OK;
}

static Status run_chain(const Call *call) {
  const Chain *chain = call->params;
  ChainRun run = {.chain = chain,
                  .result = call->outputs[0].f32,
                  .count = tensor_count(&call->outputs[0]),
                  .block = chain->period};
  if (run.block < USUAL_BLOCK) run.block *= USUAL_BLOCK / run.block;
  run.block = smaller(run.block, run.count);
  int64_t work = 0;
  for (int32_t i = 0, input = 0; i < chain->link_count; i++) {
    const Link *link = &chain->links[i];
    switch (link->kind) {
    case LINK_UNARY: work += unary_work(link->unary, DTYPE_FLOAT32); break;
    case LINK_BINARY: work += binary_work(link->binary, DTYPE_FLOAT32); break;
    case LINK_COLUMNS:
      run.leaves[input] = columns_leaf(&run, link->columns, &call->inputs[input]);
      break;
    case LINK_OPERAND:
      TRY(operand_leaf(&run, &call->inputs[input], call->scratch, &run.leaves[input]));
    }
    input += !link_is_function(link);
  }
  const int32_t threads = threads_count();
  run.slots_per_thread = call->input_count * run.block;
  TRY(scratch_floats(call->scratch, threads * run.slots_per_thread, &run.slots));
  return parallel_for_threads(threads, parts_of(run.count, run.block), run.block * work / 2,
                              run_blocks, &run);
}

// Some links take columns of the last axis.
static int32_t keeps_chained_axes(const Call *call, int32_t input, int32_t axis) {
  return axis < call->inputs[input].shape.rank - 1 ? broadcast_axis(call, input, axis) : NO_AXIS;
}

const Op OP_CHAIN = {.name = "chain",
                     .infer = infer_chain,
                     .run = run_chain,
                     .in_place = UINT32_MAX,
                     .keeps_axis = keeps_chained_axes};
