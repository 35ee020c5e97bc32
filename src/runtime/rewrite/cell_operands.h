// What a loop's step takes from around the loop, as values that a cell can be given.
#ifndef THAW_RUNTIME_REWRITE_CELL_OPERANDS_H
#define THAW_RUNTIME_REWRITE_CELL_OPERANDS_H

#include "ops/nn/cell.h"

typedef struct {
  Builder *builder; // Of the graph around the loop.
  const Node *loop;
  int64_t length;     // The most steps that it takes.
  Value **invariants; // By the step's node: NULL, or its outputs as values around the loop.
} Surroundings;

// Builds beside the loop what is the same in every step.
void find_invariants(Surroundings *around);

// It has no node if the value changes from step to step.
Value invariant_of(const Surroundings *around, Value value);

// Whether the steps visit each item of a list that long in turn, forwards or backwards; or stay at
// its only item.
bool walks_list(const Surroundings *around, Value index, int64_t length, ItemOrder *order);

// Whether the value has the rows and items of its first operand, perhaps in another order. If so,
// this turns the order of either into that of the other.
bool reorders_items(Value value, ItemOrder *order);

typedef struct {
  Value tensor; // Of float32.
  ItemOrder order;
} Items;

// Whether the value, whose first axis has the rows, depends on the number of the step alone: it is
// an item of a list, or a comparison with that number. Bools become 0 and 1.
bool find_items(const Surroundings *around, Value value, Items *items);

#endif
