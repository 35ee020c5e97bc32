// Compiles a body into a plan: builds its core graph, rewrites that for speed, and orders it.
#ifndef THAW_RUNTIME_COMPILE_H
#define THAW_RUNTIME_COMPILE_H

#include "ops/core/builder.h"
#include "runtime/executor.h"

// Builds `body` on arguments like `inputs`. One that has data becomes a constant, whatever later
// runs give for it. The plan owns its graph's module.
MUST_USE Status plan_compile(Body body, const Tensor *inputs, int32_t input_count,
                             int32_t result_count, Plan **plan);

// Frees a plan that plan_compile() made, with its module. `plan` may be NULL.
void plan_free(Plan *plan);

#endif
