#include "ops/fused.h"

#include "base/threads.h"
#include "kernels/gemm.h"
#include "ops/math/rows.h"
#include "ops/network/packing.h"

static Status infer_like_first(const Call *call) {
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return OK;
}

typedef struct {
  const float *x;
  float *result;
  int64_t length;
  float epsilon;
  Epilogue epilogue;
} Normalization;

static void normalize_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Normalization *n = context;
  for (int64_t at = begin * n->length; at < end * n->length; at += n->length) {
    const Epilogue epilogue = epilogue_at(&n->epilogue, 0, at);
    kernels()->normalize(n->x + at, n->epsilon, &epilogue, n->result + at, n->length);
  }
}

static Status run_normalize(const Call *call) {
  const Tensor *x = &call->inputs[0];
  const Normalization n = {x->f32, call->outputs[0].f32, x->shape.dims[x->shape.rank - 1],
                           call->inputs[1].f32[0], finish_epilogue(call->params, call)};
  return parallel_for(tensor_count(x) / n.length, 2 * n.length, normalize_rows, &n);
}

const Op OP_NORMALIZE = {
    .name = "normalize", .infer = infer_like_first, .run = run_normalize, .in_place = INPUT_BIT(0)};

// A block goes through the whole chain while it is in the first-level cache.
enum { USUAL_BLOCK = 1024 };

typedef struct {
  const Chain *chain;
  const Tensor *x, *result;
  int64_t count, block;
  Row operands[MAX_LINKS];
  bool advances[MAX_LINKS]; // The operand has x's shape.
} ChainRun;

static void run_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const ChainRun *run = context;
  _Alignas(BUFFER_ALIGNMENT) float so_far[LONGEST_PERIOD];
  for (int64_t at = begin * run->block; at < end * run->block; at += run->block) {
    const int64_t count = run->count - at < run->block ? run->count - at : run->block;
    Row value = {(const uint8_t *)(run->x->f32 + at), 1};
    for (int32_t i = 0; i < run->chain->link_count; i++) {
      const Link *link = &run->chain->links[i];
      uint8_t *target =
          (uint8_t *)(i + 1 < run->chain->link_count ? so_far : run->result->f32 + at);
      Row operand = run->operands[i];
      if (run->advances[i]) operand.bytes += (size_t)at * sizeof(float);
      if (!link->is_binary) {
        unary_row(link->unary, DTYPE_FLOAT32, value.bytes, target, count);
      } else if (link->operand_comes_first) {
        binary_row(link->binary, DTYPE_FLOAT32, operand, value, target, count);
      } else {
        binary_row(link->binary, DTYPE_FLOAT32, value, operand, target, count);
      }
      value.bytes = target;
    }
  }
}

static Status add_operand(ChainRun *run, int32_t link, const Tensor *operand, Arena *scratch) {
  const int64_t count = tensor_count(operand);
  run->operands[link] = (Row){operand->bytes, count > 1};
  run->advances[link] = count == run->count;
  if (count == 1 || count == run->count || count == run->block) return OK;
  float *repeated;
  TRY(scratch_floats(scratch, run->block, &repeated));
  for (int64_t at = 0; at < run->block; at += count) {
    memcpy(repeated + at, operand->f32, (size_t)count * sizeof *repeated);
  }
  run->operands[link].bytes = (const uint8_t *)repeated;
  return OK;
}

static Status run_chain(const Call *call) {
  const Chain *chain = call->params;
  ChainRun run = {.chain = chain, .x = &call->inputs[0], .result = &call->outputs[0]};
  run.count = tensor_count(run.x);
  run.block =
      chain->period < USUAL_BLOCK ? USUAL_BLOCK / chain->period * chain->period : chain->period;
  if (run.count < run.block) run.block = run.count;
  int64_t work = 0;
  for (int32_t i = 0, input = 1; i < chain->link_count; i++) {
    const Link *link = &chain->links[i];
    if (link->is_binary) TRY(add_operand(&run, i, &call->inputs[input++], call->scratch));
    work += link->is_binary ? binary_work(link->binary, DTYPE_FLOAT32)
                            : unary_work(link->unary, DTYPE_FLOAT32);
  }
  return parallel_for((run.count + run.block - 1) / run.block, run.block * work / 2, run_blocks,
                      &run);
}

const Op OP_CHAIN = {
    .name = "chain", .infer = infer_like_first, .run = run_chain, .in_place = UINT32_MAX};
