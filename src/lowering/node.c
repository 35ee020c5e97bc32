#include "lowering/node.h"

#include "lowering/attributes.h"
#include "lowering/signature.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/state/state.h"

Value dereference(Builder *b, Value value) {
  const Handle *handle = tensor_handle(value_type(value));
  return handle != NULL && handle->is_reference ? op_read(b, value) : value;
}

Tensor dereferenced_type(Value value) {
  const Handle *handle = tensor_handle(value_type(value));
  const bool is_reference = handle != NULL && handle->is_reference;
  return is_reference ? variable_description(handle->variables[0]) : *value_type(value);
}

static void check_inputs(Translation *t) {
  const Translator *translator = t->node->translator;
  if (t->input_count < translator->least_inputs ||
      (t->input_count > translator->least_inputs && !translator->is_variadic)) {
    builder_fail(t->builder, ERROR_ARGUMENT, "It takes %s%d input%s, not %d.",
                 translator->is_variadic ? "at least " : "", translator->least_inputs,
                 translator->least_inputs == 1 ? "" : "s", t->input_count);
  }
  if (translator->flags & (TRANSLATES_ANY_RANK | PASSES_INPUTS_ON)) return;
  for (int32_t i = 0; i < t->input_count; i++) {
    if (value_rank(t->inputs[i]) != UNKNOWN) continue;
    // Even a run may not tell the rank of a list's items, so deferring would not help.
    if (value_dtype(t->inputs[i]) == DTYPE_LIST) builder_check(t->builder, fail_dtype(DTYPE_LIST));
    builder_lack(t->builder, "The rank of an operand");
  }
}

static Translation translate(Builder *b, Lowering *lowering, const Node *node, const Value *inputs,
                             Arena *scratch) {
  Translation t = {.builder = b,
                   .lowering = lowering,
                   .node = node,
                   .variant = node->translator->variant,
                   .inputs = inputs,
                   .input_count = node->input_count,
                   .attrs_read = ARENA_NEW(scratch, bool, node->attr_count),
                   .scratch = scratch};
  if (t.attrs_read == NULL) builder_check(b, fail_memory());
  check_inputs(&t);
  if (builder_ok(b)) node->translator->translate(&t);
  if (builder_ok(b)) refuse_unread_attrs(&t);
  return t;
}

typedef struct {
  Lowering lowering;
  const Node *node;
  int32_t output_count;
} Postponed;

static void translate_postponed(Builder *b, const Value *arguments, Value *results,
                                const void *context) {
  const Postponed *postponed = context;
  Lowering lowering = postponed->lowering;
  Arena scratch = {0};
  b->origin = postponed->node;
  const Translation t = translate(b, &lowering, postponed->node, arguments, &scratch);
  if (t.outputs.count < postponed->output_count) {
    builder_fail(b, ERROR_FORMAT, "It has fewer outputs than its attributes say.");
  }
  for (int32_t i = 0; i < postponed->output_count; i++) {
    results[i] = builder_ok(b) ? dereference(b, t.outputs.items[i]) : harmless_value();
  }
  arena_free(&scratch);
}

static void postpone(Translation *t) {
  Builder *b = t->builder;
  status_free(builder_take_status(b));
  int32_t count;
  const Tensor *descriptions = signature_infer(t, &count);
  t->outputs.count = 0;
  Value *outputs = add_outputs(t, count);
  Postponed *postponed = BUILDER_NEW(b, Postponed, 1);
  if (!builder_ok(b)) return;
  const Lowering later = {t->lowering->source, .depth = t->lowering->depth,
                          .mode = t->lowering->mode};
  *postponed = (Postponed){later, t->node, count};
  op_deferred(b, (Body){translate_postponed, postponed}, t->inputs, t->input_count, descriptions,
              outputs, count);
}

static Status fail_unknown(const Node *node) {
  Status status = fail(ERROR_UNSUPPORTED, "The operator `%s` is not supported.", node->op_name);
  return status_in_node(status_fact(status, "unknown_op", node->op_name), node);
}

// An unknown op keeps the output types that its file states, so later shapes can be inferred.
static Lowered lower_unknown(Builder *b, const Node *node) {
  Value *outputs = BUILDER_NEW(b, Value, node->output_count);
  if (outputs == NULL) return (Lowered){.failure = harmless_value()};
  for (int32_t i = 0; i < node->output_count; i++) {
    outputs[i] = op_failure(b, fail_unknown(node), &node->outputs[i]);
  }
  return (Lowered){outputs, node->output_count, op_failure(b, fail_unknown(node), NULL)};
}

static Lowered lower_known(Builder *b, Lowering *lowering, const Node *node, Value *inputs,
                           Arena *scratch) {
  const uint32_t flags = node->translator->flags;
  for (int32_t i = 0; i < node->input_count; i++) {
    if (value_is_failure(inputs[i]) && !(flags & PASSES_INPUTS_ON)) {
      return (Lowered){.failure = inputs[i]};
    }
    const bool is_kept = (flags & KEEPS_REFERENCES) || (i == 0 && (flags & TAKES_REFERENCE));
    if (!is_kept) inputs[i] = dereference(b, inputs[i]);
  }
  Translation t = translate(b, lowering, node, inputs, scratch);
  if (b->lacks_facts) postpone(&t);
  if (builder_ok(b)) return (Lowered){.outputs = t.outputs.items, .output_count = t.outputs.count};
  b->status = status_in_node(b->status, node);
  if (status_is_fatal(b->status)) return (Lowered){.failure = harmless_value()};
  return (Lowered){.failure = op_failure(b, builder_take_status(b), NULL)};
}

Lowered lower_node(Builder *b, Lowering *lowering, const Node *node, Value *inputs,
                   Arena *scratch) {
  const Node *origin = b->origin;
  b->origin = node;
  const Lowered lowered = node->translator == NULL
                              ? lower_unknown(b, node)
                              : lower_known(b, lowering, node, inputs, scratch);
  b->origin = origin;
  return lowered;
}

void translate_as(Translation *t, const Node *node, Value *inputs) {
  const Lowered lowered = lower_node(t->builder, t->lowering, node, inputs, t->scratch);
  if (lowered.failure.node != NULL) builder_capture(t->builder, lowered.failure);
  for (int64_t i = 0; i < lowered.output_count; i++) add_output(t, lowered.outputs[i]);
}
