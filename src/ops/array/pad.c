#include "ops/array/pad.h"

#include <inttypes.h>

#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/scan.h"
#include "tensor/cast.h"

enum { BEFORE, AFTER };

static int64_t width_of(const Tensor *widths, int32_t axis, int32_t side) {
  return tensor_integer(widths, 2 * (int64_t)axis + side);
}

static Status check_width(PadMode mode, int64_t width, int64_t size) {
  const bool mirrors = mode != PAD_CONSTANT && size != UNKNOWN && width > 0;
  if (width >= 0 && !(mirrors && width > size - (mode == PAD_REFLECT))) return OK;
  return fail(ERROR_ARGUMENT, "A border of width %" PRId64 " is %s.", width,
              width < 0 ? "negative" : "wider than what it mirrors");
}

static Status infer_pad(const Call *call) {
  const Tensor *x = &call->inputs[0], *widths = &call->inputs[1];
  TRY(require_indices(widths, "The widths of borders"));
  TRY(require_one_element(&call->inputs[2], x->dtype, "The value of a border"));
  if (!shape_compatible(&widths->shape, &SHAPE(x->shape.rank, 2))) {
    return fail(ERROR_SHAPE, "The widths of borders must have shape (%d, 2), not %s.",
                x->shape.rank, shape_text(&widths->shape).text);
  }
  Shape shape = tensor_has_data(widths) ? x->shape : shape_of_rank(x->shape.rank);
  for (int32_t i = 0; tensor_has_data(widths) && i < shape.rank; i++) {
    for (int32_t side = BEFORE; side <= AFTER; side++) {
      const int64_t width = width_of(widths, i, side);
      TRY(check_width(*(const PadMode *)call->params, width, x->shape.dims[i]));
      shape.dims[i] = size_add(shape.dims[i], width);
    }
  }
  call->outputs[0] = tensor_description(x->dtype, &shape);
  return OK;
}

// Writes the border on one side of the finished part of the result.
static Status write_border(const Call *call, const View *finished, int32_t axis, int32_t side) {
  const PadMode mode = *(const PadMode *)call->params;
  const int64_t width = width_of(&call->inputs[1], axis, side), size = finished->shape.dims[axis];
  const int64_t skipped = mode == PAD_REFLECT;
  View border = *finished, source = *finished;
  view_narrow(&border, axis, side == BEFORE ? -width : size, width, 1);
  view_narrow(&source, axis, side == BEFORE ? width - 1 + skipped : size - 1 - skipped, width, -1);
  if (mode == PAD_CONSTANT) source = (View){.tensor = &call->inputs[2], .shape = border.shape};
  return view_copy(&source, &border);
}

// The finished part starts as the interior, and grows along one axis at a time.
static Status run_pad(const Call *call) {
  const Tensor *y = &call->outputs[0], *widths = &call->inputs[1];
  const View x = whole_view(&call->inputs[0]);
  View finished = whole_view(y);
  finished.shape = x.shape;
  for (int32_t i = 0; i < x.shape.rank; i++) {
    finished.offset += width_of(widths, i, BEFORE) * finished.strides[i];
  }
  TRY(view_copy(&x, &finished));
  for (int32_t i = x.shape.rank - 1; i >= 0; i--) {
    TRY(write_border(call, &finished, i, BEFORE));
    TRY(write_border(call, &finished, i, AFTER));
    view_narrow(&finished, i, -width_of(widths, i, BEFORE), y->shape.dims[i], 1);
  }
  return OK;
}

static int32_t keeps_unpadded_axes(const Call *call, int32_t input, int32_t axis) {
  const Tensor *widths = &call->inputs[1];
  const bool is_unpadded = input == 0 && tensor_has_data(widths) &&
                           tensor_integer(widths, 2 * (int64_t)axis) == 0 &&
                           tensor_integer(widths, 2 * (int64_t)axis + 1) == 0;
  return is_unpadded ? axis : NO_AXIS;
}

const Op OP_PAD = {.name = "pad",
                   .infer = infer_pad,
                   .run = run_pad,
                   .value_inputs = INPUT_BIT(1),
                   .keeps_axis = keeps_unpadded_axes};

static bool has_no_border(Value widths, int32_t begin, int32_t end) {
  const Tensor *known = value_constant(widths);
  if (known == NULL || !dtype_is_integer(known->dtype)) return false;
  if (tensor_count(known) < INT64_C(2) * end) return false;
  for (int32_t i = begin; i < end; i++) {
    if (width_of(known, i, BEFORE) != 0 || width_of(known, i, AFTER) != 0) return false;
  }
  return true;
}

Value op_pad(Builder *b, Value x, Value widths, PadMode mode, Value filler) {
  const Value y = emit(b, &(NodeSpec){.op = &OP_PAD, PARAMS(mode), INPUTS(x, widths, filler)});
  return builder_ok(b) && has_no_border(widths, 0, value_rank(x)) ? x : y;
}

// Padding the indices of an axis tells which element each padded one came from.
static Value fold_axis(Builder *b, Value padded, Value widths, PadMode mode, int32_t axis,
                       Value size) {
  const Value own_widths = op_slice_axis(b, widths, 0, axis, axis + 1, 1);
  const Value sources = op_pad(b, op_iota(b, size), own_widths, mode, op_zero(b, DTYPE_INT64));
  const Value sizes = JOIN_SIZES(b, op_sizes_of(b, padded, 0, axis), size,
                                 op_sizes_of(b, padded, axis + 1, value_rank(padded)));
  return op_scatter(b, op_zeros(b, value_dtype(padded), sizes), sources, padded,
                    (Indexing){.axis = axis}, SCATTER_ADD);
}

Value op_unpad(Builder *b, Value padded, Value widths, PadMode mode) {
  const int32_t rank = value_rank(padded);
  if (rank == UNKNOWN) return builder_lack(b, "The rank of an operand");
  widths = op_cast(b, op_ensure_shape(b, widths, &SHAPE(rank, 2)), DTYPE_INT64);
  const Value before = op_pick(b, widths, 1, BEFORE), after = op_pick(b, widths, 1, AFTER);
  const Value sizes = op_subtract(b, op_shape_of(b, padded), op_add(b, before, after));
  if (mode == PAD_CONSTANT) return op_slice_block(b, padded, before, sizes);
  for (int32_t i = 0; i < rank; i++) {
    if (has_no_border(widths, i, i + 1)) continue;
    padded = fold_axis(b, padded, widths, mode, i, op_pick(b, sizes, 0, i));
  }
  return padded;
}

Value op_pad_widths(Builder *b, const int64_t *before, const int64_t *after, int32_t rank) {
  if (rank == UNKNOWN) return builder_lack(b, "The rank of an operand");
  int64_t widths[2 * MAX_RANK];
  for (int32_t i = 0; i < rank; i++) {
    widths[2 * i + BEFORE] = before[i];
    widths[2 * i + AFTER] = after[i];
  }
  return op_reshape_to(b, op_integers(b, DTYPE_INT64, widths, INT64_C(2) * rank), &SHAPE(rank, 2));
}
