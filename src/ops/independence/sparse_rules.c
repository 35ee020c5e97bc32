// Sparse values: entries that belong to rows, indices that point from a row into the same row, and
// dense values that are padded to the longest row.
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/sets.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensor/cast.h"

static RowLayout layout_of_entries(const Entries *entries) {
  return (RowLayout){0, 1, 1, entries};
}

// Whether the first axis has all of one row, then all of the next.
static bool is_in_row_order(RowLayout layout) {
  return layout.axis == 0 && layout.outer == 1 && !layout_is_pooled(layout);
}

static void set_pointers(RowFact *fact, RowLayout layout, RowLayout target, int32_t tuple_axis) {
  fact_set_apart(fact, layout);
  fact->kind = ROWS_POINTERS;
  fact->target = target;
  const bool is_alone = tuple_axis == NO_AXIS || fact->type.shape.dims[tuple_axis] == 1;
  fact->tuple_axis = is_alone ? NO_AXIS : tuple_axis;
}

static void set_padded(RowFact *fact, RowLayout layout, Padded padded) {
  fact_set_apart(fact, layout);
  fact->kind = ROWS_PADDED;
  fact->padded = padded;
}

static void set_lengths(RowFact *fact, RowLayout target) {
  fact->is_lengths = fact->type.dtype == DTYPE_INT32 || fact->type.dtype == DTYPE_INT64;
  fact->target = target;
}

static void set_bounds(RowFact *fact, RowKind kind, RowLayout target) {
  *fact = (RowFact){kind, tensor_describe(&fact->type), .target = target};
}

static bool is_vector_of_row_numbers(const RowFact *fact) {
  return fact_is_row_numbers(fact) && fact->type.shape.rank == 1 && is_in_row_order(fact->layout);
}

static bool is_number(const Tensor *type, double number) {
  return tensor_has_data(type) && (dtype_is_float(type->dtype) || dtype_is_integer(type->dtype)) &&
         tensor_count(type) == 1 && tensor_number(type, 0) == number;
}

static bool is_row_count(const RowCall *rows, const RowFact *fact) {
  return size_equal(fact_element(fact, 0), size_of_batch(rows->batch_size));
}

bool has_entries_by_row(const RowCall *rows, int32_t first) {
  const RowFact *numbers = &rows->inputs[first];
  return is_vector_of_row_numbers(numbers) &&
         fact_fits_layout(&rows->inputs[first + 1], numbers->layout);
}

bool has_two_entries_by_row(const RowCall *rows) {
  return is_row_count(rows, &rows->inputs[0]) && has_entries_by_row(rows, 1) &&
         has_entries_by_row(rows, 3);
}

// Ops that make such values ----------------------------------------------------------------------

static void set_sparse_outputs(const RowCall *rows, int32_t first, RowLayout layout) {
  Size *dense_sizes = rows->entries[first].dense_sizes;
  dense_sizes[0] = size_of_batch(rows->batch_size);
  if (layout.entries == NULL) dense_sizes[1] = known_size(layout.inner);
  set_pointers(&rows->outputs[first], layout, ONE_PER_ROW, 1);
  fact_set_apart(&rows->outputs[first + 1], layout);
  fact_set_sizes(&rows->outputs[first + 2], dense_sizes);
}

void set_sparse_matrix(const RowCall *rows, int32_t first) {
  set_sparse_outputs(rows, first, layout_of_entries(&rows->entries[first]));
}

void rows_of_split_strings(const RowCall *rows) {
  if (fact_fits_layout(&rows->inputs[0], ONE_PER_ROW) && rows->inputs[1].kind == ROWS_SHARED) {
    set_sparse_matrix(rows, 0);
  }
}

// Dense columns give each row the same number of crosses.
void rows_of_cross(const RowCall *rows) {
  RowLayout layout = ONE_PER_ROW;
  bool is_dense = true;
  for (int32_t i = 1; i < rows->call.input_count; i += 2) {
    const RowFact *numbers = &rows->inputs[i];
    if (!has_entries_by_row(rows, i)) return;
    is_dense = is_dense && numbers->layout.entries == NULL;
    layout.inner = size_multiply(layout.inner, numbers->layout.inner);
  }
  if (!is_row_count(rows, &rows->inputs[0])) return;
  set_sparse_outputs(rows, 0, is_dense ? layout : layout_of_entries(rows->entries));
}

void rows_of_range(const RowCall *rows) {
  const Size limit = fact_element(&rows->inputs[1], 0);
  if (size_is(fact_element(&rows->inputs[0], 0), 0) && limit.kind == SIZE_PER_ROW &&
      size_is(fact_element(&rows->inputs[2], 0), 1)) {
    set_pointers(&rows->outputs[0], layout_of_size(limit, 0), layout_of_size(limit, 0), NO_AXIS);
  }
}

void rows_of_where(const RowCall *rows) {
  const RowFact *x = &rows->inputs[0];
  if (x->kind == ROWS_APART && is_in_row_order(x->layout)) {
    set_pointers(&rows->outputs[0], layout_of_entries(rows->entries), x->layout, 1);
  }
}

// Equal floats may differ, as zeros do in sign.
void rows_of_distinct(const RowCall *rows) {
  const RowFact *x = &rows->inputs[0];
  const bool is_exact = dtype_is_integer(x->type.dtype) || x->type.dtype == DTYPE_STRING;
  if (x->kind != ROWS_APART || !is_in_row_order(x->layout) || !is_exact) return;
  rows->entries->are_pooled = true;
  set_pointers(&rows->outputs[0], layout_of_entries(rows->entries), x->layout, NO_AXIS);
  set_pointers(&rows->outputs[1], x->layout, layout_of_entries(rows->entries), NO_AXIS);
}

void rows_of_filled_rows(const RowCall *rows) {
  const RowFact *numbers = &rows->inputs[0];
  if (!is_vector_of_row_numbers(numbers) || !is_row_count(rows, &rows->inputs[1])) return;
  const RowLayout filled = layout_of_entries(rows->entries);
  rows->entries->cover_all_rows = true;
  set_pointers(&rows->outputs[0], filled, ONE_PER_ROW, NO_AXIS);
  set_pointers(&rows->outputs[1], filled, numbers->layout, NO_AXIS);
  fact_set_apart(&rows->outputs[2], filled);
  fact_set_apart(&rows->outputs[3], ONE_PER_ROW);
}

void rows_of_indices_in_runs(const RowCall *rows) {
  if (is_vector_of_row_numbers(&rows->inputs[0])) {
    fact_set_apart(&rows->outputs[0], rows->inputs[0].layout);
  }
}

void rows_of_cells(const RowCall *rows) {
  const RowFact *splits = &rows->inputs[0];
  if (splits->kind != ROWS_SPLITS) return;
  set_pointers(&rows->outputs[0], splits->target, ONE_PER_ROW, NO_AXIS);
  fact_set_apart(&rows->outputs[1], splits->target);
}

void set_ragged(const RowCall *rows, int32_t values, int32_t splits) {
  fact_set_apart(&rows->outputs[values], layout_of_entries(&rows->entries[values]));
  set_bounds(&rows->outputs[splits], ROWS_SPLITS, rows->outputs[values].layout);
}

void rows_of_ngrams(const RowCall *rows) {
  const RowFact *tokens = &rows->inputs[0], *splits = &rows->inputs[1];
  if (splits->kind == ROWS_SPLITS && fact_fits_layout(tokens, splits->target))
    set_ragged(rows, 0, 1);
}

void rows_of_characters(const RowCall *rows) {
  if (!fact_fits_layout(&rows->inputs[0], ONE_PER_ROW) || rows->inputs[0].type.shape.rank != 1)
    return;
  set_ragged(rows, 1, 0);
  fact_set_apart(&rows->outputs[2], rows->outputs[1].layout);
}

// Splits that count up in ones make a string of each code.
void rows_of_encoded(const RowCall *rows) {
  const Node *splits = rows->node->inputs[1].node;
  const Tensor *step = splits->op == &OP_RANGE ? value_constant(splits->inputs[2]) : NULL;
  if (rows->inputs[0].kind == ROWS_APART && step != NULL && is_number(step, 1)) {
    fact_set_apart(&rows->outputs[0], rows->inputs[0].layout);
  }
}

void rows_of_repeats(const RowCall *rows) {
  const RowFact *counts = &rows->inputs[0];
  for (int32_t i = 0; i < 2 && counts->kind == ROWS_APART && counts->layout.axis == 0; i++) {
    set_padded(&rows->outputs[i], counts->layout, (Padded){.axis = 1, .filler = 0});
  }
}

void rows_of_padding(const RowCall *rows) {
  const RowFact *x = &rows->inputs[0], *sizes = &rows->inputs[1];
  const Size filler = fact_element(x, 0), count = fact_element(sizes, 0);
  if (x->type.shape.rank == 0 && filler.kind == SIZE_KNOWN && tensor_count(&sizes->type) == 2 &&
      count.kind == SIZE_PER_ROW && fact_element(sizes, 1).kind == SIZE_VARYING) {
    set_padded(&rows->outputs[0], layout_of_size(count, 0), (Padded){1, filler.number});
  }
}

// Ops that index with pointers -------------------------------------------------------------------

static bool points_along_first_axis(const Indexing *indexing, const RowFact *indices) {
  const int32_t last = indices->type.shape.rank - 1;
  if (indices->kind != ROWS_POINTERS || indexing->axis != 0) return false;
  if (!indexing->has_tuples) return indices->tuple_axis == NO_AXIS;
  return indices->tuple_axis == last ||
         (indices->tuple_axis == NO_AXIS && indices->type.shape.dims[last] == 1 &&
          indices->layout.axis != last);
}

// Another value's elements at those indices would be those of whichever row came first.
static bool picks_distinct_values(const Node *gather) {
  const Value firsts = gather->inputs[1];
  return firsts.node->op == &OP_DISTINCT && firsts.index == 0 &&
         value_equal(firsts.node->inputs[0], gather->inputs[0]);
}

static void gather_by_pointers(const RowCall *rows) {
  const Indexing *indexing = rows->call.params;
  const RowFact *x = &rows->inputs[0], *indices = &rows->inputs[1];
  if (!points_along_first_axis(indexing, indices)) return;
  if (layout_is_pooled(indices->layout) && !picks_distinct_values(rows->node)) return;
  if (x->kind == ROWS_APART && layout_equal(x->layout, indices->target)) {
    fact_set_apart(&rows->outputs[0], indices->layout);
  } else if (x->kind == ROWS_POINTERS && layout_equal(x->layout, indices->target) &&
             !indexing->is_lenient && indices->tuple_axis == NO_AXIS) {
    const int32_t tuple_axis =
        x->tuple_axis == NO_AXIS ? NO_AXIS : broadcast_axis(&rows->call, 0, x->tuple_axis);
    set_pointers(&rows->outputs[0], indices->layout, x->target, tuple_axis);
  }
}

static bool counts_entries(const RowCall *rows) {
  const Node *start = rows->node->inputs[0].node;
  const Tensor *filler = start->op == &OP_BROADCAST ? value_constant(start->inputs[0]) : NULL;
  return ((const ScatterParams *)rows->call.params)->mode == SCATTER_ADD && filler != NULL &&
         is_number(filler, 0) && is_number(&rows->inputs[2].type, 1) &&
         is_vector_of_row_numbers(&rows->inputs[1]) && rows->outputs[0].type.shape.rank == 1;
}

static void scatter_by_pointers(const RowCall *rows) {
  const ScatterParams *params = rows->call.params;
  const RowFact *x = &rows->inputs[0], *indices = &rows->inputs[1], *updates = &rows->inputs[2];
  const bool is_one_update = updates->kind == ROWS_SHARED && updates->type.shape.rank == 0;
  if (!points_along_first_axis(&params->indexing, indices) || layout_is_pooled(indices->layout) ||
      layout_is_pooled(indices->target) ||
      !(is_one_update || fact_fits_layout(updates, indices->layout))) {
    return;
  }
  if (fact_fits_layout(x, indices->target)) {
    fact_set_apart(&rows->outputs[0], indices->target);
    if (counts_entries(rows)) set_lengths(&rows->outputs[0], indices->layout);
  } else if (x->kind == ROWS_PADDED && layout_equal(x->layout, indices->target) &&
             indices->type.shape.dims[indices->type.shape.rank - 1] == x->type.shape.rank &&
             params->indexing.has_tuples && !params->indexing.is_lenient) {
    set_padded(&rows->outputs[0], x->layout, x->padded);
  }
}

// Ops that pass pointers or padding on. Their own rule has set the output apart already. ---------

static bool is_index_cast(const RowCall *rows) {
  const DType dtype = rows->outputs[0].type.dtype;
  return rows->node->op == &OP_CAST && (dtype == DTYPE_INT32 || dtype == DTYPE_INT64);
}

// The first column that a slice takes of a matrix, or UNKNOWN.
static int64_t first_column(const RowCall *rows) {
  enum { BEGIN = 1, END, STEP };
  const SliceParams *params = rows->call.params;
  const SliceEntry *entry = &params->entries[1];
  if (rows->inputs[0].type.shape.rank != 2 || params->count != 2 ||
      params->entries[0].kind > SLICE_EXTENT || entry->kind > SLICE_INDEX ||
      !size_is(fact_element(&rows->inputs[STEP], 1), 1)) {
    return UNKNOWN;
  }
  if (entry->kind == SLICE_RANGE && entry->open_begin) return 0;
  const Size begin = fact_element(&rows->inputs[BEGIN], 1);
  return begin.kind == SIZE_KNOWN && begin.number >= 0 ? begin.number : UNKNOWN;
}

// Gives false if the output holds what is neither a pointer nor a row's own.
static bool pass_pointers_on(const RowCall *rows) {
  const Op *op = rows->node->op;
  const RowFact *x = &rows->inputs[0];
  RowFact *y = &rows->outputs[0];
  const Shape *from = &x->type.shape, *to = &y->type.shape;
  const bool reshapes = op == &OP_RESHAPE || op == &OP_REGROUP;
  int32_t tuple_axis = x->tuple_axis;
  if (op == &OP_CONCAT) {
    tuple_axis = *(const int32_t *)rows->call.params;
    const bool leads =
        x->tuple_axis == NO_AXIS ? from->dims[tuple_axis] == 1 : x->tuple_axis == tuple_axis;
    if (!leads || tuple_axis == x->layout.axis) return false;
  } else if (tuple_axis == NO_AXIS || is_index_cast(rows)) {
    if (!is_index_cast(rows) && !reshapes && op != &OP_BROADCAST && op != &OP_TILE &&
        op != &OP_TRANSPOSE && op != &OP_SLICE && op != &OP_LIST_UNSTACK) {
      return false;
    }
  } else if (op == &OP_TRANSPOSE) {
    tuple_axis = op->keeps_axis(&rows->call, 0, tuple_axis);
  } else if (reshapes && tuple_axis == from->rank - 1 && y->layout.axis < to->rank - 1 &&
             from->dims[tuple_axis] != UNKNOWN &&
             from->dims[tuple_axis] == to->dims[to->rank - 1]) {
    tuple_axis = to->rank - 1;
  } else if (op == &OP_SLICE && tuple_axis == 1 && first_column(rows) != UNKNOWN) {
    if (first_column(rows) > 0) return true;
    if (to->rank == 1) tuple_axis = NO_AXIS;
  } else {
    return false;
  }
  set_pointers(y, y->layout, x->target, tuple_axis);
  return true;
}

// Gives false if the output depends on how much padding there is.
static bool pass_padding_on(const RowCall *rows) {
  const Op *op = rows->node->op;
  const Padded padded = rows->inputs[0].padded;
  RowFact *y = &rows->outputs[0];
  if (op == &OP_REDUCE) {
    const ReduceParams *params = rows->call.params;
    return params->kind == REDUCE_SUM && (params->axes & AXIS_BIT(padded.axis)) &&
           padded.filler == 0;
  }
  if (is_index_cast(rows) && padded.filler >= -1 && padded.filler <= 0) {
    set_padded(y, y->layout, padded);
  } else if ((op == &OP_CAST && padded.filler == 0) ||
             (op == &OP_ONE_HOT && padded.filler < 0 && is_number(&rows->inputs[3].type, 0))) {
    set_padded(y, y->layout, (Padded){op->keeps_axis(&rows->call, 0, padded.axis), 0});
  }
  return y->kind == ROWS_PADDED;
}

// From the lengths of rows to their splits, as TensorFlow spells it.
static void pass_bounds_on(const RowCall *rows) {
  const Op *op = rows->node->op;
  const RowFact *last = &rows->inputs[rows->call.input_count - 1];
  RowFact *y = &rows->outputs[0];
  const bool is_same = is_index_cast(rows) || (op == &OP_REGROUP && y->type.shape.rank == 1);
  if (is_same && (last->kind == ROWS_ENDS || last->kind == ROWS_SPLITS)) {
    set_bounds(y, last->kind, last->target);
  } else if (is_same && last->is_lengths && y->kind == ROWS_APART) {
    set_lengths(y, last->target);
  } else if (op == &OP_SCAN && last->is_lengths) {
    const ScanParams *scan = rows->call.params;
    if (scan->kind == SCAN_SUM && !scan->is_exclusive && !scan->is_reversed) {
      set_bounds(y, ROWS_ENDS, last->target);
    }
  } else if (op == &OP_CONCAT && rows->call.input_count == 2 && last->kind == ROWS_ENDS &&
             is_number(&rows->inputs[0].type, 0)) {
    set_bounds(y, ROWS_SPLITS, last->target);
  }
}

Status derive_sparse(const RowCall *rows) {
  const RowKind kind = rows->inputs[0].kind;
  pass_bounds_on(rows);
  if (rows->outputs[0].kind != ROWS_MIXED) return OK;
  if (rows->node->op == &OP_GATHER) {
    gather_by_pointers(rows);
  } else if (rows->node->op == &OP_SCATTER) {
    scatter_by_pointers(rows);
  } else if ((kind == ROWS_POINTERS || kind == ROWS_PADDED) && rows->call.output_count == 1) {
    const RowFact mixed = rows->outputs[0];
    TRY(apply_rules_as_if(rows, 0, rows->inputs[0].layout, rows->outputs));
    const bool holds = rows->outputs[0].kind == ROWS_APART &&
                       (kind == ROWS_POINTERS ? pass_pointers_on(rows) : pass_padding_on(rows));
    if (!holds) rows->outputs[0] = mixed;
  }
  return OK;
}
