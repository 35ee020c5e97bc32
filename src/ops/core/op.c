#include "ops/core/op.h"

#include <stddef.h>

_Static_assert(offsetof(Op, name) == 0, "The pattern matcher reads an operator as its name.");

bool op_reads_value(const Op *op, int32_t input) {
  return (op->value_inputs & INPUT_BIT(input < 31 ? input : 31)) != 0;
}

static bool can_overwrite(const Tensor *input, const Tensor *output) {
  return input->buffer->references == 1 && input->dtype == output->dtype &&
         !dtype_holds_bytes(input->dtype) && tensor_count(input) == tensor_count(output);
}

static Status allocate_first_output(const Op *op, const Call *call) {
  Tensor *output = &call->outputs[0];
  for (int32_t i = 0; i < call->input_count && i < 32 && op->in_place >> i != 0; i++) {
    const Tensor *input = &call->inputs[i];
    if ((op->in_place & INPUT_BIT(i)) == 0 || !can_overwrite(input, output)) continue;
    buffer_forget_derived(input->buffer);
    input->buffer->lasting = false;
    output->buffer = tensor_share(input).buffer;
    output->bytes = input->bytes;
    return OK;
  }
  return tensor_allocate(output);
}

static Status allocate_and_run(const Op *op, const Call *call) {
  bool has_work = op->allocates || call->output_count == 0 || op->has_effects;
  for (int32_t i = 0; i < call->output_count && !op->allocates; i++) {
    TRY(i == 0 ? allocate_first_output(op, call) : tensor_allocate(&call->outputs[i]));
    has_work = has_work || tensor_count(&call->outputs[i]) > 0;
  }
  if (has_work) TRY(op->run(call));
  for (int32_t i = 0; i < call->output_count; i++) {
    if (call->outputs[i].buffer->owned == NULL) TRY(tensor_own_strings(&call->outputs[i]));
  }
  return OK;
}

Status op_execute(const Op *op, const Call *call) {
  Status status = allocate_and_run(op, call);
  if (status != OK) tensors_release(call->outputs, call->output_count);
  return status;
}

Status infer_like_inputs(const Call *call) {
  for (int32_t i = 0; i < call->output_count; i++) {
    call->outputs[i] = tensor_describe(&call->inputs[i]);
  }
  return OK;
}

Status fail_dtype(DType dtype) {
  return fail(ERROR_DTYPE, "This operator does not work on %s.", dtype_name(dtype));
}

Status require_same_dtype(const Tensor *a, const Tensor *b) {
  if (a->dtype == b->dtype) return OK;
  return fail(ERROR_DTYPE, "The operands must have one dtype, not %s and %s.", dtype_name(a->dtype),
              dtype_name(b->dtype));
}

Status require_rank(const Tensor *tensor, int32_t rank, const char *what) {
  if (tensor->shape.rank == rank || tensor->shape.rank == UNKNOWN) return OK;
  return fail(ERROR_SHAPE, "%s must have rank %d, not shape %s.", what, rank,
              shape_text(&tensor->shape).text);
}

Status require_indices(const Tensor *tensor, const char *what) {
  if (dtype_is_integer(tensor->dtype)) return OK;
  return fail(ERROR_DTYPE, "%s must be integers, not %s.", what, dtype_name(tensor->dtype));
}

Status status_in_node(Status status, const Node *node) {
  if (status == OK || *node->name == '\0') return status;
  // The innermost node is the one at fault.
  for (int32_t i = 0; i < status->fact_count; i++) {
    if (text_equal(status->facts[i].name, "node")) return status;
  }
  status = status_context(status, "Can't compute node `%s` (%s).", node->name, node->op_name);
  return status_fact(status_fact(status, "node", node->name), "op", node->op_name);
}
