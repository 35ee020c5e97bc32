// Gradients of variables' reads, and of the ops that give their input as it is.
#include "ops/state/state.h"

#include "ops/array/slice.h"
#include "ops/core/identity.h"
#include "training/rule.h"

// Only the read of a partitioned variable gets here: the others share their variable's sum.
static void read_rule(const Backward *r) {
  Builder *b = r->builder;
  const Part *parts;
  const int64_t count = variable_parts(value_variable(output_of(r, 0)), &parts);
  for (int64_t i = 0; i < count; i++) {
    const int32_t index = relevance_variable_index(r->sweep->relevance, parts[i].variable);
    if (index == NOT_FOUND) continue;
    const Slice slice = region_slice(b, &parts[i].region);
    gradient_add(b, r->sweep->variable_sums[index], op_slice(b, r->gradients[0], &slice));
  }
}

void identity_rule(const Backward *r) {
  GIVE(r, 0, r->gradients[0]);
}

const GradientRuleEntry STATE_RULES[] = {
    {&OP_READ, read_rule}, {&OP_OPAQUE, identity_rule}, {&OP_REQUIRE, identity_rule}, {0}};
