#include "ops/nn/normalize_rows.h"

#include "base/threads.h"
#include "kernels/gemm.h"
#include "ops/independence/axis_rules.h"

typedef struct {
  const float *x;
  float *result;
  int64_t length;
  float epsilon;
  Epilogue epilogue;
} Normalization;

static void normalize_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Normalization *n = context;
  for (int64_t at = begin * n->length; at < end * n->length; at += n->length) {
    const Epilogue epilogue = epilogue_at(&n->epilogue, 0, at);
    kernels()->normalize(n->x + at, n->epsilon, &epilogue, n->result + at, n->length);
  }
}

static Status run_normalize(const Call *call) {
  const Tensor *x = &call->inputs[0];
  const Normalization n = {x->f32, call->outputs[0].f32, x->shape.dims[x->shape.rank - 1],
                           call->inputs[1].f32[0], epilogue_from_params(call->params, call)};
  return parallel_for(tensor_count(x) / n.length, 2 * n.length, normalize_rows, &n);
}

static int32_t keeps_leading_axes(const Call *call, int32_t input, int32_t axis) {
  return (input == 0 ? keeps_all_but_last : keeps_residual_batch)(call, input, axis);
}

const Op OP_NORMALIZE = {.name = "normalize",
                         .infer = infer_like_inputs,
                         .run = run_normalize,
                         .in_place = INPUT_BIT(0),
                         .keeps_axis = keeps_leading_axes};
