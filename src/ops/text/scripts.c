#include "ops/text/scripts.h"

#include "ops/independence/axis_rules.h"

// The codes from `first` up to the next run's have one script.
typedef struct {
  int32_t first, script;
} ScriptRun;

#include "ops/text/script_table.h"

static int32_t script_of(int32_t code) {
  size_t low = 0, high = COUNT_OF(SCRIPT_RUNS);
  while (high - low > 1) {
    const size_t middle = (low + high) / 2;
    if (SCRIPT_RUNS[middle].first <= code) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return SCRIPT_RUNS[low].script;
}

static Status infer_script(const Call *call) {
  if (call->inputs[0].dtype != DTYPE_INT32) return fail_dtype(call->inputs[0].dtype);
  call->outputs[0] = tensor_description(DTYPE_INT32, &call->inputs[0].shape);
  return OK;
}

static Status run_script(const Call *call) {
  const int64_t count = tensor_count(&call->inputs[0]);
  for (int64_t i = 0; i < count; i++) call->outputs[0].i32[i] = script_of(call->inputs[0].i32[i]);
  return OK;
}

static const Op OP_UNICODE_SCRIPT = {.name = "unicode_script",
                                     .infer = infer_script,
                                     .run = run_script,
                                     .any_rank = true,
                                     .keeps_axis = keeps_broadcast_axes};

Value op_unicode_script(Builder *b, Value codes) {
  return emit(b, &(NodeSpec){.op = &OP_UNICODE_SCRIPT, INPUTS(codes)});
}
