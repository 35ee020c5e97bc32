// What is known of how a value depends on the rows of a batch. runtime/independence.h derives a
// fact for each value, with the rules that each Op names.
#ifndef THAW_OPS_INDEPENDENCE_FACTS_H
#define THAW_OPS_INDEPENDENCE_FACTS_H

#include "ops/core/op.h"

typedef enum {
  ROWS_MIXED,  // Nothing is known.
  ROWS_SHARED, // Its shape and its elements are the same for any batch.
  ROWS_SIZES,  // A few integers, some of which depend on the batch, as a shape's do.
  // One axis runs over the rows. What lies at a row's indices is the same function of that row
  // alone, whatever its number and the batch. The other axes' sizes are shared.
  ROWS_APART,
  ROWS_POINTERS, // Laid out as ROWS_APART is, but it holds indices of the same row in `target`.
  ROWS_PADDED,   // As ROWS_APART, but one axis is filled up to a size that depends on other rows.
  ROWS_ENDS,     // Where each row of `target` ends: the running total of their lengths.
  ROWS_SPLITS,   // The same after a 0, as a ragged value has them.
  ROWS_UNUSED,   // It stands in for the result of a branch that fails or is not taken.
} RowKind;

typedef struct Entries Entries;

typedef enum {
  SIZE_VARYING,       // It depends on the batch in some other way.
  SIZE_SHARED,        // Only a run will tell, but it is the same for any batch.
  SIZE_KNOWN,         // `number`.
  SIZE_PER_ROW,       // A positive `number` times the number of rows.
  SIZE_ROWS_PLUS,     // The number of rows plus `number`, which is 1 or -1.
  SIZE_IS_SINGLE,     // Whether there is one row, which broadcasting asks.
  SIZE_AT_LEAST,      // It varies, but is never below `number`.
  SIZE_AT_LEAST_ROWS, // It is never below the number of rows.
  SIZE_ENTRIES,       // The number of `entries`.
  SIZE_LONGEST,  // No less than any of `lengths`, unless it is capped at a size that is shared.
  SIZE_THIS_ROW, // The row that the step of `loop` works on.
} SizeKind;

typedef struct {
  SizeKind kind;
  int64_t number;
  const Entries *entries;
  const Tensor *lengths; // The description of a value, which stands for it.
  const Node *loop;
} Size;

// The entries of a sparse value, which its address stands for. Each row has its own number of them,
// and they are in the order of the rows.
struct Entries {
  bool cover_all_rows; // No row has none.
  bool are_pooled;     // Instead, each is a distinct value, which any number of rows may have.
  Size dense_sizes[2];
};

// An axis whose indices are (outer, row, inner) in row-major order, as after a reshape; or else are
// `entries`, and then the two counts are 1. A list's axis 0 is its length.
typedef struct {
  int32_t axis;
  int64_t outer, inner;
  const Entries *entries;
} RowLayout;

#define ONE_PER_ROW ((RowLayout){0, 1, 1, NULL})

typedef struct {
  int32_t axis;
  int64_t filler;
} Padded;

enum { MOST_SIZES = 2 * MAX_RANK };

typedef struct {
  RowKind kind;
  // Its description in a batch of batch_rows() rows; or, if it is mixed, in any batch. A constant's
  // borrows the elements.
  Tensor type;
  RowLayout layout;   // If fact_has_layout().
  RowLayout target;   // What it points into, or counts.
  int32_t tuple_axis; // Along it only the first element is a pointer. NO_AXIS if all are.
  bool is_lengths;    // It is apart, and has the length of each row of `target`.
  Padded padded;      // Of ROWS_PADDED.
  const Size *sizes;  // Each element of ROWS_SIZES, and of some that are shared. Otherwise NULL.
  // With a fixed batch size, a constant can have a slice for each row. It is harmless along these
  // axes, a bit for each, where its slices are all equal.
  uint32_t uniform_axes;
  bool varies;       // Equal batches may give other values: it is random, state or a user's.
  const Node *cause; // Where the rows were first mixed, or NULL.
} RowFact;

struct RowCall {
  const Node *node;
  Call call;          // The facts' types, for an AxisRule. What `infer` reads has data, if known.
  int64_t batch_size; // UNKNOWN unless the graph is built for one.
  const RowFact *inputs;
  RowFact *outputs; // They are described, and mixed until a rule says otherwise.
  Entries *entries; // A new one for each output, for a RowRule that needs any.
};

// A batch of any size is described by one of a single row.
static inline int64_t batch_rows(int64_t batch_size) {
  return batch_size == UNKNOWN ? 1 : batch_size;
}

static inline Size known_size(int64_t number) {
  return (Size){SIZE_KNOWN, .number = number};
}

static inline Size size_of_batch(int64_t batch_size) {
  return batch_size == UNKNOWN ? (Size){SIZE_PER_ROW, .number = 1} : known_size(batch_size);
}

static inline bool size_is(Size size, int64_t number) {
  return size.kind == SIZE_KNOWN && size.number == number;
}

static inline bool size_is_shared(Size size) {
  return size.kind == SIZE_SHARED || size.kind == SIZE_KNOWN;
}

static inline bool size_equal(Size a, Size b) {
  return a.kind == b.kind && a.number == b.number && a.entries == b.entries &&
         a.lengths == b.lengths && a.loop == b.loop;
}

// Of an axis whose size is SIZE_PER_ROW or SIZE_ENTRIES.
static inline RowLayout layout_of_size(Size size, int32_t axis) {
  return (RowLayout){axis, 1, size.kind == SIZE_PER_ROW ? size.number : 1, size.entries};
}

static inline RowLayout layout_moved(RowLayout layout, int32_t axis) {
  layout.axis = axis;
  return layout;
}

static inline bool layout_equal(RowLayout a, RowLayout b) {
  return a.axis == b.axis && a.outer == b.outer && a.inner == b.inner && a.entries == b.entries;
}

static inline bool layout_is_pooled(RowLayout layout) {
  return layout.entries != NULL && layout.entries->are_pooled;
}

static inline bool fact_has_layout(const RowFact *fact) {
  return fact->kind == ROWS_APART || fact->kind == ROWS_POINTERS || fact->kind == ROWS_PADDED;
}

// Whether each element is the number of its own row.
static inline bool fact_is_row_numbers(const RowFact *fact) {
  return fact->kind == ROWS_POINTERS && fact->tuple_axis == NO_AXIS &&
         layout_equal(fact->target, ONE_PER_ROW);
}

// Whether it describes a few integers or bools, which the analysis follows one by one.
bool holds_few_sizes(const Tensor *type);

// One element of a value, and the size of one of its axes.
Size fact_element(const RowFact *fact, int64_t index);
Size fact_axis_size(const RowFact *fact, int32_t axis, int64_t batch_size);

// Whether all the elements but one are shared. `except` may be NOT_FOUND.
bool fact_shares_elements(const RowFact *fact, int64_t except);

// The index of the one element that is SIZE_PER_ROW or SIZE_ENTRIES, if all the others are shared.
// Otherwise NOT_FOUND.
int32_t fact_find_per_row(const RowFact *fact);

// Whether a value has that layout, or is shared and the same at each of its rows.
bool fact_fits_layout(const RowFact *fact, RowLayout layout);

void fact_set_apart(RowFact *fact, RowLayout layout);
// The fact borrows the sizes.
void fact_set_sizes(RowFact *fact, const Size *sizes);
// The first cause stays.
void fact_set_mixed(RowFact *fact, const Node *cause);

// Widens `fact` to cover `other` too, for a value that is one or the other whatever the batch.
// `changed` is set if that changes it.
MUST_USE Status fact_join(RowFact *fact, const RowFact *other, Arena *arena, bool *changed);

#endif
