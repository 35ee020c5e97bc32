#include "ops/math/einsum.h"

#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/math/matmul.h"
#include "ops/math/reduce.h"

// A label is a byte of the equation; or, from ELLIPSIS up, an axis of "...", from its last.
enum { ELLIPSIS = 256 };

typedef struct {
  int32_t count;
  int32_t items[MAX_RANK];
} Labels;

typedef struct {
  Value value;
  Labels labels;
} Term;

static int32_t find_label(const Labels *labels, int32_t label, int32_t from) {
  for (int32_t i = from; i < labels->count; i++) {
    if (labels->items[i] == label) return i;
  }
  return NOT_FOUND;
}

static bool has_label(const Labels *labels, int32_t label) {
  return find_label(labels, label, 0) != NOT_FOUND;
}

static void add_label(Builder *b, Labels *labels, int32_t label) {
  if (labels->count < MAX_RANK) {
    labels->items[labels->count++] = label;
  } else {
    builder_fail(b, ERROR_LIMIT, "The equation needs more than %d axes.", MAX_RANK);
  }
}

static Labels joined(Builder *b, Labels first, const Labels *second) {
  for (int32_t i = 0; i < second->count; i++) add_label(b, &first, second->items[i]);
  return first;
}

// Those of `labels` that are, or are not, in `others`; each once.
static Labels filtered(const Labels *labels, const Labels *others, bool are_in) {
  Labels kept = {0};
  for (int32_t i = 0; i < labels->count; i++) {
    const int32_t label = labels->items[i];
    if (has_label(others, label) == are_in && !has_label(&kept, label)) {
      kept.items[kept.count++] = label;
    }
  }
  return kept;
}

// Parsing ----------------------------------------------------------------------------------------

static bool skip(Span *text, const char *word) {
  while (text->size > 0 && *text->data == ' ') *text = (Span){text->data + 1, text->size - 1};
  const size_t length = strlen(word);
  if (text->size < length || (length > 0 && memcmp(text->data, word, length) != 0)) return false;
  *text = (Span){text->data + length, text->size - length};
  return true;
}

// An ellipsis is one label for now.
static Labels parse_labels(Builder *b, Span *text) {
  Labels labels = {0};
  while (builder_ok(b) && skip(text, "") && text->size > 0) {
    if (!has_label(&labels, ELLIPSIS) && skip(text, "...")) {
      add_label(b, &labels, ELLIPSIS);
      continue;
    }
    if (strchr(".,->", *text->data) != NULL) break;
    add_label(b, &labels, *text->data);
    *text = (Span){text->data + 1, text->size - 1};
  }
  return labels;
}

static Labels with_ellipsis_of(Builder *b, const Labels *labels, int32_t axes) {
  Labels expanded = {0};
  for (int32_t i = 0; i < labels->count; i++) {
    const int32_t label = labels->items[i];
    for (int32_t k = label == ELLIPSIS ? axes - 1 : 0; k >= 0; k--) {
      add_label(b, &expanded, label + k);
    }
  }
  return expanded;
}

// Labels the terms, and gives the result's labels.
static Labels parse_equation(Builder *b, Span equation, Term *terms, int32_t count) {
  Span text = equation;
  bool fits = true;
  int32_t widest = 0;
  for (int32_t i = 0; i < count; i++) {
    const Labels written = parse_labels(b, &text);
    const int32_t rank = value_rank(terms[i].value);
    const int32_t axes = has_label(&written, ELLIPSIS) ? rank - written.count + 1 : 0;
    terms[i].labels = with_ellipsis_of(b, &written, axes);
    if (axes > widest) widest = axes;
    fits = fits && skip(&text, i + 1 < count ? "," : "->") && terms[i].labels.count == rank;
  }
  const Labels written = parse_labels(b, &text), result = with_ellipsis_of(b, &written, widest);
  const Labels not_in_first = filtered(&result, &terms[0].labels, false);
  if (!fits || text.size > 0 || (widest > 0 && !has_label(&written, ELLIPSIS)) ||
      filtered(&not_in_first, &terms[count - 1].labels, false).count > 0) {
    builder_fail(b, ERROR_SHAPE, "The equation \"%.*s\" does not fit its operands' ranks.",
                 BYTES_SHOWN(equation));
  }
  return result;
}

static void check_sizes(Builder *b, const Term *first, const Term *second) {
  for (int32_t i = 0; i < first->labels.count; i++) {
    const int32_t label = first->labels.items[i];
    const int32_t other = find_label(&second->labels, label, 0);
    if (label >= ELLIPSIS || other == NOT_FOUND) continue;
    if (!size_compatible(value_size(first->value, i), value_size(second->value, other))) {
      builder_fail(b, ERROR_SHAPE, "The axes labelled `%c` differ, in shapes %s and %s.", label,
                   shape_text(value_shape(first->value)).text,
                   shape_text(value_shape(second->value)).text);
    }
  }
}

// Steps ------------------------------------------------------------------------------------------

// `order` has the term's labels, as often as the term has.
static Term reordered(Builder *b, Term term, const Labels *order) {
  if (!builder_ok(b)) return term;
  Permutation permutation = {.rank = order->count};
  for (int32_t i = 0; i < order->count; i++) {
    permutation.axes[i] = find_label(&term.labels, order->items[i], 0);
    term.labels.items[permutation.axes[i]] = NOT_FOUND;
  }
  return (Term){op_transpose(b, term.value, &permutation), *order};
}

static Term with_label_last(Builder *b, Term term, int32_t axis) {
  const int32_t label = term.labels.items[axis], last = term.labels.count - 1;
  for (int32_t i = axis; i < last; i++) term.labels.items[i] = term.labels.items[i + 1];
  term.labels.items[last] = label;
  term.value = op_move_axis(b, term.value, axis, last);
  return term;
}

static int64_t diagonal_size(Builder *b, Value x) {
  if (value_size(x, -1) == UNKNOWN) builder_lack(b, "The size of a diagonal");
  return value_size(x, -1);
}

// In a flattened square matrix, the diagonal is every (size + 1)th element.
static Term take_diagonals(Builder *b, Term term) {
  for (int32_t axis = 0; axis < term.labels.count && builder_ok(b);) {
    const int32_t twin = find_label(&term.labels, term.labels.items[axis], axis + 1);
    if (twin == NOT_FOUND) {
      axis++;
      continue;
    }
    term = with_label_last(b, with_label_last(b, term, twin), axis);
    const int64_t step = size_add(diagonal_size(b, term.value), 1);
    const int32_t last = --term.labels.count - 1;
    term.value =
        op_slice_axis(b, op_merge_axes(b, term.value, last, last + 2), last, 0, INT64_MAX, step);
  }
  return term;
}

static Term make_diagonal(Builder *b, Term term, int32_t label) {
  term = with_label_last(b, term, find_label(&term.labels, label, 0));
  const int32_t last = term.labels.count - 1;
  const int64_t size = diagonal_size(b, term.value);
  add_label(b, &term.labels, label);
  if (!builder_ok(b)) return term;
  int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
  after[last + 1] = size;
  const Value widths = op_pad_widths(b, before, after, last + 2);
  const Value spaced = op_pad(b, op_expand(b, term.value, -1), widths, PAD_CONSTANT,
                              op_zero(b, value_dtype(term.value)));
  const Value flat = op_slice_axis(b, op_merge_axes(b, spaced, last, last + 2), last, 0,
                                   size_multiply(size, size), 1);
  term.value = op_regroup(b, flat, last, last + 1, &SHAPE(size, size));
  return term;
}

static Term sum_unused(Builder *b, Term term, const Labels *result, const Labels *other) {
  AxisSet axes = 0;
  Labels kept = {0};
  for (int32_t i = 0; i < term.labels.count; i++) {
    const int32_t label = term.labels.items[i];
    if (has_label(result, label) || has_label(other, label)) {
      add_label(b, &kept, label);
    } else {
      axes |= AXIS_BIT(i);
    }
  }
  return axes == 0 ? term : (Term){op_reduce(b, REDUCE_SUM, term.value, axes, false), kept};
}

typedef struct {
  Value matrices, free_sizes;
  Labels free;
  bool sums_columns;
} Factor;

// Keeps the order of the free and the summed axes where it can, since a matmul transposes for
// free.
static Factor as_matrices(Builder *b, Term term, const Labels *batch, const Labels *summed) {
  const Labels unbatched = filtered(&term.labels, batch, false);
  Factor factor = {.free = filtered(&unbatched, summed, false)};
  factor.sums_columns =
      term.labels.count == 0 || has_label(summed, term.labels.items[term.labels.count - 1]);
  const Labels *rows = factor.sums_columns ? &factor.free : summed;
  const Labels order =
      joined(b, joined(b, *batch, rows), factor.sums_columns ? summed : &factor.free);
  const Value x = reordered(b, term, &order).value;
  const int32_t middle = batch->count + rows->count;
  const int32_t first_free = factor.sums_columns ? batch->count : middle;
  factor.free_sizes = op_sizes_of(b, x, first_free, first_free + factor.free.count);
  factor.matrices =
      op_merge_axes(b, op_merge_axes(b, x, middle, order.count), batch->count, middle);
  return factor;
}

static Term contract(Builder *b, Term left, Term right, const Labels *result) {
  const Labels shared = filtered(&left.labels, &right.labels, true);
  const Labels batch = filtered(result, &shared, true), summed = filtered(&shared, result, false);
  const Labels free = filtered(result, &shared, false);
  const bool swaps = free.count > 0 && has_label(&right.labels, free.items[0]);
  const Factor rows = as_matrices(b, swaps ? right : left, &batch, &summed);
  const Factor columns = as_matrices(b, swaps ? left : right, &batch, &summed);
  const Value product =
      op_matmul(b, rows.matrices, columns.matrices, !rows.sums_columns, columns.sums_columns);
  const Value batch_sizes = op_sizes_of(b, product, 0, batch.count);
  return (Term){
      op_reshape(b, product, JOIN_SIZES(b, batch_sizes, rows.free_sizes, columns.free_sizes)),
      joined(b, joined(b, batch, &rows.free), &columns.free)};
}

Value op_einsum(Builder *b, Span equation, const Value *operands, int32_t operand_count) {
  if (operand_count < 1 || operand_count > 2) {
    return builder_fail(b, ERROR_ARGUMENT, "An einsum takes one or two operands.");
  }
  Term terms[2] = {{.value = operands[0]}, {.value = operands[operand_count - 1]}};
  if (value_rank(terms[0].value) == UNKNOWN || value_rank(terms[1].value) == UNKNOWN) {
    return builder_lack(b, "The rank of an operand");
  }
  const Labels result = parse_equation(b, equation, terms, operand_count);
  for (int32_t i = 0; i < operand_count; i++) {
    check_sizes(b, &terms[i], &terms[i]);
    check_sizes(b, &terms[i], &terms[1 - i]);
    terms[i] = sum_unused(b, take_diagonals(b, terms[i]), &result, &terms[1 - i].labels);
  }
  Term term = operand_count == 2 ? contract(b, terms[0], terms[1], &result) : terms[0];
  for (int32_t i = 0; i < result.count && builder_ok(b); i++) {
    if (find_label(&result, result.items[i], 0) < i) term = make_diagonal(b, term, result.items[i]);
  }
  return builder_ok(b) ? reordered(b, term, &result).value : harmless_value();
}
