// What the translations of CNTK's operators share: axes, broadcasting and the steps of sequences.
#ifndef THAW_CNTK_OPERANDS_H
#define THAW_CNTK_OPERANDS_H

#include "cntk/operators.h"
#include "lowering/attributes.h"
#include "ops/math/reduce.h"

// The rank and the axes of one sample.
int32_t sample_rank(const Operand *x);
AxisSet sample_axes(const Operand *x);

// The index in `x.data` of an axis as a file stores it. 0 if the builder has failed.
int32_t data_axis(Application *a, const Operand *x, int64_t stored_axis);

// The attribute of that name with "Vec" added, or else the plain one.
Integers attr_one_or_many(Application *a, const char *name);
// An integer from 0 to MAX_TENSOR_BYTES. 0 if the builder has failed.
int64_t attr_size(Application *a, const char *name);

// Fails the builder unless the operand has those axes, and tells whether it is free of errors.
bool require_axes(Builder *b, const Operand *x, DynamicAxes axes);

// Adds axes of size 1, so that `x` has those dynamic axes and a sample of at least that rank.
Operand widen_operand(Builder *b, const Operand *x, DynamicAxes axes, int32_t rank);
// Makes the first `count` operands fit for NumPy's broadcasting, and gives the result's layout.
Operand align_operands(Application *a, int32_t count, Value *aligned);
// With each sample as a vector.
Value flat_samples(Builder *b, const Operand *x);

// A matrix over batch and time, with axes of size 1 added to fit `x`.
Value steps_like(Builder *b, Value steps, Value x);
// With `filler` in place of the steps that are not there.
Value fill_gaps(Builder *b, const Operand *x, Value filler);
Value zero_gaps(Builder *b, const Operand *x);
// An int64 vector.
Value sequence_lengths(Builder *b, Value steps);
// `x`, which a run refuses to give unless the two have the same steps.
Value require_same_steps(Builder *b, Value x, Value steps, Value other_steps);

// What a delay gives outside its sequence, with a batch axis and a time axis.
Value initial_state(Builder *b, const Operand *initial, Direction direction, int64_t offset,
                    int32_t rank);

// CNTK's logarithm, which is finite.
Value clipped_log(Builder *b, Value x);

#endif
