// Reading and writing variables. Nodes run in the order that they were built, so that order is
// the order of their effects.
#ifndef THAW_OPS_STATE_STATE_H
#define THAW_OPS_STATE_STATE_H

#include "ops/core/builder.h"
#include "variables/variable.h"

enum { MAX_HANDLE_VARIABLES = 2 };

// A fixed table must be filled before it is used, and the others start empty. A dense one that a
// checkpoint restored also lists its empty buckets.
typedef enum { NOT_A_TABLE, TABLE_FIXED, TABLE_MUTABLE, TABLE_DENSE } TableKind;

// What a constant of DTYPE_RESOURCE holds. An op that changes a variable must take its handle as
// an input and have effects: that is how a plan knows which variables it may fold.
typedef struct {
  Variable *variables[MAX_HANDLE_VARIABLES]; // A variable; or a table's keys and values.
  bool is_reference; // It stands for the variable's value wherever a tensor is wanted.
  TableKind table_kind;
  Shape value_shape; // Of each of a table's values.
  // The bytes of the keys that mark a dense table's empty and deleted buckets. They are the
  // graph's.
  Span marks[2];
  int32_t mark_count;
} Handle;

extern const Op OP_READ;

// Retains the variables.
Value op_handle(Builder *b, const Handle *handle);

// NULL for anything but a handle that is known.
const Handle *tensor_handle(const Tensor *tensor);

// The first variable of an input that must be a handle.
MUST_USE Status require_variable(const Tensor *handle, Variable **variable);

Value op_read(Builder *b, Value handle);
void op_assign(Builder *b, Value handle, Value value);
// Replaces the slices at `indices` along the first axis, in place.
void op_assign_rows(Builder *b, Value handle, Value indices, Value rows);
Value op_has_value(Builder *b, Value handle); // A bool scalar.

// op_read() of a new handle.
Value op_read_variable(Builder *b, Variable *variable);
// The variable that a value of OP_READ reads, or else NULL.
Variable *value_variable(Value value);

// The variables that a graph or its bodies may change. A zeroed one has none.
typedef struct {
  Map variables;    // By address.
  bool has_unknown; // Only a run will tell which variable some node is given.
} WrittenVariables;

MUST_USE Status find_written_variables(const Graph *graph, Arena *arena, WrittenVariables *written);
// Whether the tensor is a handle on one of them.
bool may_be_written(const WrittenVariables *written, const Tensor *handle);

#endif
