#include "ops/math/fused.h"

#include "base/counts.h"
#include "base/threads.h"
#include "ops/independence/axis_rules.h"
#include "ops/math/rows.h"
#include "ops/nn/packing.h"

// A block goes through the whole expression while it is in the first-level cache.
enum { USUAL_BLOCK = 1024 };

static Status infer_fused(const Call *call) {
  const FusedParams *fused = call->params;
  const Tensor *operand = call->inputs;
  Shape shape = SCALAR_SHAPE;
  for (const Instruction *instruction = fused->code; instruction < fused->code + fused->length;
       instruction++) {
    if (instruction_is_function(instruction)) continue;
    const Shape so_far = shape;
    Shape own = (operand++)->shape;
    if (instruction->kind == LOAD_COLUMNS) own.dims[own.rank - 1] = instruction->columns.count;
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
  const FusedParams *fused;
  float *result;
  int64_t count, block;
  float *slots; // A block for each level of each thread's stack.
  int64_t slots_per_thread;
  Leaf leaves[MAX_INSTRUCTIONS];
} FusedRun;

static Row fetch(const Instruction *instruction, const Leaf *leaf, int64_t block, int64_t count,
                 float *slot) {
  const float *source = leaf->elements + block * leaf->block_stride;
  const int64_t width = instruction->columns.count;
  if (instruction->kind == LOAD_OPERAND || count == width)
    return (Row){(const uint8_t *)source, leaf->step};
  for (int64_t at = 0; at < count; at += width, source += leaf->row_stride) {
    memcpy(slot + at, source, (size_t)width * sizeof *slot);
  }
  return (Row){(const uint8_t *)slot, 1};
}

static void run_block(const FusedRun *run, int64_t block, float *slots) {
  const int64_t at = block * run->block, count = smaller(run->block, run->count - at);
  const Instruction *last = run->fused->code + run->fused->length - 1;
  const Leaf *leaf = run->leaves;
  Row stack[MAX_INSTRUCTIONS] = {{0}};
  int32_t top = -1;
  for (const Instruction *instruction = run->fused->code; instruction <= last; instruction++) {
    top += instruction->kind == APPLY_BINARY ? -1 : instruction->kind != APPLY_UNARY;
    float *target = instruction == last ? run->result + at : slots + top * run->block;
    if (instruction->kind == APPLY_UNARY) {
      unary_row(instruction->unary, DTYPE_FLOAT32, stack[top].bytes, (uint8_t *)target, count);
    } else if (instruction->kind == APPLY_BINARY) {
      binary_row(instruction->binary, DTYPE_FLOAT32, stack[top], stack[top + 1], (uint8_t *)target,
                 count);
    }
    stack[top] = instruction_is_function(instruction)
                     ? (Row){(const uint8_t *)target, 1}
                     : fetch(instruction, leaf++, block, count, target);
  }
}

static void run_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const FusedRun *run = context;
  for (int64_t block = begin; block < end; block++) {
    run_block(run, block, run->slots + thread * run->slots_per_thread);
  }
}

static Leaf columns_leaf(const FusedRun *run, Columns columns, const Tensor *operand) {
  const int64_t width = operand->shape.dims[operand->shape.rank - 1];
  return (Leaf){operand->f32 + columns.first, 1, run->block / columns.count * width, width};
}

static Status operand_leaf(const FusedRun *run, const Tensor *operand, Arena *scratch, Leaf *leaf) {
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

static Status run_fused(const Call *call) {
  const FusedParams *fused = call->params;
  FusedRun run = {.fused = fused,
                  .result = call->outputs[0].f32,
                  .count = tensor_count(&call->outputs[0]),
                  .block = fused->period};
  if (run.block < USUAL_BLOCK) run.block *= USUAL_BLOCK / run.block;
  run.block = smaller(run.block, run.count);
  int64_t work = 0;
  for (int32_t i = 0, input = 0; i < fused->length; i++) {
    const Instruction *instruction = &fused->code[i];
    switch (instruction->kind) {
    case APPLY_UNARY: work += unary_work(instruction->unary, DTYPE_FLOAT32); break;
    case APPLY_BINARY: work += binary_work(instruction->binary, DTYPE_FLOAT32); break;
    case LOAD_COLUMNS:
      run.leaves[input] = columns_leaf(&run, instruction->columns, &call->inputs[input]);
      break;
    case LOAD_OPERAND:
      TRY(operand_leaf(&run, &call->inputs[input], call->scratch, &run.leaves[input]));
    }
    input += !instruction_is_function(instruction);
  }
  const int32_t threads = threads_count();
  run.slots_per_thread = call->input_count * run.block;
  TRY(scratch_floats(call->scratch, threads * run.slots_per_thread, &run.slots));
  return parallel_for_threads(threads, parts_of(run.count, run.block), run.block * work / 2,
                              run_blocks, &run);
}

// Some instructions take columns of the last axis.
static int32_t keeps_fused_axes(const Call *call, int32_t input, int32_t axis) {
  return axis < call->inputs[input].shape.rank - 1 ? broadcast_axis(call, input, axis) : NO_AXIS;
}

const Op OP_FUSED_ELEMENTWISE = {.name = "fused_elementwise",
                                 .infer = infer_fused,
                                 .run = run_fused,
                                 .in_place = UINT32_MAX,
                                 .keeps_axis = keeps_fused_axes};
