// A cell is the step of a recurrent loop, compiled to a list of instructions on float32 matrices.
// Each matrix has a row for each example, and no instruction mixes rows. So a thread can take a
// block of rows through all the steps, in memory of its own and with no executor in between.
#ifndef THAW_OPS_NN_CELL_H
#define THAW_OPS_NN_CELL_H

#include "base/vector.h"
#include "kernels/kernels.h"
#include "ops/math/elementwise.h"

// What a matrix depends on. A result has the last stage among its operands'.
typedef enum {
  CELL_SHARED, // Nothing: it is one row of an input, which serves all examples and steps.
  CELL_AHEAD,  // The sequences alone, so it is computed for several steps at once.
  CELL_STEP,   // The state.
  CELL_STAGE_COUNT,
} CellStage;

// Some columns of a matrix. One that has a single column broadcasts, and a zeroed one is absent.
typedef struct {
  CellStage stage;
  // The index of a shared input; or the sum of the stage's earlier matrices' widths.
  int64_t matrix;
  int64_t stride, column, width;
} CellView;

typedef enum {
  CELL_COPY,   // (x)
  CELL_UNARY,  // (x)
  CELL_BINARY, // (x, y)
  CELL_SELECT, // (flag, x, y), with one flag for each row
  CELL_MATMUL, // (x, bias, residual)
} CellAction;

typedef struct {
  CellAction action;
  CellView result, operands[3];
  UnaryKind unary;
  BinaryKind binary;
  int32_t weights; // The input that is a matmul's right operand.
  bool transposes_weights;
} CellInstruction;

// One of a tensor's first two axes has the items of a sequence, and the other has the rows.
typedef struct {
  int32_t item_axis;
  int64_t length;
  int64_t direction; // From step to step: 1 or -1, or 0 for a sequence of one item.
} ItemOrder;

// An input that each step reads an item of, or an output that it writes one of.
typedef struct {
  int32_t tensor;
  ItemOrder order;
  CellView view;
} CellSequence;

// Output i holds state i between runs of steps.
typedef struct {
  int32_t initial; // An input.
  CellView now, next;
} CellState;

enum { CELL_STEPS_INPUT }; // It says how many steps to take: an int64, up to `length`.

typedef struct {
  int64_t rows, length;
  int32_t input_count, output_count;
  int64_t widths[CELL_STAGE_COUNT]; // Of all of a stage's matrices.
  VECTOR(CellInstruction) code[CELL_STAGE_COUNT];
  VECTOR(CellSequence) reads, writes;
  VECTOR(CellState) states;
} Cell;

typedef struct {
  const Cell *cell;
  const Tensor *inputs, *outputs;
  const float **panels; // By input: the packed weights.
  int64_t steps_ahead;  // How many steps CELL_AHEAD is computed for at once.
} CellRun;

typedef struct {
  const CellRun *run;
  int64_t first_row, rows;
  float *memory;       // Of cell_floats_per_row() for each row.
  bool shares_matmuls; // Among the threads. Only the main thread may, and only then can it fail.
  Status status;
} CellBlock;

int64_t cell_floats_per_row(const CellRun *run);

// Takes the steps from `begin` up to `end`.
void cell_take_steps(CellBlock *block, int64_t begin, int64_t end);

#endif
