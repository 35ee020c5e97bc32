#include "ops/array/sets.h"

#include "base/host.h"
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"
#include "ops/math/elementwise.h"

enum { WORK_PER_LOOKUP = 20 };

Value op_sort_order(Builder *b, Value x) {
  return op_top_k(b, op_unary(b, UNARY_INVERT_BITS, x), op_size_of(b, x, 0)).indices;
}

static Status infer_search_sorted(const Call *call) {
  const Tensor *sorted = &call->inputs[0], *values = &call->inputs[1];
  int32_t last;
  TRY(require_same_dtype(sorted, values));
  if (!dtype_is_float(sorted->dtype) && !dtype_is_integer(sorted->dtype)) {
    return fail_dtype(sorted->dtype);
  }
  TRY(axis_resolve(-1, sorted->shape.rank, &last));
  Shape rows = sorted->shape;
  rows.dims[last] = UNKNOWN;
  if (!shape_compatible(&rows, &values->shape)) {
    return fail(ERROR_SHAPE, "Can't search rows of shape %s for values of shape %s.",
                shape_text(&sorted->shape).text, shape_text(&values->shape).text);
  }
  call->outputs[0] = tensor_description(DTYPE_INT64, &values->shape);
  return OK;
}

static int64_t count_below(const uint64_t *sorted, int64_t count, uint64_t key,
                           bool counts_equals) {
  int64_t low = 0;
  for (int64_t high = count; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (sorted[middle] < key || (counts_equals && sorted[middle] == key)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static Status run_search_sorted(const Call *call) {
  const Tensor *y = &call->outputs[0];
  const int32_t last = y->shape.rank - 1;
  const int64_t width = call->inputs[0].shape.dims[last], count = tensor_count(y);
  uint64_t *sorted, *values;
  TRY(order_keys(&call->inputs[0], call->scratch, &sorted));
  TRY(order_keys(&call->inputs[1], call->scratch, &values));
  for (int64_t i = 0; i < count; i++) {
    y->i64[i] = count_below(sorted + i / y->shape.dims[last] * width, width, values[i],
                            *(const bool *)call->params);
    TRY(host_check_interrupt(WORK_PER_LOOKUP));
  }
  return OK;
}

static int32_t keeps_searched_axes(const Call *call, int32_t input, int32_t axis) {
  return input == 1 ? axis : keeps_all_but_last(call, input, axis);
}

static const Op OP_SEARCH_SORTED = {.name = "search_sorted",
                                    .infer = infer_search_sorted,
                                    .run = run_search_sorted,
                                    .keeps_axis = keeps_searched_axes};

Value op_search_sorted(Builder *b, Value sorted, Value values, bool counts_equals) {
  return emit(b,
              &(NodeSpec){.op = &OP_SEARCH_SORTED, PARAMS(counts_equals), INPUTS(sorted, values)});
}

static Status infer_distinct(const Call *call) {
  int32_t first;
  TRY(axis_resolve(0, call->inputs[0].shape.rank, &first));
  call->outputs[0] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN));
  call->outputs[1] = tensor_description(DTYPE_INT64, &SHAPE(call->inputs[0].shape.dims[first]));
  return OK;
}

// The first index that had the key, which may be this one.
static Status first_index(Arena *arena, Map *seen, Span key, int64_t index, int64_t *first) {
  TRY(host_check_interrupt(WORK_PER_LOOKUP));
  *first = map_get(seen, key);
  if (*first != NOT_FOUND) return OK;
  *first = index;
  return map_put(arena, seen, key, index);
}

static Status find_equal_elements(const Tensor *x, Arena *arena, int64_t *firsts) {
  const size_t width = dtype_size(x->dtype);
  const int64_t count = tensor_count(x);
  uint64_t *keys = NULL;
  Map seen = {0};
  if (dtype_is_float(x->dtype)) TRY(order_keys(x, arena, &keys));
  for (int64_t i = 0; i < count; i++) {
    Span key = {x->bytes + (size_t)i * width, width};
    if (dtype_holds_bytes(x->dtype)) key = x->strings[i];
    if (keys != NULL) key = (Span){(const uint8_t *)&keys[i], sizeof *keys};
    firsts[i] = i;
    if (keys == NULL || keys[i] != NAN_KEY) TRY(first_index(arena, &seen, key, i, &firsts[i]));
  }
  return OK;
}

static Status run_distinct(const Call *call) {
  const Tensor *x = &call->inputs[0];
  const int64_t count = x->shape.dims[0], width = shape_span(&x->shape, 1, x->shape.rank);
  int64_t *elements, *firsts, found = 0;
  Map seen = {0};
  TRY_ALLOC(elements = ARENA_NEW(call->scratch, int64_t, tensor_count(x)));
  TRY_ALLOC(firsts = ARENA_NEW(call->scratch, int64_t, count));
  TRY(find_equal_elements(x, call->scratch, elements));
  TRY(tensor_allocate(&call->outputs[1]));
  int64_t *groups = call->outputs[1].i64;
  for (int64_t i = 0; i < count; i++) {
    const Span slice = {(const uint8_t *)(elements + i * width), (size_t)width * sizeof *elements};
    int64_t first = width == 1 ? elements[i] : i;
    if (width != 1) TRY(first_index(call->scratch, &seen, slice, i, &first));
    groups[i] = first == i ? found : groups[first];
    if (first == i) firsts[found++] = i;
  }
  return tensor_from(DTYPE_INT64, &SHAPE(found), firsts, &call->outputs[0]);
}

const Op OP_DISTINCT = {.name = "distinct",
                        .infer = infer_distinct,
                        .run = run_distinct,
                        .allocates = true,
                        .derive_rows = rows_of_distinct};

Distinct op_distinct(Builder *b, Value x) {
  Value results[2];
  emit_many(b, &(NodeSpec){.op = &OP_DISTINCT, INPUTS(x)}, results, 2);
  return (Distinct){results[0], results[1]};
}

Value op_count_indices(Builder *b, Value indices, Value size) {
  return op_scatter(b, op_zeros(b, DTYPE_INT64, size), indices, op_integer(b, DTYPE_INT64, 1),
                    (Indexing){0}, SCATTER_ADD);
}
