// Loads a file of any content and runs it, as the R package would, within bounds on time and
// memory.
#ifndef THAW_ENGINE_TESTS_SUPPORT_EXERCISE_H
#define THAW_ENGINE_TESTS_SUPPORT_EXERCISE_H

#include "base/arena.h"
#include "tensor/tensor.h"

typedef struct {
  Arena arena;
  Status status;   // The first failure. Later steps are tried all the same, where they can be.
  uint32_t digest; // A checksum of all results.
  bool runs_once;  // Otherwise a model is run in several ways, and differentiated.
} Trial;

typedef Status Exercise(Trial *trial, Span file);

// A graph, a MetaGraph or a SavedModel, in binary or as text. Variables get made-up values, and so
// do placeholders, unless they have a constant as their default.
Status exercise_tensorflow(Trial *trial, Span file);
Status exercise_cntk(Trial *trial, Span file);
// These two put the checksums right, so that damage reaches what lies behind them.
Status exercise_table(Trial *trial, Span file);  // A table, which may be a V1 checkpoint.
Status exercise_bundle(Trial *trial, Span file); // A V2 index, followed by the data of its shards.

// Gives the first failure, and ends the program if any memory is left. `digest` may be NULL.
MUST_USE Status trial_run(Exercise *exercise, Span file, uint32_t *digest);

// Takes over the status, and tells whether it is OK.
bool trial_note(Trial *trial, Status status);
// Reads every element, and releases the tensor.
void trial_absorb(Trial *trial, Tensor *tensor);

// A small tensor that fits the description.
MUST_USE Status make_up_tensor(const Tensor *description, Tensor *tensor);

// These end the program if they fail.
Span read_whole_file(Arena *arena, const char *path);
void write_whole_file(const char *path, Span bytes);

#endif
