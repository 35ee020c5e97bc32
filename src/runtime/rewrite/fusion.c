// Fuses elementwise nodes that feed only each other, so that memory is crossed once. Columns that
// they take from a wider value, as a recurrent cell's gates do, are read where they lie.
#include "ops/math/fused.h"
#include "runtime/rewrite/rules.h"

typedef struct {
  FusedParams params;
  Value inputs[MAX_INSTRUCTIONS];
  int32_t input_count;
} Fusion;

// The periods are products of the result's last sizes, so the shorter divides the longer.
static bool add_period(FusedParams *fused, int64_t period) {
  if (period > fused->period) fused->period = period;
  return period <= LONGEST_PERIOD;
}

static bool add_instruction(Fusion *fusion, Instruction instruction) {
  if (fusion->params.length == MAX_INSTRUCTIONS) return false;
  fusion->params.code[fusion->params.length++] = instruction;
  return true;
}

static bool add_input(Fusion *fusion, Instruction instruction, Value input) {
  if (value_dtype(input) != DTYPE_FLOAT32 || !add_instruction(fusion, instruction)) return false;
  fusion->inputs[fusion->input_count++] = input;
  return true;
}

// Fails unless the operand's elements repeat along the result's in a way that a fused op can
// follow.
static bool add_operand(Fusion *fusion, Value value, const Shape *result) {
  const int64_t count = tensor_count(value_type(value));
  const bool repeats = count > 1 && count < shape_count(result);
  return spans_last_axes(value_shape(value), result) &&
         (!repeats || add_period(&fusion->params, count)) &&
         add_input(fusion, (Instruction){.kind = LOAD_OPERAND}, value);
}

static bool add_columns(Fusion *fusion, Value value) {
  const int64_t first = first_column(value);
  if (first == UNKNOWN) return false;
  const Instruction instruction = {.kind = LOAD_COLUMNS, .columns = {first, value_size(value, -1)}};
  return add_period(&fusion->params, instruction.columns.count) &&
         add_input(fusion, instruction, operand(value, 0));
}

static bool is_elementwise(Value value) {
  return made_by(value, &OP_UNARY) || made_by(value, &OP_BINARY);
}

static Instruction function_instruction(const Node *node) {
  if (node->op == &OP_UNARY)
    return (Instruction){APPLY_UNARY, .unary = *(const UnaryKind *)node->params};
  return (Instruction){APPLY_BINARY, .binary = *(const BinaryKind *)node->params};
}

// Appends the computing of the value from its own node's inputs.
static bool add_node(Fusion *fusion, Value value) {
  const Node *node = value.node;
  bool fits = is_elementwise(value);
  if (made_by(value, &OP_FUSED_ELEMENTWISE)) {
    const FusedParams *fused = node->params;
    fits = add_period(&fusion->params, fused->period);
    for (int32_t i = 0, input = 0; fits && i < fused->length; i++) {
      const Instruction instruction = fused->code[i];
      fits = instruction_is_function(&instruction)
                 ? add_instruction(fusion, instruction)
                 : add_input(fusion, instruction, node->inputs[input++]);
    }
    return fits;
  }
  for (int32_t i = 0; fits && i < node->input_count; i++) {
    fits = add_operand(fusion, node->inputs[i], value_shape(value));
  }
  return fits && add_instruction(fusion, function_instruction(node));
}

// Fuses the node that computes an input of `user`, if that is possible and leaves room for `spare`
// more instructions.
static bool absorb_input(const Rewriter *r, Fusion *fusion, Value user, Value input,
                         int32_t spare) {
  if (!shape_equal(value_shape(input), value_shape(user)) ||
      is_folded(r, input) != is_folded(r, user)) {
    return false;
  }
  Fusion longer = *fusion;
  const bool is_function = is_elementwise(input) || made_by(input, &OP_FUSED_ELEMENTWISE);
  const bool added = is_function ? can_absorb(r, user, input) && add_node(&longer, input)
                                 : add_columns(&longer, input);
  if (!added || longer.params.length + spare > MAX_INSTRUCTIONS) return false;
  *fusion = longer;
  return true;
}

Value fuse_elementwise(Rewriter *r, Value value) {
  if (!is_elementwise(value)) return value;
  const int32_t count = value.node->input_count;
  Fusion fusion = {.params.period = 1};
  bool gains = false;
  for (int32_t i = 0; i < count; i++) {
    if (absorb_input(r, &fusion, value, operand(value, i), count - i)) {
      gains = true;
    } else if (!add_operand(&fusion, operand(value, i), value_shape(value))) {
      return value;
    }
  }
  if (!gains || !add_instruction(&fusion, function_instruction(value.node))) return value;
  return emit(r->builder, &(NodeSpec){.op = &OP_FUSED_ELEMENTWISE,
                                      PARAMS(fusion.params),
                                      .inputs = fusion.inputs,
                                      .input_count = fusion.input_count});
}
