#include "ops/nn/cell.h"

#include "base/counts.h"
#include "kernels/gemm.h"
#include "ops/math/rows.h"

// A block's matrices, at one of the steps that were computed ahead.
typedef struct {
  CellBlock *block;
  float *stages[CELL_STAGE_COUNT];
  int64_t capacities[CELL_STAGE_COUNT], first_rows[CELL_STAGE_COUNT];
} Frame;

static inline FloatRows locate(const Frame *frame, const CellView *view) {
  const CellStage stage = view->stage;
  float *matrix = stage == CELL_SHARED
                      ? frame->block->run->inputs[view->matrix].f32
                      : frame->stages[stage] + view->matrix * frame->capacities[stage];
  return (FloatRows){matrix + frame->first_rows[stage] * view->stride + view->column, view->stride};
}

static FloatRows locate_item(const CellBlock *block, const CellSequence *sequence,
                             const Tensor *tensors, int64_t step) {
  const ItemOrder *order = &sequence->order;
  const int64_t width = sequence->view.width;
  const int64_t item = order->direction < 0 ? order->length - 1 - step : order->direction * step;
  const int64_t item_stride = order->item_axis == 0 ? block->run->cell->rows * width : width;
  const int64_t row_stride = order->item_axis == 0 ? width : order->length * width;
  float *first = tensors[sequence->tensor].f32 + item * item_stride;
  return (FloatRows){first + block->first_row * row_stride, row_stride};
}

static FloatRows locate_kept_state(const CellBlock *block, int64_t state) {
  const int64_t width = block->run->cell->states.items[state].now.width;
  return (FloatRows){block->run->outputs[state].f32 + block->first_row * width, width};
}

static void copy_rows(FloatRows target, FloatRows source, int64_t rows, int64_t width) {
  const int64_t together = target.stride == width && source.stride == width ? rows : 1;
  for (int64_t row = 0; row < rows; row += together) {
    memcpy(target.first + row * target.stride, source.first + row * source.stride,
           (size_t)(together * width) * sizeof(float));
  }
}

// `target` may be the very row that is copied.
static void broadcast_row(const Frame *frame, const CellView *view, int64_t row, float *target,
                          int64_t width) {
  const float *source = locate(frame, view).first + row * view->stride;
  if (view->width == width) {
    memmove(target, source, (size_t)width * sizeof(float));
  } else {
    for (int64_t i = 0; i < width; i++) target[i] = *source;
  }
}

static void run_copy(const Frame *frame, const CellInstruction *instruction, int64_t rows) {
  const FloatRows result = locate(frame, &instruction->result);
  for (int64_t row = 0; row < rows; row++) {
    const CellView *source = instruction->operands;
    if (instruction->action == CELL_SELECT) {
      source += locate(frame, source).first[row * source->stride] != 0 ? 1 : 2;
    }
    broadcast_row(frame, source, row, result.first + row * result.stride,
                  instruction->result.width);
  }
}

static bool is_one_number(const CellView *view) {
  return view->stride == 0 && view->width == 1;
}

// Whether a kernel can go straight on from each of the view's rows to the next.
static bool runs_on(const CellView *view, int64_t width) {
  return (view->stride == width && view->width == width) || is_one_number(view);
}

static void run_unary(const Frame *frame, const CellInstruction *instruction, int64_t rows) {
  const FloatRows x = locate(frame, instruction->operands);
  const FloatRows result = locate(frame, &instruction->result);
  const int64_t width = instruction->result.width, together = x.stride == width ? rows : 1;
  for (int64_t row = 0; row < rows; row += together) {
    unary_row(instruction->unary, DTYPE_FLOAT32, (const uint8_t *)(x.first + row * x.stride),
              (uint8_t *)(result.first + row * width), together * width);
  }
}

static void run_binary(const Frame *frame, const CellInstruction *instruction, int64_t rows) {
  const CellView *left = &instruction->operands[0], *right = &instruction->operands[1];
  const FloatRows x = locate(frame, left), y = locate(frame, right);
  float *result = locate(frame, &instruction->result).first;
  const int64_t width = instruction->result.width;
  const int64_t x_step = left->width == width && !is_one_number(left);
  const int64_t y_step = right->width == width && !is_one_number(right);
  const int64_t together = runs_on(left, width) && runs_on(right, width) ? rows : 1;
  for (int64_t row = 0; row < rows; row += together) {
    binary_row(instruction->binary, DTYPE_FLOAT32,
               (Row){(const uint8_t *)(x.first + row * x.stride), x_step},
               (Row){(const uint8_t *)(y.first + row * y.stride), y_step},
               (uint8_t *)(result + row * width), together * width);
  }
}

static const float *locate_if_present(const Frame *frame, const CellView *view) {
  return view->width > 0 ? locate(frame, view).first : NULL;
}

static void run_matmul(const Frame *frame, const CellInstruction *instruction, int64_t rows) {
  CellBlock *block = frame->block;
  const CellView *x = instruction->operands, *result = &instruction->result;
  const Gemm gemm = {.left = locate(frame, x).first,
                     .rows = rows,
                     .row_stride = x->stride,
                     .depth = x->width,
                     .step = 1,
                     .panels = block->run->panels[instruction->weights],
                     .columns = result->width,
                     .result = locate(frame, result).first,
                     .result_stride = result->stride,
                     .epilogue = {.bias = locate_if_present(frame, &instruction->operands[1]),
                                  .residual = locate_if_present(frame, &instruction->operands[2])}};
  if (!block->shares_matmuls) {
    gemm_serial(&gemm);
  } else if (block->status == OK) {
    block->status = gemm_parallel(&gemm);
  }
}

static void run_stage(const Frame *frame, CellStage stage, int64_t rows) {
  const Cell *cell = frame->block->run->cell;
  for (int64_t i = 0; i < cell->code[stage].count; i++) {
    const CellInstruction *instruction = &cell->code[stage].items[i];
    switch (instruction->action) {
    case CELL_COPY:
    case CELL_SELECT: run_copy(frame, instruction, rows); break;
    case CELL_UNARY: run_unary(frame, instruction, rows); break;
    case CELL_BINARY: run_binary(frame, instruction, rows); break;
    case CELL_MATMUL: run_matmul(frame, instruction, rows); break;
    }
  }
}

static void compute_ahead(Frame *frame, int64_t begin, int64_t end) {
  const CellBlock *block = frame->block;
  const Cell *cell = block->run->cell;
  for (int64_t step = begin; step < end; step++) {
    frame->first_rows[CELL_AHEAD] = (step - begin) * block->rows;
    for (int64_t i = 0; i < cell->reads.count; i++) {
      const CellSequence *read = &cell->reads.items[i];
      copy_rows(locate(frame, &read->view), locate_item(block, read, block->run->inputs, step),
                block->rows, read->view.width);
    }
  }
  frame->first_rows[CELL_AHEAD] = 0;
  run_stage(frame, CELL_AHEAD, (end - begin) * block->rows);
}

static void take_step(const Frame *frame, int64_t step) {
  const CellBlock *block = frame->block;
  const Cell *cell = block->run->cell;
  run_stage(frame, CELL_STEP, block->rows);
  for (int64_t i = 0; i < cell->writes.count; i++) {
    const CellSequence *write = &cell->writes.items[i];
    copy_rows(locate_item(block, write, block->run->outputs, step), locate(frame, &write->view),
              block->rows, write->view.width);
  }
  for (int64_t i = 0; i < cell->states.count; i++) {
    const CellState *state = &cell->states.items[i];
    copy_rows(locate(frame, &state->now), locate(frame, &state->next), block->rows,
              state->now.width);
  }
}

int64_t cell_floats_per_row(const CellRun *run) {
  return run->cell->widths[CELL_STEP] + run->steps_ahead * run->cell->widths[CELL_AHEAD];
}

void cell_take_steps(CellBlock *block, int64_t begin, int64_t end) {
  const Cell *cell = block->run->cell;
  const int64_t rows = block->rows, steps_ahead = block->run->steps_ahead;
  Frame frame = {.block = block,
                 .stages = {[CELL_STEP] = block->memory,
                            [CELL_AHEAD] = block->memory + rows * cell->widths[CELL_STEP]},
                 .capacities = {[CELL_STEP] = rows, [CELL_AHEAD] = rows * steps_ahead}};
  for (int64_t i = 0; i < cell->states.count; i++) {
    const CellView *now = &cell->states.items[i].now;
    copy_rows(locate(&frame, now), locate_kept_state(block, i), rows, now->width);
  }
  for (int64_t first = begin; first < end && block->status == OK; first += steps_ahead) {
    const int64_t stop = smaller(first + steps_ahead, end);
    compute_ahead(&frame, first, stop);
    for (int64_t step = first; step < stop; step++, frame.first_rows[CELL_AHEAD] += rows) {
      take_step(&frame, step);
    }
  }
  for (int64_t i = 0; i < cell->states.count; i++) {
    const CellView *now = &cell->states.items[i].now;
    copy_rows(locate_kept_state(block, i), locate(&frame, now), rows, now->width);
  }
}
