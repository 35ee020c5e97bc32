// A translator turns one source node into core nodes.
#ifndef THAW_LOWERING_TRANSLATOR_H
#define THAW_LOWERING_TRANSLATOR_H

#include "graph/source.h"
#include "ops/core/builder.h"

typedef struct Lowering Lowering; // lowering/lower.h

typedef struct {
  Builder *builder;
  Lowering *lowering;
  const Node *node;
  int32_t variant; // The translator's.
  const Value *inputs;
  int32_t input_count;
  VECTOR(Value) outputs;
  bool *attrs_read;
  Arena *scratch; // Lasts until the graph or function is lowered.
} Translation;

typedef enum {
  // Without this, a node with an input of unknown rank is translated during the run instead.
  TRANSLATES_ANY_RANK = 1,
  // Input 0 may be a reference variable. Elsewhere a reference is read before it is passed in.
  TAKES_REFERENCE = 2,
  // It only hands its inputs to a function, so one that failed matters only if it is used there.
  PASSES_INPUTS_ON = 4,
  // Any input may be a reference variable.
  KEEPS_REFERENCES = 8,
  // Output 0 exists only if input 1 is false, and output 1 if it is true. See lowering/guard.h.
  SPLITS_PATHS = 16,
  // It runs if any input exists, where other nodes need them all.
  JOINS_PATHS = 32,
} TranslatorFlag;

struct Translator {
  const char *op;
  // It is given at least `least_inputs`, and no more unless `is_variadic`. Errors go to the
  // builder, which adds the node's name. It may return early once the builder has failed.
  void (*translate)(Translation *t);
  int32_t least_inputs;
  int32_t variant; // Lets one function serve several ops.
  bool is_variadic;
  uint32_t flags; // TranslatorFlags.
  // The outputs, unless there is just one with the dtype of input 0. See lowering/signature.h.
  const char *outputs;
  // Attributes that cannot change the result, separated by spaces.
  const char *hints;
};

// Adds the node's next output.
void add_output(Translation *t, Value value);
// Adds `count` outputs for the caller to fill. NULL if the builder has failed.
Value *add_outputs(Translation *t, int64_t count);

// The elements of an input that the translator must know, such as an axis. If the input is no
// constant, these fail the builder and give NULL or nothing. The node is then translated at run
// time.
const Tensor *constant_input(Translation *t, int32_t input);
int64_t integer_input(Translation *t, int32_t input); // It must have one element.

typedef struct {
  const int64_t *items;
  int64_t count;
} Integers;

Integers integers_input(Translation *t, int32_t input); // Of any shape, flattened.

// An axis from 0 to `rank` - 1, given one that may count from the end. 0 if the builder has failed.
int32_t resolve_axis(Translation *t, int64_t axis, int32_t rank);

// The variable bound to the node's slot, or NULL.
const Binding *node_binding(Translation *t, const char *suffix);

#endif
