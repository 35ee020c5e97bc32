#include "ops/control/assertion.h"

#include "ops/text/numbers.h"

enum { MOST_SHOWN = 20 };

static Status append_elements(Arena *scratch, const Tensor *x, int64_t shown, const char **text) {
  static const NumberFormat PLAIN = {.conversion = 'g', .width = -1, .precision = -1};
  if (!number_can_format(x->dtype)) return OK;
  const int64_t count = tensor_count(x);
  if (shown < 0 || shown > MOST_SHOWN) shown = MOST_SHOWN;
  TRY_ALLOC(*text = arena_format(scratch, "%s [", *text));
  for (int64_t i = 0; i < count && i < shown; i++) {
    Span element;
    TRY(number_format(scratch, &PLAIN, x, i, &element));
    TRY_ALLOC(*text =
                  arena_format(scratch, "%s%s%.*s", *text, i > 0 ? " " : "", BYTES_SHOWN(element)));
  }
  TRY_ALLOC(*text = arena_format(scratch, "%s%s]", *text, count > shown ? " ..." : ""));
  return OK;
}

static Status run_assert(const Call *call) {
  const Tensor *condition = &call->inputs[0];
  if (condition->dtype != DTYPE_BOOL || tensor_count(condition) != 1) {
    return fail(ERROR_SHAPE, "The condition must be one bool.");
  }
  if (condition->u8[0]) return OK;
  const char *text = "";
  for (int32_t i = 1; i < call->input_count && i <= MOST_SHOWN; i++) {
    TRY(append_elements(call->scratch, &call->inputs[i], *(const int64_t *)call->params, &text));
  }
  return fail(ERROR_ARGUMENT, "The model's own check failed%s%s.", *text != '\0' ? ":" : "", text);
}

static const Op OP_ASSERT = {.name = "assert", .run = run_assert, OBJECT_OP, .has_effects = true};

void op_assert(Builder *b, Value condition, const Value *data, int32_t count, int64_t shown) {
  const Tensor *known = value_constant(condition);
  if (known != NULL && known->dtype == DTYPE_BOOL && tensor_count(known) == 1 && known->u8[0]) {
    return;
  }
  Value *inputs = BUILDER_NEW(b, Value, count + 1);
  if (inputs == NULL) return;
  inputs[0] = condition;
  for (int32_t i = 0; i < count; i++) inputs[i + 1] = data[i];
  const NodeSpec spec = {&OP_ASSERT, PARAMS(shown), .inputs = inputs, .input_count = count + 1};
  emit_many(b, &spec, NULL, 0);
}
