#include "ops/array/slice.h"

#include <inttypes.h>

#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/independence/row_rules.h"
#include "tensor/cast.h"

enum { BEGIN = 1, END, STEP, UPDATE };

// What a slice takes of one axis. The size may be UNKNOWN.
typedef struct {
  int64_t begin, size, step;
} Cut;

static const Cut UNKNOWN_CUT = {0, UNKNOWN, 1};

static int64_t bound(const Call *call, int32_t input, int32_t entry) {
  return tensor_integer(&call->inputs[input], entry);
}

static bool knows(const Call *call, int32_t input) {
  return tensor_has_data(&call->inputs[input]);
}

// Going backwards, the bounds run from `size` - 1 down to -1.
static int64_t clamp_bound(int64_t index, int64_t size, bool backwards) {
  if (index < 0) index += size;
  const int64_t low = backwards ? -1 : 0, high = size + low;
  return index < low ? low : index > high ? high : index;
}

static Status cut_range(const Call *call, int32_t i, int64_t size, Cut *cut) {
  const SliceEntry *entry = &((const SliceParams *)call->params)->entries[i];
  if (!knows(call, STEP)) return OK;
  const int64_t step = bound(call, STEP, i);
  if (step == 0) return fail(ERROR_ARGUMENT, "The step of a slice must not be 0.");
  if (size == UNKNOWN || !(entry->open_begin || knows(call, BEGIN)) ||
      !(entry->open_end || knows(call, END))) {
    return OK;
  }
  const bool backwards = step < 0;
  const int64_t first = backwards ? INT64_MAX : INT64_MIN, last = backwards ? INT64_MIN : INT64_MAX;
  const int64_t begin =
      clamp_bound(entry->open_begin ? first : bound(call, BEGIN, i), size, backwards);
  const int64_t end = clamp_bound(entry->open_end ? last : bound(call, END, i), size, backwards);
  const bool is_empty = backwards ? begin <= end : begin >= end;
  *cut = (Cut){begin, is_empty ? 0 : (end - begin + (backwards ? 1 : -1)) / step + 1, step};
  return OK;
}

static Status cut_extent(const Call *call, int32_t i, int64_t size, Cut *cut) {
  if (!knows(call, END)) return OK;
  const int64_t begin = knows(call, BEGIN) ? bound(call, BEGIN, i) : 0,
                extent = bound(call, END, i);
  if (begin < 0 || extent < -1 || (size != UNKNOWN && (begin > size || extent > size - begin))) {
    return fail(ERROR_ARGUMENT,
                "A slice of %" PRId64 " elements from index %" PRId64
                " does not fit axis %d of %s.",
                extent, begin, i, shape_text(&call->inputs[0].shape).text);
  }
  const int64_t rest = size != UNKNOWN && knows(call, BEGIN) ? size - begin : UNKNOWN;
  *cut = (Cut){begin, extent == -1 ? rest : extent, 1};
  return OK;
}

static Status cut_index(const Call *call, int32_t i, int64_t size, Cut *cut) {
  if (knows(call, STEP) && bound(call, STEP, i) <= 0) {
    return fail(ERROR_ARGUMENT, "The step of a single index must be positive.");
  }
  if (size == UNKNOWN || !knows(call, BEGIN)) return OK;
  const int64_t index = bound(call, BEGIN, i);
  if (index < -size || index >= size) return fail_index(index, size);
  *cut = (Cut){index < 0 ? index + size : index, 1, 1};
  return OK;
}

static Status add_cut(View *view, Cut cut, int64_t stride) {
  const int32_t axis = view->shape.rank;
  TRY(shape_append(&view->shape, cut.size));
  view->strides[axis] = stride;
  view_narrow(view, axis, cut.begin, cut.size, cut.step);
  return OK;
}

static Status keep_axes(const View *x, int32_t count, int32_t *axis, View *view) {
  for (; count > 0; count--, ++*axis) {
    TRY(add_cut(view, (Cut){0, x->shape.dims[*axis], 1}, x->strides[*axis]));
  }
  return OK;
}

static Status add_entry(const Call *call, int32_t i, int64_t size, int64_t stride, View *view) {
  const SliceKind kind = ((const SliceParams *)call->params)->entries[i].kind;
  Cut cut = UNKNOWN_CUT;
  if (kind == SLICE_INDEX) {
    TRY(cut_index(call, i, size, &cut));
    view->offset += cut.begin * stride;
    return OK;
  }
  TRY(kind == SLICE_RANGE ? cut_range(call, i, size, &cut) : cut_extent(call, i, size, &cut));
  return add_cut(view, cut, stride);
}

// The number of axes that an ellipsis stands for.
static Status count_spare_axes(const SliceParams *params, const Shape *shape, int32_t *spare) {
  int32_t ellipses = 0;
  *spare = shape->rank;
  for (int32_t i = 0; i < params->count; i++) {
    const SliceKind kind = params->entries[i].kind;
    ellipses += kind == SLICE_ELLIPSIS;
    *spare -= kind != SLICE_ELLIPSIS && kind != SLICE_NEW_AXIS;
  }
  if (ellipses > 1) return fail(ERROR_ARGUMENT, "A slice may have only one ellipsis.");
  if (*spare >= 0) return OK;
  return fail(ERROR_SHAPE, "The slice takes %d axes, but its input has shape %s.",
              shape->rank - *spare, shape_text(shape).text);
}

// The slice of `tensor`, which has input 0's shape. Before the run only its shape has a meaning.
static Status find_view(const Call *call, const Tensor *tensor, View *view) {
  const SliceParams *params = call->params;
  View x = {.shape = tensor->shape};
  if (tensor_has_data(tensor)) x = whole_view(tensor);
  int32_t spare, axis = 0;
  *view = (View){.tensor = tensor};
  TRY(count_spare_axes(params, &x.shape, &spare));
  for (int32_t i = 0; i < params->count; i++) {
    const SliceKind kind = params->entries[i].kind;
    if (kind == SLICE_ELLIPSIS) {
      TRY(keep_axes(&x, spare, &axis, view));
    } else if (kind == SLICE_NEW_AXIS) {
      TRY(add_cut(view, (Cut){0, 1, 1}, 0));
    } else {
      TRY(add_entry(call, i, x.shape.dims[axis], x.strides[axis], view));
      axis++;
    }
  }
  return keep_axes(&x, x.shape.rank - axis, &axis, view);
}

static Status infer_slice(const Call *call) {
  const SliceParams *params = call->params;
  for (int32_t i = BEGIN; i <= STEP; i++) {
    TRY(require_integer_vector(&call->inputs[i], params->count, "The bounds of a slice"));
  }
  View view;
  TRY(find_view(call, &call->inputs[0], &view));
  call->outputs[0] = tensor_description(call->inputs[0].dtype, &view.shape);
  return OK;
}

static Status run_slice(const Call *call) {
  View view;
  TRY(find_view(call, &call->inputs[0], &view));
  return view_extract(&view, &call->outputs[0]);
}

#define BOUNDS (INPUT_BIT(BEGIN) | INPUT_BIT(END) | INPUT_BIT(STEP))

const Op OP_SLICE = {.name = "slice",
                     .infer = infer_slice,
                     .run = run_slice,
                     .value_inputs = BOUNDS,
                     .allocates = true,
                     .derive_rows = rows_of_slice};

int64_t slice_first_column(const Node *node) {
  const SliceParams *params = node->params;
  const Shape *whole = value_shape(node->inputs[0]);
  Shape widened = node->outputs->shape;
  const int32_t axis = whole->rank - 1, last = params->count - 1;
  if (axis < 0 || widened.rank != whole->rank || widened.dims[axis] == whole->dims[axis]) {
    return UNKNOWN;
  }
  widened.dims[axis] = whole->dims[axis];
  bool is_plain = shape_equal(&widened, whole);
  for (int32_t i = 0; i <= last && is_plain; i++) {
    const SliceKind kind = params->entries[i].kind;
    is_plain = kind == SLICE_EXTENT || (kind == SLICE_ELLIPSIS && i < last) ||
               (kind == SLICE_RANGE && tensor_integer(value_type(node->inputs[STEP]), i) == 1);
  }
  if (!is_plain) return UNKNOWN;
  const SliceEntry *entry = &params->entries[last];
  if (entry->kind == SLICE_RANGE && entry->open_begin) return 0;
  return clamp_bound(tensor_integer(value_type(node->inputs[BEGIN]), last), whole->dims[axis],
                     false);
}

int32_t slice_reversed_axis(const Node *node) {
  const SliceParams *params = node->params;
  const int32_t last = params->count - 1;
  bool reverses = shape_equal(&node->outputs->shape, value_shape(node->inputs[0]));
  for (int32_t i = 0; i <= last && reverses; i++) {
    reverses = params->entries[i].kind == SLICE_RANGE &&
               tensor_integer(value_type(node->inputs[STEP]), i) == (i < last ? 1 : -1);
  }
  return reverses ? last : UNKNOWN;
}

static Status infer_slice_update(const Call *call) {
  TRY(require_same_dtype(&call->inputs[0], &call->inputs[UPDATE]));
  TRY(infer_slice(call));
  TRY(require_broadcast(&call->inputs[UPDATE].shape, &call->outputs[0].shape));
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return OK;
}

static Status run_slice_update(const Call *call) {
  View target;
  TRY(copy_unless_in_place(call));
  TRY(find_view(call, &call->outputs[0], &target));
  const View update = broadcast_view(&call->inputs[UPDATE], &target.shape);
  return view_copy(&update, &target);
}

const Op OP_SLICE_UPDATE = {.name = "slice_update",
                            .infer = infer_slice_update,
                            .run = run_slice_update,
                            .value_inputs = BOUNDS,
                            .in_place = INPUT_BIT(0)};

Slice node_slice(const Node *node) {
  return (Slice){*(const SliceParams *)node->params, node->inputs[BEGIN], node->inputs[END],
                 node->inputs[STEP]};
}

// A vector with `rest` for each axis before `axis`, and then `last`.
static Value axis_bounds(Builder *b, int32_t axis, int64_t rest, int64_t last) {
  int64_t bounds[MAX_RANK];
  for (int32_t i = 0; i <= axis; i++) bounds[i] = i < axis ? rest : last;
  return op_integers(b, DTYPE_INT64, bounds, axis + 1);
}

Slice region_slice(Builder *b, const Region *region) {
  const Value begin = op_integers(b, DTYPE_INT64, region->start, region->shape.rank);
  return block_slice(b, begin, op_integers(b, DTYPE_INT64, region->shape.dims, region->shape.rank));
}

// A range of one axis, which here counts from the start only. INT64_MAX and INT64_MIN reach the
// ends.
static Slice axis_slice(Builder *b, int32_t axis, int64_t begin, int64_t end, int64_t step) {
  axis = builder_axis(b, axis, MAX_RANK);
  Slice slice = {{.count = axis + 1},
                 axis_bounds(b, axis, 0, begin),
                 axis_bounds(b, axis, 0, end),
                 axis_bounds(b, axis, 1, step)};
  for (int32_t i = 0; i < axis; i++) {
    slice.params.entries[i] = (SliceEntry){SLICE_RANGE, true, true};
  }
  return slice;
}

Slice block_slice(Builder *b, Value begin, Value sizes) {
  int64_t count = value_size(begin, 0) != UNKNOWN ? value_size(begin, 0) : value_size(sizes, 0);
  builder_check(b, require_integer_vector(value_type(begin), UNKNOWN, "The bounds of a slice"));
  if (count == UNKNOWN) builder_lack(b, "The number of a slice's bounds");
  if (count > MAX_RANK) builder_fail(b, ERROR_SHAPE, "A slice has more bounds than axes.");
  if (!builder_ok(b)) count = 0;
  Slice slice = {{.count = (int32_t)count}, begin, sizes, axis_bounds(b, (int32_t)count - 1, 1, 1)};
  for (int32_t i = 0; i < count; i++) slice.params.entries[i].kind = SLICE_EXTENT;
  return slice;
}

#define SLICE_INPUTS(x, slice) x, (slice)->begin, (slice)->end, (slice)->step

Value op_slice(Builder *b, Value x, const Slice *slice) {
  const NodeSpec spec = {.op = &OP_SLICE, PARAMS(slice->params), INPUTS(SLICE_INPUTS(x, slice))};
  return fold_known_sizes(b, emit(b, &spec));
}

Value op_slice_update(Builder *b, Value x, const Slice *slice, Value update) {
  return emit(b, &(NodeSpec){.op = &OP_SLICE_UPDATE,
                             PARAMS(slice->params),
                             INPUTS(SLICE_INPUTS(x, slice), update)});
}

Value op_slice_block(Builder *b, Value x, Value begin, Value sizes) {
  const Slice slice = block_slice(b, begin, sizes);
  const Shape known = known_sizes(sizes);
  const Value block = op_slice(b, x, &slice);
  return value_refine(block, &known);
}

Value op_slice_axis(Builder *b, Value x, int32_t axis, int64_t begin, int64_t end, int64_t step) {
  axis = builder_axis(b, axis, value_rank(x));
  const int64_t size = value_size(x, axis);
  if (begin == 0 && step == 1 && end >= (size == UNKNOWN ? INT64_MAX : size)) return x;
  const Slice slice = axis_slice(b, axis, begin, end, step);
  return op_slice(b, x, &slice);
}

Value op_slice_between(Builder *b, Value x, int32_t axis, Value begin, Value end) {
  axis = builder_axis(b, axis, value_rank(x));
  Slice slice = axis_slice(b, axis, 0, 0, 1);
  const Value others = axis_bounds(b, axis - 1, 0, 0);
  slice.begin = JOIN_SIZES(b, others, begin);
  slice.end = JOIN_SIZES(b, others, end);
  return op_slice(b, x, &slice);
}

Value op_pick(Builder *b, Value x, int32_t axis, int64_t index) {
  axis = builder_axis(b, axis, value_rank(x));
  Slice slice = axis_slice(b, axis, index, index, 1);
  slice.params.entries[axis].kind = SLICE_INDEX;
  return op_slice(b, x, &slice);
}

Value op_reverse(Builder *b, Value x, int32_t axis) {
  return op_slice_axis(b, x, axis, INT64_MAX, INT64_MIN, -1);
}
