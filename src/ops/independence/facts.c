#include "ops/independence/facts.h"

#include "ops/control/list_items.h"
#include "tensor/cast.h"

bool holds_few_sizes(const Tensor *type) {
  return (type->dtype == DTYPE_INT32 || type->dtype == DTYPE_INT64 || type->dtype == DTYPE_BOOL) &&
         shape_is_known(&type->shape) && tensor_count(type) <= MOST_SIZES;
}

Size fact_element(const RowFact *fact, int64_t index) {
  const Size unknown = {.kind = fact->kind == ROWS_SHARED ? SIZE_SHARED : SIZE_VARYING};
  if (!holds_few_sizes(&fact->type) || index >= tensor_count(&fact->type)) return unknown;
  if (fact->sizes != NULL) return fact->sizes[index];
  return tensor_has_data(&fact->type) ? known_size(tensor_integer(&fact->type, index)) : unknown;
}

Size fact_axis_size(const RowFact *fact, int32_t axis, int64_t batch_size) {
  const int64_t size = fact->type.shape.dims[axis];
  if (fact_has_layout(fact) && axis == fact->layout.axis) {
    if (fact->layout.entries != NULL) return (Size){SIZE_ENTRIES, .entries = fact->layout.entries};
    if (batch_size == UNKNOWN) return (Size){SIZE_PER_ROW, .number = size};
  }
  if (batch_size == UNKNOWN && fact->kind == ROWS_ENDS) return size_of_batch(batch_size);
  if (batch_size == UNKNOWN && fact->kind == ROWS_SPLITS)
    return (Size){SIZE_ROWS_PLUS, .number = 1};
  if (fact->kind == ROWS_PADDED && axis == fact->padded.axis) return (Size){.kind = SIZE_VARYING};
  if (size != UNKNOWN) return known_size(size);
  return (Size){.kind = fact->kind == ROWS_MIXED ? SIZE_VARYING : SIZE_SHARED};
}

bool fact_shares_elements(const RowFact *fact, int64_t except) {
  if (fact->kind != ROWS_SIZES) return fact->kind == ROWS_SHARED;
  for (int64_t i = 0; i < tensor_count(&fact->type); i++) {
    if (i != except && !size_is_shared(fact->sizes[i])) return false;
  }
  return true;
}

int32_t fact_find_per_row(const RowFact *fact) {
  for (int32_t i = 0; fact->kind == ROWS_SIZES && i < tensor_count(&fact->type); i++) {
    const SizeKind kind = fact->sizes[i].kind;
    if ((kind == SIZE_PER_ROW || kind == SIZE_ENTRIES) && fact_shares_elements(fact, i)) return i;
  }
  return NOT_FOUND;
}

bool fact_fits_layout(const RowFact *fact, RowLayout layout) {
  if (fact->kind != ROWS_SHARED)
    return fact->kind == ROWS_APART && layout_equal(fact->layout, layout);
  return layout.entries == NULL && (fact->uniform_axes >> layout.axis & 1) != 0;
}

void fact_set_apart(RowFact *fact, RowLayout layout) {
  *fact = (RowFact){.kind = ROWS_APART, .type = tensor_describe(&fact->type), .layout = layout};
}

void fact_set_sizes(RowFact *fact, const Size *sizes) {
  bool is_followed = true;
  for (int64_t i = 0; i < tensor_count(&fact->type); i++) {
    is_followed = is_followed && (size_is_shared(sizes[i]) || sizes[i].kind == SIZE_PER_ROW);
  }
  *fact = (RowFact){.kind = ROWS_SIZES,
                    .type = tensor_describe(&fact->type),
                    .sizes = sizes,
                    .cause = is_followed ? NULL : fact->cause};
  if (fact_shares_elements(fact, NOT_FOUND)) fact->kind = ROWS_SHARED;
}

void fact_set_mixed(RowFact *fact, const Node *cause) {
  *fact = (RowFact){.type = tensor_describe(&fact->type),
                    .varies = fact->varies,
                    .cause = fact->cause != NULL ? fact->cause : cause};
}

// Joining ----------------------------------------------------------------------------------------

static Tensor join_types(const Tensor *a, const Tensor *b) {
  Tensor type = tensor_describe(a->is_blank ? b : a);
  type.shape = a->dtype == DTYPE_LIST ? list_shape_join(a, b) : shape_join(&a->shape, &b->shape);
  return type;
}

// A list in which nothing is set takes on the layout of whatever is set later.
static bool can_become(const RowFact *fact, const RowFact *apart) {
  if (apart->kind != ROWS_APART) return false;
  const Shape *shape = &fact->type.shape;
  const int32_t axis = apart->layout.axis;
  if (fact->kind != ROWS_SHARED || !fact->type.is_blank) {
    return shape->rank == apart->type.shape.rank && fact_fits_layout(fact, apart->layout);
  }
  return axis > 0 && apart->layout.entries == NULL &&
         (axis >= shape->rank || size_compatible(shape->dims[axis], apart->type.shape.dims[axis]));
}

static bool has_sizes(const RowFact *fact) {
  return (fact->kind == ROWS_SHARED || fact->kind == ROWS_SIZES) && holds_few_sizes(&fact->type);
}

static Status join_sizes(const RowFact *a, const RowFact *b, Arena *arena, RowFact *joined,
                         bool *changed) {
  const int64_t count = tensor_count(&joined->type);
  Size *sizes;
  TRY_ALLOC(sizes = ARENA_NEW(arena, Size, count));
  for (int64_t i = 0; i < count; i++) {
    const Size x = fact_element(a, i), y = fact_element(b, i);
    const Size either = {.kind =
                             size_is_shared(x) && size_is_shared(y) ? SIZE_SHARED : SIZE_VARYING};
    sizes[i] = size_equal(x, y) ? x : either;
    if (!size_equal(sizes[i], x)) *changed = true;
  }
  fact_set_sizes(joined, sizes);
  return OK;
}

Status fact_join(RowFact *fact, const RowFact *other, Arena *arena, bool *changed) {
  if (other->kind == ROWS_UNUSED) return OK;
  RowFact joined = {.type = join_types(&fact->type, &other->type),
                    .varies = fact->varies || other->varies,
                    .cause = fact->cause != NULL ? fact->cause : other->cause};
  if (fact->kind == ROWS_UNUSED) {
    joined = *other;
  } else if (has_sizes(fact) && has_sizes(other) && holds_few_sizes(&joined.type)) {
    TRY(join_sizes(fact, other, arena, &joined, changed));
  } else if (fact->kind == ROWS_SHARED && other->kind == ROWS_SHARED) {
    joined.kind = ROWS_SHARED;
  } else if (can_become(other, fact)) {
    fact_set_apart(&joined, fact->layout);
  } else if (can_become(fact, other)) {
    fact_set_apart(&joined, other->layout);
  }
  if (fact->kind == ROWS_SHARED && joined.kind == ROWS_SHARED) {
    joined.uniform_axes = fact->uniform_axes & other->uniform_axes;
  }
  // What was known of one row's shape says nothing of a mixed value's.
  if (joined.kind == ROWS_MIXED) joined.type.shape = UNKNOWN_SHAPE;
  if (joined.kind != fact->kind || joined.varies != fact->varies ||
      joined.is_lengths != fact->is_lengths || joined.uniform_axes != fact->uniform_axes ||
      joined.type.is_blank != fact->type.is_blank ||
      !shape_equal(&joined.type.shape, &fact->type.shape)) {
    *changed = true;
  }
  *fact = joined;
  return OK;
}
