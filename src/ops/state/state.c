#include "ops/state/state.h"

#include "base/memory.h"
#include "ops/array/gather.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"

typedef struct {
  Attachment attachment;
  Handle handle;
} HeldHandle;

static void destroy_handle(Attachment *attachment) {
  HeldHandle *held = (HeldHandle *)attachment;
  for (int32_t i = 0; i < MAX_HANDLE_VARIABLES; i++) variable_release(held->handle.variables[i]);
  memory_free(held);
}

static Status hold_handle(const Handle *handle, Tensor *tensor) {
  HeldHandle *held;
  TRY(tensor_create(DTYPE_RESOURCE, &SCALAR_SHAPE, tensor));
  TRY_ALLOC(held = NEW(HeldHandle, 1));
  *held = (HeldHandle){.attachment.destroy = destroy_handle, .handle = *handle};
  for (int32_t i = 0; i < MAX_HANDLE_VARIABLES; i++) {
    if (handle->variables[i] != NULL) variable_retain(handle->variables[i]);
  }
  tensor->buffer->owned = &held->attachment;
  return OK;
}

Value op_handle(Builder *b, const Handle *handle) {
  Tensor tensor = {0};
  builder_check(b, hold_handle(handle, &tensor));
  const Value value = op_constant(b, &tensor);
  tensor_release(&tensor);
  return value;
}

const Handle *tensor_handle(const Tensor *tensor) {
  const Attachment *owned = tensor_has_data(tensor) ? tensor->buffer->owned : NULL;
  if (owned == NULL || owned->destroy != destroy_handle) return NULL;
  return &((const HeldHandle *)owned)->handle;
}

Status require_variable(const Tensor *handle, Variable **variable) {
  const Handle *held = tensor_handle(handle);
  *variable = held != NULL ? held->variables[0] : NULL;
  return *variable != NULL ? OK : fail(ERROR_DTYPE, "The first input must be a variable.");
}

static Status infer_read(const Call *call) {
  Variable *variable;
  TRY(require_variable(&call->inputs[0], &variable));
  call->outputs[0] = variable_description(variable);
  return OK;
}

static Status run_read(const Call *call) {
  return variable_read(tensor_handle(&call->inputs[0])->variables[0], &call->outputs[0]);
}

const Op OP_READ = {.name = "read",
                    .infer = infer_read,
                    .run = run_read,
                    .value_inputs = INPUT_BIT(0),
                    .allocates = true,
                    .takes_objects = true,
                    .varies = true,
                    .keeps_axis = keeps_no_axis};

Value op_read(Builder *b, Value handle) {
  if (value_dtype(handle) == DTYPE_RESOURCE && value_constant(handle) == NULL) {
    return builder_lack(b, "The variable");
  }
  return emit(b, &(NodeSpec){.op = &OP_READ, INPUTS(handle)});
}

Value op_read_variable(Builder *b, Variable *variable) {
  return op_read(b, op_handle(b, &(Handle){.variables = {variable}}));
}

Variable *value_variable(Value value) {
  if (value.node->op != &OP_READ) return NULL;
  return tensor_handle(value_type(value.node->inputs[0]))->variables[0];
}

static Status run_assign(const Call *call) {
  Variable *variable;
  TRY(require_variable(&call->inputs[0], &variable));
  return variable_assign(variable, &call->inputs[1]);
}

static const Op OP_ASSIGN = {.name = "assign", .run = run_assign, OBJECT_OP, .has_effects = true};

void op_assign(Builder *b, Value handle, Value value) {
  emit_many(b, &(NodeSpec){.op = &OP_ASSIGN, INPUTS(handle, value)}, NULL, 0);
}

static Status run_has_value(const Call *call) {
  Variable *variable;
  TRY(require_variable(&call->inputs[0], &variable));
  const uint8_t has_value = variable_has_value(variable);
  return tensor_from(DTYPE_BOOL, &SCALAR_SHAPE, &has_value, &call->outputs[0]);
}

static const Op OP_HAS_VALUE = {.name = "has_value",
                                .run = run_has_value,
                                .allocates = true,
                                .takes_objects = true,
                                .varies = true,
                                .keeps_axis = keeps_no_axis};

Value op_has_value(Builder *b, Value handle) {
  const Tensor flag = tensor_description(DTYPE_BOOL, &SCALAR_SHAPE);
  return emit(b, &(NodeSpec){.op = &OP_HAS_VALUE, INPUTS(handle), .outputs = &flag});
}

static Status run_assign_rows(const Call *call) {
  Variable *variable;
  Tensor *value;
  TRY(require_variable(&call->inputs[0], &variable));
  TRY(variable_edit(variable, &value));
  Tensor inputs[] = {*value, call->inputs[1], call->inputs[2]}, result;
  const Call scatter = {
      &(ScatterParams){.mode = SCATTER_UPDATE}, inputs, 3, &result, 1, call->scratch};
  TRY(OP_SCATTER.infer(&scatter));
  TRY(op_execute(&OP_SCATTER, &scatter));
  Status status = variable_assign(variable, &result);
  tensor_release(&result);
  return status;
}

static const Op OP_ASSIGN_ROWS = {
    .name = "assign_rows", .run = run_assign_rows, .takes_objects = true, .has_effects = true};

void op_assign_rows(Builder *b, Value handle, Value indices, Value rows) {
  emit_many(b, &(NodeSpec){.op = &OP_ASSIGN_ROWS, INPUTS(handle, indices, rows)}, NULL, 0);
}

static Span address_key(Variable *const *variable) {
  return (Span){(const uint8_t *)variable, sizeof *variable};
}

static Status note_writes(const Node *node, Arena *arena, WrittenVariables *written) {
  for (int32_t i = 0; i < node->input_count; i++) {
    if (value_dtype(node->inputs[i]) != DTYPE_RESOURCE) continue;
    const Handle *handle = tensor_handle(value_type(node->inputs[i]));
    if (handle == NULL) written->has_unknown = true;
    for (int32_t k = 0; handle != NULL && k < MAX_HANDLE_VARIABLES; k++) {
      if (handle->variables[k] == NULL) continue;
      TRY(map_put(arena, &written->variables, address_key(&handle->variables[k]), 0));
    }
  }
  return OK;
}

Status find_written_variables(const Graph *graph, Arena *arena, WrittenVariables *written) {
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph->nodes.items[id];
    if (!node->has_effects) continue;
    TRY(note_writes(node, arena, written));
    for (int32_t i = 0; i < node->body_count; i++) {
      TRY(find_written_variables(node->bodies[i], arena, written));
    }
  }
  return OK;
}

bool may_be_written(const WrittenVariables *written, const Tensor *handle) {
  const Handle *held = tensor_handle(handle);
  return held != NULL && (written->has_unknown ||
                          map_get(&written->variables, address_key(held->variables)) != NOT_FOUND);
}
