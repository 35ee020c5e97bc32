#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/repeats.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/scan.h"

static const Indexing ALONG_TIME = {.axis = 1}, WITHIN_SEQUENCE = {.axis = 1, .batch_rank = 1};

// Outside a cycle, a delay is a shift.
Value apply_delay(Application *a) {
  Builder *b = a->b;
  const Operand *x = &a->operands[0];
  const int64_t offset = attr_size(a, "offset");
  if (!require_axes(b, x, BATCH_AND_TIME)) return harmless_value();
  const Value longest = op_size_of(b, x->steps, 1), zero = op_integer(b, DTYPE_INT64, 0);
  const Value shift = op_integer(b, DTYPE_INT64, a->variant == FORWARD ? -offset : offset);
  const Value from = op_add(b, op_iota(b, longest), shift);
  const Value is_inside = op_and(b, op_greater_equal(b, from, zero), op_less(b, from, longest));
  const Value safe = op_select(b, is_inside, from, zero);
  const Operand shifted = {op_gather(b, x->data, safe, ALONG_TIME),
                           op_and(b, is_inside, op_gather(b, x->steps, safe, ALONG_TIME)),
                           BATCH_AND_TIME};
  const Value initial =
      initial_state(b, &a->operands[1], (Direction)a->variant, offset, sample_rank(x));
  return op_ensure_shape(b, fill_gaps(b, &shifted, initial), value_shape(x->data));
}

Value apply_where(Application *a) {
  Builder *b = a->b;
  Operand counts = a->operands[0];
  if (!require_axes(b, &counts, BATCH_AND_TIME)) return harmless_value();
  counts.data = op_regroup(b, counts.data, BATCH_AND_TIME, value_rank(counts.data), &SCALAR_SHAPE);
  const Repeats repeats = op_repeats(b, zero_gaps(b, &counts));
  if (a->output == STEPS_OUTPUT) return repeats.are_used;
  if (a->axes == BATCH_AND_TIME) return repeats.indices;
  const Value is_single =
      op_binary_number(b, BINARY_EQUAL, sequence_lengths(b, repeats.are_used), 1);
  const Value indices = op_require(b, repeats.indices, is_single,
                                   "A sequence is too short for the step that is taken.");
  return op_reduce_axis(b, REDUCE_SUM, indices, 1, false);
}

// CNTK turns step numbers into indices in its own memory layout. Here they stay step numbers.
Value apply_packed_index(Application *a) {
  return a->operands[1].data;
}

// An int64 for each of the operand's samples, which must lie among `steps`.
static Value step_numbers(Builder *b, const Operand *index, Value steps) {
  if (index->axes == NO_AXES) require_axes(b, index, BATCH_AXIS);
  const Value scalars = op_regroup(b, zero_gaps(b, index), (int32_t)index->axes,
                                   value_rank(index->data), &SCALAR_SHAPE);
  const Value numbers = op_cast(b, scalars, DTYPE_INT64);
  const Operand are_there = {op_gather(b, steps, numbers, WITHIN_SEQUENCE), index->steps,
                             index->axes};
  return op_require(b, numbers, fill_gaps(b, &are_there, op_integer(b, DTYPE_BOOL, true)),
                    "A step number lies past the end of its sequence.");
}

Value apply_gather_packed(Application *a) {
  const Operand *source = &a->operands[0];
  if (!require_axes(a->b, source, BATCH_AND_TIME)) return harmless_value();
  return op_gather(a->b, source->data, step_numbers(a->b, &a->operands[1], source->steps),
                   WITHIN_SEQUENCE);
}

// The sizes of samples like those of `x`, under the dynamic axes of `like`.
static Value sizes_under(Builder *b, const Operand *like, const Operand *x) {
  const Value layout = like->axes == BATCH_AND_TIME ? like->steps : like->data;
  return JOIN_SIZES(b, op_sizes_of(b, layout, 0, (int32_t)like->axes),
                    op_sizes_of(b, x->data, (int32_t)x->axes, value_rank(x->data)));
}

Value apply_scatter_packed(Application *a) {
  Builder *b = a->b;
  const Operand *source = &a->operands[0], *index = &a->operands[1], *like = &a->operands[2];
  if (!require_axes(b, like, BATCH_AND_TIME) || !require_axes(b, source, index->axes)) {
    return harmless_value();
  }
  Value updates = zero_gaps(b, source);
  if (source->axes == BATCH_AND_TIME) {
    updates = require_same_steps(b, updates, source->steps, index->steps);
  }
  const Value zeros = op_zeros(b, value_dtype(updates), sizes_under(b, like, source));
  return op_scatter(b, zeros, step_numbers(b, index, like->steps), updates, WITHIN_SEQUENCE,
                    SCATTER_ADD);
}

// Sequences of one step count as a batch, as that is how older files hold one.
Value apply_reconcile(Application *a) {
  Builder *b = a->b;
  Operand x = a->operands[0];
  const Operand *like = &a->operands[1];
  if (x.axes == BATCH_AND_TIME) {
    if (like->axes == BATCH_AND_TIME && value_size(x.steps, 1) != 1) {
      return require_same_steps(b, x.data, x.steps, like->steps);
    }
    x = (Operand){.data = op_squeeze(b, x.data, 1), .axes = BATCH_AXIS};
  }
  if (x.axes >= like->axes) return require_axes(b, &x, like->axes) ? x.data : harmless_value();
  return op_broadcast_to(b, widen_operand(b, &x, like->axes, 0).data, sizes_under(b, like, &x));
}

Value apply_unpack_sequence(Application *a) {
  const Operand *x = &a->operands[0];
  if (!require_axes(a->b, x, BATCH_AND_TIME)) return harmless_value();
  if (a->output == 1) return x->steps;
  const double filler = attr_float(a->t, "sequenceUnpackPaddingValue", 0);
  return fill_gaps(a->b, x, op_scalar(a->b, value_dtype(x->data), filler));
}

static bool require_unpacked(Builder *b, const Operand *x, DynamicAxes axes) {
  if (sample_rank(x) == 0) builder_fail(b, ERROR_SHAPE, "A scalar has no axis to make dynamic.");
  return require_axes(b, x, axes);
}

// `count`, which a run refuses to give unless `x` has that many steps.
static Value available_steps(Builder *b, Value x, Value count) {
  const Value fits = op_less_equal(b, count, op_size_of(b, x, 1));
  return op_require(b, count, fits, "A sequence is longer than its data.");
}

static Value first_steps(Builder *b, Value x, Value count) {
  return op_slice_between(b, x, 1, op_integer(b, DTYPE_INT64, 0), available_steps(b, x, count));
}

Value apply_to_sequence(Application *a) {
  Builder *b = a->b;
  const Value x = a->operands[0].data;
  if (!require_unpacked(b, &a->operands[0], BATCH_AXIS)) return harmless_value();
  if (a->count == 1) {
    if (a->output != STEPS_OUTPUT) return x;
    return op_broadcast_to(b, op_integer(b, DTYPE_BOOL, true), op_sizes_of(b, x, 0, 2));
  }
  require_axes(b, &a->operands[1], BATCH_AXIS);
  const Value stated = op_cast(b, flat_samples(b, &a->operands[1]), DTYPE_INT64);
  const Value lengths = op_ensure_shape(b, stated, &SHAPE(value_size(x, 0), 1));
  const Value longest =
      op_binary_number(b, BINARY_MAXIMUM, op_reduce_all(b, REDUCE_MAXIMUM, lengths), 0);
  if (a->output != STEPS_OUTPUT) return first_steps(b, x, longest);
  return op_less(b, op_iota(b, available_steps(b, x, longest)), lengths);
}

Value apply_to_sequence_like(Application *a) {
  const Operand *x = &a->operands[0], *like = &a->operands[1];
  if (!require_unpacked(a->b, x, BATCH_AXIS) || !require_axes(a->b, like, BATCH_AND_TIME)) {
    return harmless_value();
  }
  return first_steps(a->b, x->data, op_size_of(a->b, like->steps, 1));
}

// In the data's order, the batch axis is already where the last static one belongs.
Value apply_unpack_batch(Application *a) {
  require_axes(a->b, &a->operands[0], BATCH_AXIS);
  return a->operands[0].data;
}

Value apply_to_batch(Application *a) {
  require_unpacked(a->b, &a->operands[0], NO_AXES);
  return a->operands[0].data;
}
