#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"

static bool spans_rows(const RowCall *rows, const RowFact *x, Size size) {
  return size_equal(size, fact_axis_size(x, x->layout.axis, rows->batch_size));
}

// Reshapes ---------------------------------------------------------------------------------------

// Tries `axis` of the result, of that size, as the one with the rows. The axes before `first` are
// the same on both sides.
static bool reshape_onto(const RowCall *rows, int32_t first, int32_t axis, int64_t size) {
  const RowFact *x = &rows->inputs[0];
  const int64_t blocks =
      size_multiply(shape_span(&x->type.shape, first, x->layout.axis), x->layout.outer);
  const int64_t before = shape_span(&rows->outputs[0].type.shape, first, axis);
  if (x->layout.entries != NULL) {
    const Shape *from = &x->type.shape, *to = &rows->outputs[0].type.shape;
    const int64_t width = shape_span(from, x->layout.axis + 1, from->rank);
    const bool fits =
        blocks > 0 && blocks == before && width > 0 && width == shape_span(to, axis + 1, to->rank);
    if (fits) fact_set_apart(&rows->outputs[0], layout_moved(x->layout, axis));
    return fits;
  }
  if (blocks < 1 || before < 1 || size < 1 || blocks % before != 0) return false;
  const int64_t outer = blocks / before,
                pieces = size_multiply(outer, batch_rows(rows->batch_size));
  if (size % pieces != 0) return false;
  fact_set_apart(&rows->outputs[0], (RowLayout){axis, outer, size / pieces, NULL});
  return true;
}

static bool has_fixed_size(const RowCall *rows) {
  return rows->batch_size != UNKNOWN && rows->inputs[0].layout.entries == NULL;
}

// With a fixed batch size no size says that it is the batch's, so each is tried.
static void reshape_fixed(const RowCall *rows, int32_t first, int32_t end) {
  const Shape *to = &rows->outputs[0].type.shape;
  for (int32_t axis = first; axis < end; axis++) {
    if (reshape_onto(rows, first, axis, to->dims[axis])) return;
  }
}

void rows_of_reshape(const RowCall *rows) {
  const RowFact *sizes = &rows->inputs[1];
  const Shape *to = &rows->outputs[0].type.shape;
  if (rows->inputs[0].kind != ROWS_APART) return;
  const int32_t stated = fact_find_per_row(sizes);
  if (stated != NOT_FOUND && sizes->sizes[stated].entries == rows->inputs[0].layout.entries) {
    reshape_onto(rows, 0, stated, sizes->sizes[stated].number);
  }
  if (sizes->kind != ROWS_SHARED) return;
  if (has_fixed_size(rows)) {
    reshape_fixed(rows, 0, to->rank);
    return;
  }
  for (int32_t axis = 0; axis < to->rank; axis++) {
    if (size_is(fact_element(sizes, axis), -1)) reshape_onto(rows, 0, axis, to->dims[axis]);
  }
}

void rows_of_regroup(const RowCall *rows) {
  const RegroupParams *params = rows->call.params;
  const RowFact *x = &rows->inputs[0];
  if (x->kind != ROWS_APART) return;
  if (x->layout.axis < params->begin || x->layout.axis >= params->end) {
    RowLayout layout = x->layout;
    if (layout.axis >= params->end) layout.axis = broadcast_axis(&rows->call, 0, layout.axis);
    fact_set_apart(&rows->outputs[0], layout);
  } else if (has_fixed_size(rows)) {
    reshape_fixed(rows, params->begin, params->begin + params->sizes.rank);
  } else {
    for (int32_t i = 0; i < params->sizes.rank; i++) {
      const int32_t axis = params->begin + i;
      if (params->sizes.dims[i] != UNKNOWN) continue;
      reshape_onto(rows, params->begin, axis, rows->outputs[0].type.shape.dims[axis]);
    }
  }
}

// Repeats ----------------------------------------------------------------------------------------

void rows_of_broadcast(const RowCall *rows) {
  const RowFact *x = &rows->inputs[0], *sizes = &rows->inputs[1];
  const int32_t added = broadcast_axis(&rows->call, 0, 0), stated = fact_find_per_row(sizes);
  if (x->type.shape.rank == UNKNOWN || rows->outputs[0].type.shape.rank == UNKNOWN) return;
  if (x->kind == ROWS_APART) {
    const int32_t axis = x->layout.axis + added;
    if (fact_shares_elements(sizes, axis) && spans_rows(rows, x, fact_element(sizes, axis))) {
      follow_axes(rows, keeps_broadcast_axes, 1);
    }
  } else if (x->kind == ROWS_SHARED && stated != NOT_FOUND &&
             (stated < added || x->type.shape.dims[stated - added] == 1)) {
    fact_set_apart(&rows->outputs[0], layout_of_size(sizes->sizes[stated], stated));
  } else {
    rows_of_padding(rows);
  }
}

void rows_of_tile(const RowCall *rows) {
  const RowFact *x = &rows->inputs[0], *multiples = &rows->inputs[1];
  const int32_t stated = fact_find_per_row(multiples);
  if (x->kind == ROWS_APART && multiples->kind == ROWS_SHARED) {
    RowLayout layout = x->layout;
    const Size copies = fact_element(multiples, layout.axis);
    layout.outer = size_multiply(layout.outer, copies.number);
    const bool is_laid_out =
        layout.entries == NULL ? copies.kind == SIZE_KNOWN : size_is(copies, 1);
    if (is_laid_out) fact_set_apart(&rows->outputs[0], layout);
  } else if (x->kind == ROWS_SHARED && stated != NOT_FOUND &&
             multiples->sizes[stated].kind == SIZE_PER_ROW) {
    const int64_t inner =
        size_multiply(x->type.shape.dims[stated], multiples->sizes[stated].number);
    fact_set_apart(&rows->outputs[0], (RowLayout){stated, 1, inner, NULL});
  }
}

// Slices -----------------------------------------------------------------------------------------

enum { BEGIN = 1, END, STEP };

static bool takes_all_rows(const RowCall *rows, const SliceEntry *entry, int32_t index) {
  const RowFact *x = &rows->inputs[0];
  const Size end = fact_element(&rows->inputs[END], index);
  const bool starts_first = size_is(fact_element(&rows->inputs[BEGIN], index), 0);
  if (entry->kind == SLICE_EXTENT) {
    return starts_first && (size_is(end, -1) || spans_rows(rows, x, end));
  }
  int64_t most = rows->batch_size != UNKNOWN ? rows->batch_size : INT32_MAX; // As R's arrays have.
  if (x->layout.entries != NULL) most = INT64_MAX;
  const int64_t longest = size_multiply(size_multiply(x->layout.outer, x->layout.inner), most);
  const bool ends_last = entry->open_end || spans_rows(rows, x, end) ||
                         (end.kind == SIZE_KNOWN && end.number >= longest);
  return entry->kind == SLICE_RANGE && (entry->open_begin || starts_first) && ends_last &&
         size_is(fact_element(&rows->inputs[STEP], index), 1);
}

void rows_of_slice(const RowCall *rows) {
  const SliceParams *params = rows->call.params;
  const RowFact *x = &rows->inputs[0];
  if (x->kind != ROWS_APART) return;
  int32_t spare = x->type.shape.rank;
  for (int32_t i = 0; i < params->count; i++) {
    spare -= params->entries[i].kind != SLICE_ELLIPSIS && params->entries[i].kind != SLICE_NEW_AXIS;
  }
  RowLayout layout = x->layout;
  int32_t own_entry = NOT_FOUND;
  for (int32_t i = 0, axis = 0; i < params->count && axis <= x->layout.axis; i++) {
    const SliceKind kind = params->entries[i].kind;
    if (kind == SLICE_NEW_AXIS) {
      layout.axis++;
    } else if (kind == SLICE_ELLIPSIS) {
      axis += spare;
    } else if (axis++ == x->layout.axis) {
      own_entry = i;
    } else if (kind == SLICE_INDEX) {
      layout.axis--;
    }
  }
  if (own_entry != NOT_FOUND && !takes_all_rows(rows, &params->entries[own_entry], own_entry))
    return;
  for (int32_t i = BEGIN; i <= STEP; i++) {
    if (!fact_shares_elements(&rows->inputs[i], own_entry)) return;
  }
  fact_set_apart(&rows->outputs[0], layout);
}

// Joins. Batches may be laid end to end, to share a network, and then parted again. --------------

void rows_of_concat(const RowCall *rows) {
  RowLayout layout = {.axis = *(const int32_t *)rows->call.params};
  for (int32_t i = 0; i < rows->call.input_count; i++) {
    const RowFact *part = &rows->inputs[i];
    if (part->kind == ROWS_SHARED && part->type.shape.dims[layout.axis] == 0) continue;
    if (layout.outer == 0)
      layout = (RowLayout){layout.axis, 0, part->layout.inner, part->layout.entries};
    const RowLayout alike = {layout.axis, part->layout.outer, layout.inner, layout.entries};
    if (part->kind != ROWS_APART || !layout_equal(part->layout, alike)) return;
    layout.outer = size_add(layout.outer, part->layout.outer);
  }
  if (layout.outer == 1 || (layout.outer > 1 && layout.entries == NULL))
    fact_set_apart(&rows->outputs[0], layout);
}

void rows_of_split(const RowCall *rows) {
  const Call *call = &rows->call;
  RowLayout layout = rows->inputs[0].layout;
  if (rows->inputs[0].kind != ROWS_APART) return;
  if (layout.axis == *(const int32_t *)call->params) {
    if (call->input_count > 1 || layout.outer % call->output_count != 0) return;
    layout.outer /= call->output_count;
  }
  if (call->input_count > 1 && rows->inputs[1].kind != ROWS_SHARED) return;
  for (int32_t i = 0; i < call->output_count; i++) fact_set_apart(&rows->outputs[i], layout);
}

void rows_of_sized_images(const RowCall *rows) {
  const int32_t last = rows->call.input_count - 1;
  const RowFact *x = &rows->inputs[0], *sizes = &rows->inputs[last];
  const bool has_batch = tensor_count(&sizes->type) == x->type.shape.rank;
  if (fact_shares_elements(sizes, has_batch ? 0 : NOT_FOUND)) {
    follow_axes(rows, keeps_image_batch, last);
  }
}
