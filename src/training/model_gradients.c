#include "training/model_gradients.h"

#include "base/memory.h"
#include "ops/layout.h"
#include "ops/shapes.h"
#include "ops/slice.h"
#include "runtime/program.h"
#include "training/reverse.h"

// An integer input this small may be an axis or a shape, which is best known before the run.
enum { MOST_CONSTANT_ELEMENTS = 2 * MAX_RANK };

static Status find_varied(const GradientRequest *wanted, const Value *inputs, Arena *arena,
                          Varied *varied) {
  VECTOR(Value) values = {0};
  VECTOR(Variable *) plain = {0};
  for (int32_t i = 0; i < wanted->feed_count; i++) {
    TRY(VECTOR_PUSH(arena, &values, inputs[wanted->feeds[i]]));
  }
  for (int32_t i = 0; i < wanted->variable_count; i++) {
    const Part *parts;
    const int64_t count = variable_parts(wanted->variables[i], &parts);
    if (count == 0) TRY(VECTOR_PUSH(arena, &plain, wanted->variables[i]));
    for (int64_t k = 0; k < count; k++) TRY(VECTOR_PUSH(arena, &plain, parts[k].variable));
  }
  *varied = (Varied){values.items, (int32_t)values.count, plain.items, (int32_t)plain.count};
  return OK;
}

// Takes the variable's sums, or its parts', from `next`.
static Value whole_gradient(Builder *b, const Variable *variable, Gradient **next) {
  const Part *parts;
  const int64_t count = variable_parts(variable, &parts);
  if (count == 0) return gradient_dense(b, (*next)++);
  const Tensor type = variable_description(variable);
  Value whole = op_zeros(b, type.dtype, op_shape_constant(b, &type.shape));
  for (int64_t i = 0; i < count; i++) {
    const Slice slice = region_slice(b, &parts[i].region);
    whole = op_slice_update(b, whole, &slice, gradient_dense(b, (*next)++));
  }
  return whole;
}

static void build_gradients(Builder *b, const Value *arguments, Value *results,
                            const void *context) {
  const GradientRequest *wanted = context;
  Value *fetched = BUILDER_NEW(b, Value, wanted->request.fetch_count);
  Varied varied = {0};
  if (!builder_check(b, find_varied(wanted, arguments, &b->graph->module->arena, &varied))) return;
  lower_request(b, &(Lowering){.source = wanted->source}, &wanted->request, arguments, fetched);
  Gradient *sums = gradients_create(b, &varied);
  differentiate_sum(b, fetched[0], &varied, sums);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < wanted->feed_count; i++) *results++ = gradient_dense(b, sums++);
  for (int32_t i = 0; i < wanted->variable_count; i++) {
    *results++ = whole_gradient(b, wanted->variables[i], &sums);
  }
}

static Status create_program(const GradientRequest *wanted, const Tensor *inputs,
                             Program **program) {
  const int32_t count = wanted->request.feed_count;
  Tensor *known;
  TRY_ALLOC(known = NEW(Tensor, count));
  for (int32_t i = 0; i < count; i++) {
    const bool is_discrete = dtype_is_integer(inputs[i].dtype) || inputs[i].dtype == DTYPE_BOOL;
    const bool is_constant = is_discrete && tensor_count(&inputs[i]) <= MOST_CONSTANT_ELEMENTS;
    known[i] = is_constant ? inputs[i] : tensor_describe(&inputs[i]);
  }
  Status status = program_create((Body){build_gradients, wanted}, known, count,
                                 wanted->feed_count + wanted->variable_count, program);
  memory_free(known);
  return status;
}

Status model_gradients(const GradientRequest *wanted, Tensor *inputs, Tensor *gradients) {
  Program *program;
  TRY(create_program(wanted, inputs, &program));
  Status status = program_run(program, inputs, gradients);
  program_free(program);
  return status;
}
