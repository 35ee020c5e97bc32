// A core graph that is built, planned and ready to run many times.
#ifndef THAW_RUNTIME_PROGRAM_H
#define THAW_RUNTIME_PROGRAM_H

#include "ops/core/builder.h"

typedef struct Program Program;

// Builds `body` on arguments like `inputs`. One that has data becomes a constant, whatever later
// runs give for it.
MUST_USE Status program_create(Body body, const Tensor *inputs, int32_t input_count,
                               int32_t result_count, Program **program);
void program_free(Program *program);

// Moves the inputs, which must fit those that it was built on, even if it fails.
MUST_USE Status program_run(Program *program, Tensor *inputs, Tensor *results);

// Whether what it has computed from variables still holds; and the release of what does not.
bool program_is_current(const Program *program);
void program_drop_outdated(Program *program);

#endif
