// A list is treated as the tensor of its items, stacked. Items that were never set read as zeros,
// which are the same for every row.
#include "ops/independence/row_rules.h"

// The layout of a list whose items have these sizes, of which one is a multiple of the batch's.
static bool layout_from_sizes(const RowFact *item_sizes, RowLayout *layout) {
  const int32_t stated = fact_find_per_row(item_sizes);
  if (stated == NOT_FOUND || item_sizes->type.shape.rank != 1) return false;
  *layout = layout_of_size(item_sizes->sizes[stated], stated + 1);
  return true;
}

void rows_of_list_create(const RowCall *rows) {
  const Size length = fact_element(&rows->inputs[0], 0);
  RowLayout layout;
  if (rows->inputs[0].kind == ROWS_SHARED && layout_from_sizes(&rows->inputs[1], &layout)) {
    fact_set_apart(&rows->outputs[0], layout);
  } else if (length.kind == SIZE_PER_ROW && rows->inputs[1].kind == ROWS_SHARED) {
    fact_set_apart(&rows->outputs[0], layout_of_size(length, 0));
  }
}

void rows_of_list_declare(const RowCall *rows) {
  const RowFact *list = &rows->inputs[0], *item_sizes = &rows->inputs[1];
  RowLayout layout;
  if (list->kind == ROWS_APART && fact_shares_elements(item_sizes, list->layout.axis - 1)) {
    fact_set_apart(&rows->outputs[0], list->layout);
  } else if (list->kind == ROWS_SHARED && list->type.is_blank &&
             layout_from_sizes(item_sizes, &layout)) {
    fact_set_apart(&rows->outputs[0], layout);
  }
}

static bool has_rows_in_items(const RowFact *list) {
  return list->kind == ROWS_APART && list->layout.axis > 0;
}

void rows_of_list_resize(const RowCall *rows) {
  if (has_rows_in_items(&rows->inputs[0]) && rows->inputs[1].kind == ROWS_SHARED) {
    fact_set_apart(&rows->outputs[0], rows->inputs[0].layout);
  }
}

void rows_of_list_get(const RowCall *rows) {
  const RowFact *list = &rows->inputs[0], *index = &rows->inputs[1];
  RowFact *item = &rows->outputs[0];
  if (has_rows_in_items(list) && index->kind == ROWS_SHARED) {
    fact_set_apart(item, layout_moved(list->layout, list->layout.axis - 1));
  }
  if (fact_element(index, 0).kind != SIZE_THIS_ROW || !layout_equal(list->layout, ONE_PER_ROW))
    return;
  // Within the step for one row, that row is as fixed as a weight is.
  if (list->kind == ROWS_APART) *item = (RowFact){ROWS_SHARED, .type = item->type};
  if (fact_is_row_numbers(list) && item->type.shape.rank == 0) fact_set_sizes(item, index->sizes);
}

void rows_of_list_set(const RowCall *rows) {
  const RowFact *list = &rows->inputs[0], *item = &rows->inputs[2];
  if (rows->inputs[1].kind != ROWS_SHARED) return;
  if (item->kind != ROWS_APART && !has_rows_in_items(list)) return;
  RowLayout in_item = item->kind == ROWS_APART ? item->layout : list->layout;
  in_item.axis -= item->kind != ROWS_APART;
  const RowLayout in_list = layout_moved(in_item, in_item.axis + 1);
  const bool is_new = list->kind == ROWS_SHARED && list->type.is_blank && in_item.entries == NULL;
  if (fact_fits_layout(item, in_item) && (is_new || fact_fits_layout(list, in_list))) {
    fact_set_apart(&rows->outputs[0], in_list);
  }
}

void rows_of_list_stack(const RowCall *rows) {
  if (rows->inputs[0].kind == ROWS_APART) fact_set_apart(&rows->outputs[0], rows->inputs[0].layout);
}
