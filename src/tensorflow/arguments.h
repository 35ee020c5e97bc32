// The Python arguments for which a saved function was traced, beside the function's defaults.
#ifndef THAW_TENSORFLOW_ARGUMENTS_H
#define THAW_TENSORFLOW_ARGUMENTS_H

#include "tensorflow/objects.h"

// An argument that holds no tensor, and does not have its default value. Values are as Python
// would print them.
typedef struct {
  const char *name, *value;
  const char *usual; // NULL if it has no default.
} Option;

typedef VECTOR(Option) Options;

// `spec` may be NULL. The options live in the arena.
MUST_USE Status trace_options(const Trace *trace, const Tf__SavedObject__FunctionSpec *spec,
                              Arena *arena, Options *options);

// The place among a trace's positional arguments of the one with that name, or NOT_FOUND.
int64_t argument_position(const Tf__SavedObject__FunctionSpec *spec, const char *name);

#endif
