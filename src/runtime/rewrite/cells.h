// Compiles the step of a loop to a cell (ops/nn/cell.h).
#ifndef THAW_RUNTIME_REWRITE_CELLS_H
#define THAW_RUNTIME_REWRITE_CELLS_H

#include "ops/nn/cell.h"

// A cell, with what a node that runs it needs.
typedef struct {
  Cell *cell;
  VECTOR(Value) inputs;
  VECTOR(Tensor) outputs;
  int32_t *places; // For each value that the loop carries, its output. NOT_FOUND for a counter.
} CompiledCell;

// The loop takes `steps` steps, and never more than `length`. This builds the cell's inputs beside
// the loop, and gives false if the step does anything that a cell cannot.
bool compile_cell(Builder *b, const Node *loop, Value steps, int64_t length, CompiledCell *result);

#endif
