// Recognizes the parts of a loop, and the forms of loop that keep rows apart though their number of
// steps depends on the batch.
#ifndef THAW_RUNTIME_LOOP_FORMS_H
#define THAW_RUNTIME_LOOP_FORMS_H

#include "ops/independence/facts.h"

// The index among the loop's inputs of what a parameter of a body stands for, or NOT_FOUND.
int32_t loop_input_of(const Node *loop, int32_t body, Value value);

// Whether a carried value, or a value in a body, counts the steps from 0.
bool loop_counts_steps(const Node *loop, int32_t carried);
bool loop_is_counter(const Node *loop, int32_t body, Value value);

// For a loop that runs while its counters are below some bounds, given the facts of its inputs:
// SIZE_PER_ROW if they all are that one size, as in tf.map_fn(); or SIZE_LONGEST if one is and the
// others are shared, as in tf.nn.dynamic_rnn(). Otherwise SIZE_VARYING.
Size loop_bound(const Node *loop, const RowFact *inputs);

// The OP_LIST_SET that is the only change that a step makes to a carried list, or NULL.
const Node *loop_list_write(const Node *loop, int32_t carried);

// Whether a step leaves a row of a carried value as it is, once the count of steps has reached the
// row's element of `lengths`. Zeros that it sets in a list count as no change.
bool loop_rests_after(const Node *loop, int32_t carried, const Tensor *lengths);

#endif
