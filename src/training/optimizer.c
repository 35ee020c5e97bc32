#include "training/optimizer.h"

#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/movement.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/state/state.h"
#include "tensor/cast.h"
#include "training/backlog.h"

// State ------------------------------------------------------------------------------------------

static Value handle_of(Builder *b, Variable *variable) {
  return variable != NULL ? op_handle(b, &(Handle){.variables = {variable}}) : (Value){0};
}

static void assign(Builder *b, Variable *variable, Value value) {
  op_assign(b, handle_of(b, variable), op_cast(b, value, variable_description(variable).dtype));
}

static Status start_slot(Variable *slot, const Variable *weight, double initial) {
  if (slot == NULL || variable_has_value(slot)) return OK;
  Tensor like = variable_description(slot);
  if (!shape_is_known(&like.shape)) like.shape = variable_value_description(weight).shape;
  if (!shape_is_known(&like.shape)) {
    return fail(ERROR_SHAPE, "Variable `%s` has no fixed shape.", variable_name(weight));
  }
  double element; // Room for either float.
  cast_elements(DTYPE_FLOAT64, &initial, like.dtype, &element, 1);
  Tensor value;
  TRY(tensor_create(like.dtype, &like.shape, &value));
  const Tensor filler = {.dtype = like.dtype, .bytes = (uint8_t *)&element};
  Status status = fill_tensor(&value, &filler);
  if (status == OK) status = variable_assign(slot, &value);
  tensor_release(&value);
  return status;
}

static Status start_slots(const Optimizer *optimizer, const Gradient *gradients, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    for (int32_t slot = 0; slot < SLOT_COUNT && !gradient_is_zero(&gradients[i]); slot++) {
      const double initial = slot == SLOT_VELOCITY ? optimizer->initial_accumulator_value : 0;
      TRY(start_slot(optimizer->states[i].slots[slot], gradients[i].variable, initial));
    }
  }
  return OK;
}

// One weight -------------------------------------------------------------------------------------

// A weight and the slots of its rule.
typedef struct {
  Variable *weight;
  const OptimizerState *state;
  WeightState handles;
} Target;

static Target target_of(Builder *b, Variable *weight, const OptimizerState *state) {
  Target target = {weight, state, {.weight = handle_of(b, weight)}};
  for (int32_t i = 0; i < SLOT_AVERAGE; i++)
    target.handles.slots[i] = handle_of(b, state->slots[i]);
  return target;
}

// These take the whole variable if `indices` has no node.
static Value read_rows(Builder *b, Value handle, Value indices) {
  if (handle.node == NULL) return handle;
  const Value all = op_read(b, handle);
  return op_widen(b, indices.node == NULL ? all : op_gather(b, all, indices, (Indexing){0}));
}

static void write_rows(Builder *b, Variable *variable, Value indices, Value rows) {
  if (indices.node == NULL) {
    assign(b, variable, rows);
  } else {
    const Value narrowed = op_cast(b, rows, variable_description(variable).dtype);
    op_assign_rows(b, handle_of(b, variable), indices, narrowed);
  }
}

static WeightState next_state(const UpdateStep *step, const Target *target, Value indices,
                              UpdateGradient gradient) {
  Builder *b = step->builder;
  WeightState state = {.weight = read_rows(b, target->handles.weight, indices)};
  for (int32_t i = 0; i < SLOT_AVERAGE; i++) {
    state.slots[i] = read_rows(b, target->handles.slots[i], indices);
  }
  if (gradient.sum.node == NULL) gradient.sum = op_scalar(b, value_dtype(state.weight), 0);
  update_apply(step, &state, gradient);
  return state;
}

static void write_slots(Builder *b, const Target *target, Value indices, const WeightState *state) {
  for (int32_t i = 0; i < SLOT_AVERAGE; i++) {
    if (state->slots[i].node != NULL)
      write_rows(b, target->state->slots[i], indices, state->slots[i]);
  }
}

static bool has_kernel(const UpdateStep *step, const Target *target) {
  return variable_description(target->weight).dtype == DTYPE_FLOAT32 &&
         update_is_descent(step, &target->handles);
}

// A gradient with no node is zeros.
static void update_whole(const UpdateStep *step, const Target *target, UpdateGradient gradient) {
  Builder *b = step->builder;
  const WeightState *handles = &target->handles;
  if (has_kernel(step, target) && gradient.square.node == NULL) {
    const DescentState moments = {handles->weight, handles->slots[SLOT_MOMENTUM],
                                  handles->slots[SLOT_VELOCITY]};
    op_descend(b, &step->descent, moments, gradient.sum);
    return;
  }
  const WeightState next = next_state(step, target, (Value){0}, gradient);
  assign(b, target->weight, next.weight);
  write_slots(b, target, (Value){0}, &next);
}

// A sparse gradient with a function applied to each row, before the repeats are summed. The order
// of the rows is kept, so the distinct ones come out in the same order too.
static Gradient map_lookups(Builder *b, const Gradient *gradient, UnaryKind kind) {
  Gradient result = {.variable = gradient->variable};
  const IndexedSlices **end = &result.rows;
  for (const IndexedSlices *rows = gradient->rows; rows != NULL; rows = rows->next) {
    IndexedSlices *mapped = BUILDER_NEW(b, IndexedSlices, 1);
    if (mapped == NULL) return *gradient;
    *mapped = (IndexedSlices){rows->indices, op_unary(b, kind, rows->values), NULL};
    *end = mapped;
    end = &mapped->next;
  }
  return result;
}

static Value whole_sum(Builder *b, Gradient gradient) {
  return op_widen(b, gradient_dense(b, &gradient));
}

static Value row_sums(Builder *b, Gradient gradient) {
  return op_widen(b, gradient_rows(b, &gradient).values);
}

// Whether a gradient of 0 changes anything.
static bool moves_without_gradient(const UpdateStep *step, const Target *target) {
  const bool is_plain_sgd = step->rule == UPDATE_SGD && target->state->slots[SLOT_MOMENTUM] == NULL;
  return step->settings->weight_decay != 0 || !(is_plain_sgd || step->rule == UPDATE_ADAGRAD);
}

// Whether the rows that are not at `indices` can take their step later, and will.
static bool puts_off_other_rows(const UpdateStep *step, const Target *target, Value indices) {
  Variable *const *slots = target->state->slots;
  const DescentVariables variables = {target->weight, slots[SLOT_MOMENTUM], slots[SLOT_VELOCITY]};
  return has_kernel(step, target) &&
         op_descend_later(step->builder, &step->descent, variables, indices, step->settles);
}

// Updates the rows that were looked up. If a gradient of 0 moves the other rows too, and that can't
// be put off, the whole weight takes that step, and these rows are then written over it.
static void update_rows(const Optimizer *optimizer, const UpdateStep *step, const Target *target,
                        const Gradient *gradient, bool squares_each) {
  Builder *b = step->builder;
  const IndexedSlices rows = gradient_rows(b, gradient);
  UpdateGradient terms = {.sum = op_widen(b, rows.values)};
  if (squares_each) {
    terms.square = row_sums(b, map_lookups(b, gradient, UNARY_SQUARE));
    terms.magnitude = row_sums(b, map_lookups(b, gradient, UNARY_ABS));
  }
  const bool moves_others = !optimizer->leaves_other_rows && moves_without_gradient(step, target) &&
                            !puts_off_other_rows(step, target, rows.indices);
  const WeightState next = next_state(step, target, rows.indices, terms);
  if (moves_others && optimizer->leaves_other_weights) {
    const WeightState decayed = next_state(step, target, (Value){0}, (UpdateGradient){0});
    write_slots(b, target, (Value){0}, &decayed);
  } else if (moves_others) {
    update_whole(step, target, (UpdateGradient){0});
  }
  write_rows(b, target->weight, rows.indices, next.weight);
  write_slots(b, target, rows.indices, &next);
}

static void update_weight(const Optimizer *optimizer, const UpdateStep *step, Gradient *gradient,
                          const OptimizerState *state) {
  Builder *b = step->builder;
  const Target target = target_of(b, gradient->variable, state);
  // Keras 3's way of scaling all gradients at once sums their repeated rows.
  const bool squares_each =
      optimizer->squares_each_lookup && optimizer->clipping.global_clipnorm == 0;
  if (gradient_is_sparse(gradient) && update_is_elementwise(step->rule)) {
    update_rows(optimizer, step, &target, gradient, squares_each);
    return;
  }
  UpdateGradient terms = {.sum = whole_sum(b, *gradient)};
  if (gradient_is_sparse(gradient) && squares_each) {
    terms.square = whole_sum(b, map_lookups(b, gradient, UNARY_SQUARE));
  }
  update_whole(step, &target, terms);
}

// All weights ------------------------------------------------------------------------------------

static Value learning_rate(Builder *b, const Optimizer *optimizer, Value iterations) {
  if (optimizer->schedule == NULL) return op_scalar(b, DTYPE_FLOAT64, optimizer->learning_rate);
  const Value step = op_cast(b, iterations, DTYPE_FLOAT32);
  Value rate;
  lower_request(b, &(Lowering){.source = optimizer->schedule}, &optimizer->schedule_request, &step,
                &rate);
  return op_cast(b, rate, DTYPE_FLOAT64);
}

// Keras 2 uses a counter to multiply only once in each step. But tracing freezes the counter at a
// different value for each weight, so each weight multiplies, except in the one step that matches
// its value. A second trace goes on counting from the first.
static Value next_traced_product(const UpdateStep *step, int32_t counter) {
  Builder *b = step->builder;
  const Value is_skipped = op_binary_number(b, BINARY_EQUAL, step->number, counter - 1);
  const Value next = op_multiply(b, step->momentum_product, nadam_momentum(step, step->number));
  return op_select(b, is_skipped, step->momentum_product, next);
}

static void update_weights(const Optimizer *optimizer, UpdateStep step, Gradient *gradients,
                           int32_t count) {
  Builder *b = step.builder;
  step.descent = update_descent(&step);
  clip_gradients(b, &optimizer->clipping, gradients, count);
  int32_t counter = 0;
  for (int32_t i = 0; i < count && optimizer->was_traced_twice; i++) {
    counter += !gradient_is_zero(&gradients[i]);
  }
  const bool has_product = optimizer->momentum_product != NULL;
  if (has_product) step.momentum_product = op_read_variable(b, optimizer->momentum_product);
  if (has_product && !optimizer->multiplies_product_for_each_weight) {
    step.momentum_product =
        op_multiply(b, step.momentum_product, nadam_momentum(&step, step.number));
  }
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    if (gradient_is_zero(&gradients[i])) continue;
    if (optimizer->multiplies_product_for_each_weight) {
      step.momentum_product = next_traced_product(&step, ++counter);
    }
    update_weight(optimizer, &step, &gradients[i], &optimizer->states[i]);
  }
  if (has_product) assign(b, optimizer->momentum_product, step.momentum_product);
}

static Value is_multiple(Builder *b, Value x, double divisor) {
  return op_binary_number(b, BINARY_EQUAL, op_binary_number(b, BINARY_MODULO, x, divisor), 0);
}

// Adds the gradients to their sums. When enough have come, the weights move by their means.
static void accumulate(const Optimizer *optimizer, const UpdateStep *step, Value batch_number,
                       Gradient *gradients, int32_t count) {
  Builder *b = step->builder;
  const double steps = optimizer->gradient_accumulation_steps;
  for (int32_t i = 0; i < count; i++) {
    if (gradient_is_zero(&gradients[i])) continue;
    Variable *sum = optimizer->states[i].slots[SLOT_GRADIENT_SUM];
    assign(b, sum, op_add(b, op_read_variable(b, sum), whole_sum(b, gradients[i])));
  }
  const Value is_due = is_multiple(b, batch_number, steps);
  if (!op_when_begin(b)) return;
  for (int32_t i = 0; i < count; i++) {
    if (gradient_is_zero(&gradients[i])) continue;
    Variable *sum = optimizer->states[i].slots[SLOT_GRADIENT_SUM];
    const Value mean = op_binary_number(b, BINARY_DIVIDE, op_read_variable(b, sum), steps);
    gradient_set(&gradients[i],
                 op_cast(b, mean, variable_description(gradients[i].variable).dtype));
    assign(b, sum, op_zeros_like(b, mean));
  }
  update_weights(optimizer, *step, gradients, count);
  op_when_end(b, is_due, NULL, 0);
}

static void average_weights(const Optimizer *optimizer, const UpdateStep *step,
                            const Gradient *gradients, int32_t count) {
  Builder *b = step->builder;
  Value share = op_scalar(b, DTYPE_FLOAT64, 1 - optimizer->ema_momentum);
  if (optimizer->ema_starts_at_first_step) {
    const Value is_first = op_binary_number(b, BINARY_EQUAL, step->number, 1);
    share = op_select(b, is_first, op_scalar(b, DTYPE_FLOAT64, 1), share);
  }
  for (int32_t i = 0; i < count; i++) {
    Variable *average = optimizer->states[i].slots[SLOT_AVERAGE];
    const Value old = op_widen(b, op_read_variable(b, average));
    const Value gap = op_subtract(b, op_widen(b, op_read_variable(b, gradients[i].variable)), old);
    assign(b, average, op_add(b, old, op_multiply(b, gap, op_cast(b, share, value_dtype(gap)))));
  }
  if (optimizer->ema_overwrite_frequency == 0) return;
  const Value is_due = is_multiple(b, step->number, optimizer->ema_overwrite_frequency);
  if (!op_when_begin(b)) return;
  for (int32_t i = 0; i < count; i++) {
    assign(b, gradients[i].variable, op_read_variable(b, optimizer->states[i].slots[SLOT_AVERAGE]));
  }
  op_when_end(b, is_due, NULL, 0);
}

void optimizer_step(Builder *b, const Optimizer *optimizer, Gradient *gradients, int32_t count,
                    Value settles) {
  if (!builder_ok(b) || !builder_check(b, start_slots(optimizer, gradients, count))) return;
  const double batches_per_step = optimizer->gradient_accumulation_steps;
  const Value iterations = op_read_variable(b, optimizer->iterations);
  const Value batch_number = op_binary_number(b, BINARY_ADD, iterations, 1);
  Value steps_taken = op_cast(b, iterations, DTYPE_FLOAT64);
  if (batches_per_step > 0) {
    steps_taken = op_binary_number(b, BINARY_FLOOR_DIVIDE, steps_taken, batches_per_step);
  }
  if (optimizer->use_ema) settles = op_scalar(b, DTYPE_BOOL, 1); // Averages read whole weights.
  const UpdateStep step = {.builder = b,
                           .rule = optimizer->rule,
                           .settings = &optimizer->settings,
                           .rate = learning_rate(b, optimizer, iterations),
                           .number = op_binary_number(b, BINARY_ADD, steps_taken, 1),
                           .settles = settles};
  if (batches_per_step > 0) {
    accumulate(optimizer, &step, batch_number, gradients, count);
  } else {
    update_weights(optimizer, step, gradients, count);
  }
  if (optimizer->use_ema) average_weights(optimizer, &step, gradients, count);
  assign(b, optimizer->iterations, batch_number);
}
