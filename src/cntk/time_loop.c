#include "cntk/time_loop.h"

#include "cntk/operands.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"

// The loop carries a count of the steps done, then the states, then a list for each output.
typedef struct {
  const TimeLoop *loop;
  Value longest;
  const Value *lists; // The steps' marks, and then the sequences.
} Walk;

static void build_condition(Builder *b, const Value *carried, Value *results, const void *context) {
  results[0] = op_less(b, carried[0], ((const Walk *)context)->longest);
}

static void build_step(Builder *b, const Value *carried, Value *next, const void *context) {
  const Walk *walk = context;
  const TimeLoop *loop = walk->loop;
  const int32_t read = 1 + loop->sequence_count, states = loop->state_count;
  Value *arguments = BUILDER_NEW(b, Value, read + states);
  if (!builder_ok(b)) return;
  next[0] = op_binary_number(b, BINARY_ADD, carried[0], 1);
  const Value t = loop->direction == FORWARD ? carried[0] : op_subtract(b, walk->longest, next[0]);
  for (int32_t i = 0; i < read; i++) arguments[i] = op_list_get(b, walk->lists[i], t);
  for (int32_t i = 0; i < states; i++) arguments[read + i] = carried[1 + i];
  loop->step.build(b, arguments, next + 1, loop->step.context);
  for (int32_t i = 0; i < states && builder_ok(b); i++) {
    const Operand state = {next[1 + i], arguments[0], BATCH_AND_TIME};
    next[1 + i] = fill_gaps(b, &state, loop->initial[i]);
  }
  for (int32_t i = 1 + states; i <= states + loop->output_count && builder_ok(b); i++) {
    next[i] = op_list_set(b, carried[i], t, next[i]);
  }
}

static Value split_steps(Builder *b, Value x) {
  return op_list_unstack(b, op_expand(b, op_swap_axes(b, x, 0, 1), 2));
}

static Value join_steps(Builder *b, Value list) {
  return op_swap_axes(b, op_squeeze(b, op_list_stack(b, list), 2), 0, 1);
}

void run_time_loop(Builder *b, const TimeLoop *loop, Value *outputs) {
  const int32_t first_list = 1 + loop->state_count, count = first_list + loop->output_count;
  Value *lists = BUILDER_NEW(b, Value, 1 + loop->sequence_count);
  Value *initial = BUILDER_NEW(b, Value, count), *results = BUILDER_NEW(b, Value, count);
  for (int32_t i = 0; i < loop->output_count; i++) outputs[i] = harmless_value();
  if (!builder_ok(b)) return;

  const Walk walk = {loop, op_size_of(b, loop->steps, 1), lists};
  lists[0] = split_steps(b, loop->steps);
  for (int32_t i = 0; i < loop->sequence_count; i++) {
    lists[1 + i] = split_steps(b, loop->sequences[i]);
  }
  initial[0] = op_integer(b, DTYPE_INT64, 0);
  for (int32_t i = 0; i < loop->state_count; i++) initial[1 + i] = loop->initial[i];
  for (int32_t i = 0; i < loop->output_count; i++) {
    const Tensor *item = &loop->outputs[i];
    initial[first_list + i] =
        op_list_create(b, item->dtype, walk.longest, op_shape_constant(b, &item->shape));
  }
  op_loop(b, (Body){build_condition, &walk}, (Body){build_step, &walk}, initial, results, count);
  for (int32_t i = 0; i < loop->output_count; i++) {
    outputs[i] = join_steps(b, results[first_list + i]);
  }
}
