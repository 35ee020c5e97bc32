#include "ops/image/regions.h"

#include <math.h>

#include "base/host.h"
#include "ops/array/gather.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/math/elementwise.h"
#include "tensor/cast.h"

static Status infer_argmax(const Call *call) {
  const RegionBins *bins = call->params;
  const Tensor *images = &call->inputs[0], *corners = &call->inputs[1];
  if (!dtype_is_float(images->dtype)) return fail_dtype(images->dtype);
  TRY(require_same_dtype(images, corners));
  TRY(require_rank(images, 4, "The images"));
  if (!shape_compatible(&corners->shape, &SHAPE(images->shape.dims[0], UNKNOWN, 4))) {
    return fail(ERROR_SHAPE, "Regions of shape %s do not fit images of shape %s.",
                shape_text(&corners->shape).text, shape_text(&images->shape).text);
  }
  if (bins->height < 1 || bins->width < 1) return fail(ERROR_SHAPE, "A region needs some bins.");
  const Shape shape = SHAPE(images->shape.dims[0], corners->shape.dims[1], images->shape.dims[1],
                            bins->height, bins->width);
  call->outputs[0] = tensor_description(DTYPE_INT64, &shape);
  return OK;
}

typedef struct {
  int64_t begin, end;
} Cells;

// NaN gives 0.
static int64_t clamp_cell(double cell, int64_t size) {
  return (int64_t)fmin(fmax(cell, 0), (double)size);
}

// `first` is the index among `corners` of the region's first coordinate on this axis.
static Cells bin_cells(const Call *call, int64_t first, int64_t bin, int64_t bins, int64_t size) {
  const double scale = ((const RegionBins *)call->params)->scale;
  const double begin = round(tensor_number(&call->inputs[1], first) * scale);
  const double last = round(tensor_number(&call->inputs[1], first + 2) * scale);
  const double length = fmax(last - begin + 1, 1);
  return (Cells){clamp_cell(begin + floor((double)bin * length / (double)bins), size),
                 clamp_cell(begin + ceil((double)(bin + 1) * length / (double)bins), size)};
}

static int64_t first_maximum(const Tensor *images, int64_t plane, Cells rows, Cells columns) {
  const int64_t channels = images->shape.dims[1];
  const int64_t height = images->shape.dims[2], width = images->shape.dims[3];
  int64_t best = -1;
  double maximum = 0;
  for (int64_t row = rows.begin; row < rows.end; row++) {
    for (int64_t column = columns.begin; column < columns.end; column++) {
      const int64_t index = (plane % channels * height + row) * width + column;
      const double value = tensor_number(images, (plane * height + row) * width + column);
      if (best >= 0 && (value <= maximum || isnan(maximum))) continue;
      best = index;
      maximum = value;
    }
  }
  return best;
}

static Status run_argmax(const Call *call) {
  const RegionBins *bins = call->params;
  const Tensor *images = &call->inputs[0], *indices = &call->outputs[0];
  const int64_t *sizes = images->shape.dims, regions = indices->shape.dims[1];
  int64_t *index = indices->i64;
  for (int64_t grid = 0; grid < sizes[0] * regions * sizes[1]; grid++) {
    const int64_t region = grid / sizes[1], plane = region / regions * sizes[1] + grid % sizes[1];
    for (int64_t i = 0; i < bins->height; i++) {
      const Cells rows = bin_cells(call, 4 * region + 1, i, bins->height, sizes[2]);
      for (int64_t j = 0; j < bins->width; j++) {
        const Cells columns = bin_cells(call, 4 * region, j, bins->width, sizes[3]);
        *index++ = first_maximum(images, plane, rows, columns);
      }
    }
    TRY(host_check_interrupt(sizes[2] * sizes[3] + bins->height * bins->width));
  }
  return OK;
}

// Gives the index of each bin's first maximum in its image, and -1 for an empty bin.
static const Op OP_REGION_ARGMAX = {.name = "region_argmax",
                                    .infer = infer_argmax,
                                    .run = run_argmax,
                                    .keeps_axis = keeps_first_axes};

// As a gather, it needs no gradient rule of its own.
Value op_pool_regions(Builder *b, Value images, Value corners, RegionBins bins) {
  const Value indices =
      emit(b, &(NodeSpec){.op = &OP_REGION_ARGMAX, PARAMS(bins), INPUTS(images, corners)});
  const Value maxima =
      op_gather(b, op_merge_axes(b, images, 1, 4), op_binary_number(b, BINARY_MAXIMUM, indices, 0),
                (Indexing){.axis = 1, .batch_rank = 1});
  return op_select(b, op_binary_number(b, BINARY_LESS, indices, 0),
                   op_scalar(b, value_dtype(images), 0), maxima);
}
