// Structured control flow. A body may use any value of the graphs around it; the node's inputs are
// its own, then what each body captured, in order. The executor runs these ops itself.
#ifndef THAW_OPS_CONTROL_CONTROL_H
#define THAW_OPS_CONTROL_CONTROL_H

#include "ops/core/builder.h"

extern const Op OP_IF, OP_LOOP, OP_DEFERRED;
extern const Op OP_SKIPPED; // What op_when_end() gives if the condition was false.

enum { LOOP_CONDITION, LOOP_STEP }; // The bodies of a loop.

// Runs the branch whose number is the scalar `selector`, a bool or an integer; the last one if it
// is out of range. So false comes before true. Branches take no arguments. One that cannot be built
// fails only the runs that take it.
void op_if(Builder *b, Value selector, const Body *branches, int32_t branch_count, Value *results,
           int32_t result_count);

// What is built between these two runs only if the bool scalar `condition` is true. The values that
// were made meanwhile are replaced with ones that can be used after it, and which hold zeros if it
// was false. Call the second if and only if the first gives true.
bool op_when_begin(Builder *b);
void op_when_end(Builder *b, Value condition, Value *values, int32_t count);

// Replaces the values with `step`'s results for as long as `condition` gives a true scalar. Each is
// built several times, until the values' shapes settle and those that never change are known; the
// node carries only the others. Its bodies are the condition and the step. A value that
// cannot be built is a failure among the results, and spares the others.
void op_loop(Builder *b, Body condition, Body step, const Value *initial, Value *results,
             int32_t count);

// Builds `body` during each run, when its arguments are constants. It is the slow way out for what
// needs a rank or a value that is not known before. OP_DEFERRED's params are the Body, whose
// context must last as long as the graph.
void op_deferred(Builder *b, Body body, const Value *arguments, int32_t argument_count,
                 const Tensor *descriptions, Value *results, int32_t result_count);

// The index among a node's inputs of the first value that one of its bodies captures.
int32_t first_capture(const Node *node, int32_t body);

// Whether an error must stop the whole build, and cannot wait for a run that needs the value.
bool status_is_fatal(const Error *error);
// The status if it is fatal. Any other is freed, and gives OK.
MUST_USE Status status_if_fatal(Status status);

#endif
