// Reading and writing the slices that indices name. An index that is out of range is an error.
#ifndef THAW_OPS_ARRAY_GATHER_H
#define THAW_OPS_ARRAY_GATHER_H

#include "ops/core/builder.h"

extern const Op OP_GATHER;  // (x, indices), with an Indexing
extern const Op OP_SCATTER; // (x, indices, updates), with ScatterParams

// A zeroed Indexing names slices along the first axis.
typedef struct {
  int32_t axis;       // The first axis that is indexed.
  int32_t batch_rank; // Leading axes that x and the indices share. At most `axis`.
  bool has_tuples;    // The last axis of the indices holds coordinates on successive axes of x.
  bool is_lenient; // An index that is out of range is no error: it reads zeros, and writes nothing.
} Indexing;

typedef enum {
  SCATTER_UPDATE, // Of equal indices, the last wins.
  SCATTER_ADD,
  SCATTER_SUBTRACT,
  SCATTER_MULTIPLY,
  SCATTER_DIVIDE,
  SCATTER_MINIMUM,
  SCATTER_MAXIMUM,
} ScatterMode;

typedef struct {
  Indexing indexing;
  ScatterMode mode;
} ScatterParams;

// In the result, the indices' axes, less the batch and the tuples, replace those that they index.
Value op_gather(Builder *b, Value x, Value indices, Indexing indexing);

// `x` with those slices changed, in place if nothing else holds it. `updates` is a scalar, or has
// the shape of op_gather()'s result. Adding to zeros gives a gather's gradient.
Value op_scatter(Builder *b, Value x, Value indices, Value updates, Indexing indexing,
                 ScatterMode mode);

#endif
