#include "ops/nn/flipped_kernel.h"

#include "base/counts.h"
#include "base/threads.h"
#include "kernels/kernels.h"

enum { CHANNELS_AT_ONCE = 16 }; // A cache line of the result.

static void flip_cells(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Call *call = context;
  const int32_t last = call->inputs->shape.rank - 1;
  const int64_t *dims = call->inputs->shape.dims, *flipped = call->outputs->shape.dims;
  const int64_t group_channels = dims[last - 1], filters = dims[last];
  const int64_t group_filters = flipped[last - 1], channels = flipped[last];
  const int64_t size = group_channels * filters, count = tensor_count(call->inputs);
  for (int64_t cell = begin; cell < end; cell++) {
    const float *source = call->inputs->f32 + cell * size;
    float *target = call->outputs->f32 + count - (cell + 1) * size;
    if (group_channels == 1 && group_filters == 1) {
      memcpy(target, source, (size_t)size * sizeof *target);
      continue;
    }
    for (int64_t group = 0; group < filters / group_filters; group++) {
      for (int64_t i = 0; i < group_channels; i += CHANNELS_AT_ONCE) {
        kernels()->transpose(source + i * filters + group * group_filters, filters,
                             target + group * group_channels + i, channels,
                             smaller(CHANNELS_AT_ONCE, group_channels - i), group_filters);
      }
    }
  }
}

static Status run_flip(const Call *call) {
  const Shape *shape = &call->inputs->shape;
  const int64_t cells = shape_span(shape, 0, shape->rank - 2);
  call->outputs->buffer->lasting = true; // Each slice of a batch would pack it again.
  return parallel_for(cells, 2 * shape_count(shape) / cells, flip_cells, call);
}

static const Op OP_FLIPPED_KERNEL = {.name = "flipped_kernel", .run = run_flip};

Value op_flipped_kernel(Builder *b, Value kernel, int64_t groups) {
  Tensor type = tensor_describe(value_type(kernel));
  type.shape.dims[type.shape.rank - 2] = value_size(kernel, -1) / groups;
  type.shape.dims[type.shape.rank - 1] = value_size(kernel, -2) * groups;
  return emit(b, &(NodeSpec){.op = &OP_FLIPPED_KERNEL, INPUTS(kernel), .outputs = &type});
}
