#include "lowering/translator.h"

#include "lowering/lower.h"
#include "tensor/cast.h"

void add_output(Translation *t, Value value) {
  builder_check(t->builder, VECTOR_PUSH(t->scratch, &t->outputs, value));
}

Value *add_outputs(Translation *t, int64_t count) {
  if (count < 0 || count > MAX_NODE_OUTPUTS) {
    builder_fail(t->builder, count < 0 ? ERROR_ARGUMENT : ERROR_LIMIT,
                 "A node must have from 0 to %d outputs.", MAX_NODE_OUTPUTS);
  }
  for (int64_t i = 0; i < count && builder_ok(t->builder); i++) add_output(t, harmless_value());
  if (!builder_ok(t->builder)) return NULL;
  return count > 0 ? t->outputs.items + t->outputs.count - count
                   : BUILDER_NEW(t->builder, Value, 0);
}

const Tensor *constant_input(Translation *t, int32_t input) {
  const Tensor *constant = value_constant(t->inputs[input]);
  if (constant == NULL) builder_lack(t->builder, "The value of an operand");
  return builder_ok(t->builder) ? constant : NULL;
}

Integers integers_input(Translation *t, int32_t input) {
  Builder *b = t->builder;
  builder_check(b, require_indices(value_type(t->inputs[input]), "Axes and sizes"));
  const Tensor *constant = constant_input(t, input);
  int64_t *items = constant == NULL ? NULL : BUILDER_NEW(b, int64_t, tensor_count(constant));
  if (items == NULL) return (Integers){0};
  cast_elements(constant->dtype, constant->bytes, DTYPE_INT64, items, tensor_count(constant));
  return (Integers){items, tensor_count(constant)};
}

int64_t integer_input(Translation *t, int32_t input) {
  const Integers integers = integers_input(t, input);
  if (integers.count == 1) return integers.items[0];
  builder_fail(t->builder, ERROR_SHAPE, "Input %d must be one integer, not of shape %s.", input + 1,
               shape_text(value_shape(t->inputs[input])).text);
  return 0;
}

int32_t resolve_axis(Translation *t, int64_t axis, int32_t rank) {
  int32_t resolved = 0;
  return builder_check(t->builder, axis_resolve(axis, rank, &resolved)) ? resolved : 0;
}

const Binding *node_binding(Translation *t, const char *suffix) {
  const char *slot = slot_name(t->scratch, t->node, suffix);
  if (slot == NULL) builder_check(t->builder, fail_memory());
  return slot == NULL ? NULL : source_find_binding(t->lowering->source, slot);
}
