#include "ops/control/list_slices.h"

#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensor/cast.h"

Value op_list_set_growing(Builder *b, Value list, Value index, Value item) {
  const Value needed = op_binary_number(b, BINARY_ADD, op_cast(b, index, DTYPE_INT64), 1);
  const Value length = op_maximum(b, op_list_length(b, list), needed);
  return op_list_set(b, op_list_resize(b, list, length), index, item);
}

// A loop that changes a list once for each position from 0 up to `count`.
typedef struct Filling Filling;
struct Filling {
  Value (*change)(Builder *b, const Filling *filling, Value list, Value position);
  Value count, source, indices, lengths;
  bool grows;
};

static void has_more(Builder *b, const Value *arguments, Value *results, const void *context) {
  results[0] = op_less(b, arguments[0], ((const Filling *)context)->count);
}

static void fill_one(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Filling *filling = context;
  results[0] = op_binary_number(b, BINARY_ADD, arguments[0], 1);
  results[1] = filling->change(b, filling, arguments[1], arguments[0]);
}

static Value fill(Builder *b, Value list, const Filling *filling) {
  const Value initial[] = {op_integer(b, DTYPE_INT64, 0), list};
  Value results[2];
  op_loop(b, (Body){has_more, filling}, (Body){fill_one, filling}, initial, results, 2);
  return results[1];
}

static Value put(Builder *b, const Filling *filling, Value list, Value index, Value item) {
  return (filling->grows ? op_list_set_growing : op_list_set)(b, list, index, item);
}

static Value gather_one(Builder *b, const Filling *filling, Value list, Value position) {
  const Value index = op_list_get(b, filling->indices, position);
  return op_list_set(b, list, position, op_list_get(b, filling->source, index));
}

// Whether the indices are known to name each of the list's items in turn, as those around
// TensorFlow 1's loops do.
static bool names_all_items(Value list, Value indices) {
  const Tensor *known = value_constant(indices);
  const int64_t length = value_list_length(list);
  bool names_all = value_dtype(list) == DTYPE_LIST && known != NULL && length > 0 &&
                   dtype_is_integer(known->dtype) && shape_equal(&known->shape, &SHAPE(length));
  for (int64_t i = 0; names_all && i < length; i++) names_all = tensor_integer(known, i) == i;
  return names_all;
}

Value op_list_gather(Builder *b, Value list, Value indices) {
  if (names_all_items(list, indices)) return op_list_stack(b, list);
  const Value positions = op_list_unstack(b, indices);
  const Filling filling = {gather_one, op_list_length(b, positions), list, .indices = positions};
  const DType dtype = value_type(list)->item_dtype;
  const Value blank = op_list_create(b, dtype, filling.count, op_list_item_sizes(b, list));
  return op_list_stack(b, fill(b, blank, &filling));
}

static Value scatter_one(Builder *b, const Filling *filling, Value list, Value position) {
  const Value index = op_list_get(b, filling->indices, position);
  return put(b, filling, list, index, op_list_get(b, filling->source, position));
}

Value op_list_scatter(Builder *b, Value list, Value indices, Value x, bool grows) {
  if (names_all_items(list, indices) && value_type(list)->item_dtype == value_dtype(x) &&
      shape_is_known(value_shape(x)) && shape_compatible(value_shape(x), value_shape(list))) {
    return op_list_unstack(b, x);
  }
  const Value positions = op_list_unstack(b, indices), slices = op_list_unstack(b, x);
  Value count = op_list_length(b, positions);
  count = op_require(b, count, op_equal(b, count, op_list_length(b, slices)),
                     "There must be as many indices as slices.");
  return fill(b, list, &(Filling){scatter_one, count, slices, positions, .grows = grows});
}

static Value split_one(Builder *b, const Filling *filling, Value list, Value position) {
  const Value end = op_list_get(b, filling->indices, position);
  const Value begin = op_subtract(b, end, op_list_get(b, filling->lengths, position));
  return put(b, filling, list, position, op_slice_between(b, filling->source, 0, begin, end));
}

Value op_list_split(Builder *b, Value list, Value x, Value lengths, bool grows) {
  lengths = op_cast(b, lengths, DTYPE_INT64);
  const Value fits =
      op_equal(b, op_reduce_all(b, REDUCE_SUM, op_abs(b, lengths)), op_size_of(b, x, 0));
  lengths = op_require(b, lengths, op_and(b, fits, op_equal(b, lengths, op_abs(b, lengths))),
                       "The lengths must not be negative, and must add up to the first size.");
  const Value ends = op_list_unstack(b, op_scan(b, lengths, (ScanParams){.kind = SCAN_SUM}));
  const Value count = op_list_length(b, ends);
  return fill(b, list, &(Filling){split_one, count, x, ends, op_list_unstack(b, lengths), grows});
}
