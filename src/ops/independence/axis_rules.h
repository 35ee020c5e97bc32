// The AxisRules that many ops have, and the applying of rules.
#ifndef THAW_OPS_INDEPENDENCE_AXIS_RULES_H
#define THAW_OPS_INDEPENDENCE_AXIS_RULES_H

#include "ops/independence/facts.h"

AxisRule keeps_broadcast_axes; // Of every input, counted from the last.
AxisRule keeps_first_input;    // All its axes. The outputs may have more after them.
AxisRule keeps_all_but_last;   // Of every input. The op works along their last axis.
AxisRule keeps_other_axes;     // Of every input: all but the int32_t that the params are.
AxisRule keeps_matrix_batch;   // Of one input, whose last two axes are matrices.
AxisRule keeps_image_batch;    // The first axis of the first input.
AxisRule keeps_first_axes;     // The first axis of every input.
AxisRule keeps_no_axis;        // For an op that `varies` only as a variable does.

// The output's axis that an input's is broadcast to.
int32_t broadcast_axis(const Call *call, int32_t input, int32_t axis);

// Sets all the outputs apart, if the rule takes the rows of each of the first `input_count` inputs
// to one layout, and the shared ones among those treat all rows alike.
void follow_axes(const RowCall *rows, AxisRule *rule, int32_t input_count);

// Applies the rules of the call's own op. The second supposes that one input is apart.
void apply_rules(const RowCall *rows);
MUST_USE Status apply_rules_as_if(const RowCall *rows, int32_t input, RowLayout layout,
                                  RowFact *outputs);

#endif
