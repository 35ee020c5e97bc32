// The diagonals and bands of matrices. Diagonal d holds the elements (i, i + d).
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"

enum { MAIN_DIAGONAL, LEFT_ALIGNED, ALIGNED }; // Versions 1, 2 and 3.

// Diagonals are packed as rows of one length, the highest first. One alone is a vector.
typedef struct {
  int64_t lowest, highest;
  bool right_aligns_upper, right_aligns_lower;
} Band;

static Band band_of(Translation *t, int32_t input) {
  if (t->variant == MAIN_DIAGONAL) return (Band){0};
  const Integers k = integers_input(t, input);
  if (k.count < 1 || k.count > 2 || k.items[0] > k.items[k.count - 1] || k.items[0] < INT32_MIN ||
      k.items[k.count - 1] > INT32_MAX) {
    builder_fail(t->builder, ERROR_ARGUMENT,
                 "`k` must be one diagonal, or the lowest and highest.");
    return (Band){0};
  }
  enum { RIGHT_LOWER = 1, RIGHT_UPPER = 2 };
  const int32_t align = attr_choice(t, "align", "LEFT_LEFT LEFT_RIGHT RIGHT_LEFT RIGHT_RIGHT",
                                    t->variant == ALIGNED ? RIGHT_UPPER : 0);
  return (Band){k.items[0], k.items[k.count - 1], (align & RIGHT_UPPER) != 0,
                (align & RIGHT_LOWER) != 0};
}

static Value integer(Builder *b, int64_t number) {
  return op_integer(b, DTYPE_INT64, number);
}

// The row and the column where each diagonal starts.
static Value first_row(Builder *b, Value diagonal) {
  return op_maximum(b, op_negate(b, diagonal), integer(b, 0));
}

static Value first_column(Builder *b, Value diagonal) {
  return op_maximum(b, diagonal, integer(b, 0));
}

// The coordinates in `x`'s matrices of each packed element. Those of padding are out of range.
static Value band_coordinates(Builder *b, const Band *band, Value x) {
  const Value diagonals = op_expand(
      b, op_range(b, integer(b, band->highest), integer(b, band->lowest - 1), integer(b, -1)), 1);
  const Value top = first_row(b, diagonals), left = first_column(b, diagonals);
  const Value lengths = op_minimum(b, op_subtract(b, op_size_of(b, x, -2), top),
                                   op_subtract(b, op_size_of(b, x, -1), left));
  const Value fits =
      op_or(b, op_greater(b, lengths, integer(b, 0)), op_equal(b, diagonals, integer(b, 0)));
  const Value longest = op_require(b, op_reduce_all(b, REDUCE_MAXIMUM, lengths), fits,
                                   "A diagonal lies outside the matrix.");
  const Value shifts =
      op_select(b, op_greater(b, diagonals, integer(b, 0)), integer(b, band->right_aligns_upper),
                integer(b, band->right_aligns_lower));
  const Value steps =
      op_subtract(b, op_iota(b, longest), op_multiply(b, shifts, op_subtract(b, longest, lengths)));
  const Value pairs =
      op_stack(b, (const Value[]){op_add(b, top, steps), op_add(b, left, steps)}, 2, -1);
  return band->lowest == band->highest ? op_squeeze(b, pairs, 0) : pairs;
}

static const Indexing IN_MATRICES = {.axis = -2, .has_tuples = true, .is_lenient = true};

static Value set_band(Builder *b, const Band *band, Value x, Value packed) {
  return op_scatter(b, x, band_coordinates(b, band, x), packed, IN_MATRICES, SCATTER_UPDATE);
}

static Value get_band(Builder *b, const Band *band, Value x) {
  return op_gather(b, x, band_coordinates(b, band, x), IN_MATRICES);
}

static void translate_set_diag(Translation *t) {
  const Band band = band_of(t, 2);
  add_output(t, set_band(t->builder, &band, t->inputs[0], t->inputs[1]));
}

static void translate_diag_part(Translation *t) {
  Builder *b = t->builder;
  const Band band = band_of(t, 1);
  const Value x = t->inputs[0];
  Value packed = get_band(b, &band, x);
  if (band.lowest != band.highest) {
    const Value sizes = op_sizes_of(b, x, value_rank(x) - 2, value_rank(x));
    const Value is_inside =
        get_band(b, &band, op_broadcast_to(b, op_scalar(b, DTYPE_BOOL, 1), sizes));
    packed = op_select(b, is_inside, packed, t->inputs[2]);
  }
  add_output(t, packed);
}

// Without either size the matrices are square. Otherwise a size of -1 is the least that will do.
static Value matrix_sizes(Translation *t, const Band *band) {
  Builder *b = t->builder;
  const Value length = op_size_of(b, t->inputs[0], -1);
  if (t->variant == MAIN_DIAGONAL) return JOIN_SIZES(b, length, length);
  const Value least = JOIN_SIZES(b, op_add(b, length, first_row(b, integer(b, band->highest))),
                                 op_add(b, length, first_column(b, integer(b, band->lowest))));
  const Value given = JOIN_SIZES(b, t->inputs[2], t->inputs[3]);
  const Value is_absent = op_equal(b, given, integer(b, -1));
  return op_select(b, op_reduce_all(b, REDUCE_ALL, is_absent),
                   op_reduce_all(b, REDUCE_MAXIMUM, least), op_select(b, is_absent, least, given));
}

static void translate_matrix_diag(Translation *t) {
  Builder *b = t->builder;
  const Band band = band_of(t, 1);
  const Value packed = t->inputs[0];
  const Value filler = t->variant == MAIN_DIAGONAL ? op_zero(b, value_dtype(packed)) : t->inputs[4];
  const Value batch = op_sizes_of(b, packed, 0, band.lowest == band.highest ? -1 : -2);
  const Value matrices = op_broadcast_to(b, filler, JOIN_SIZES(b, batch, matrix_sizes(t, &band)));
  add_output(t, set_band(b, &band, matrices, packed));
}

// These two treat each half of the axes as one.
static void translate_tensor_diag(Translation *t) {
  Builder *b = t->builder;
  const Value flat = op_reshape_to(b, t->inputs[0], &SHAPE(UNKNOWN));
  const Value count = op_size_of(b, flat, 0), sizes = op_shape_of(b, t->inputs[0]);
  const Value matrix = op_zeros(b, value_dtype(flat), JOIN_SIZES(b, count, count));
  add_output(t, op_reshape(b, set_band(b, &(Band){0}, matrix, flat), JOIN_SIZES(b, sizes, sizes)));
}

static void translate_tensor_diag_part(Translation *t) {
  Builder *b = t->builder;
  const int32_t half = value_rank(t->inputs[0]) / 2;
  const Value sizes = op_sizes_of(b, t->inputs[0], 0, half);
  const Value x =
      op_require(b, t->inputs[0], op_equal(b, sizes, op_sizes_of(b, t->inputs[0], half, MAX_RANK)),
                 "The two halves of the axes must have the same sizes.");
  const Value matrix = op_merge_axes(b, op_merge_axes(b, x, half, 2 * half), 0, half);
  builder_check(b, require_rank(value_type(matrix), 2, "A tensor with its halves merged"));
  add_output(t, op_reshape(b, get_band(b, &(Band){0}, matrix), sizes));
}

// A negative width keeps the whole triangle.
static Value is_within(Builder *b, Value distance, Value width) {
  width = op_cast(b, width, DTYPE_INT64);
  return op_or(b, op_less(b, width, integer(b, 0)), op_less_equal(b, distance, width));
}

static void translate_band_part(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0];
  const Value diagonals = op_subtract(b, op_iota(b, op_size_of(b, x, -1)),
                                      op_expand(b, op_iota(b, op_size_of(b, x, -2)), 1));
  const Value is_kept = op_and(b, is_within(b, op_negate(b, diagonals), t->inputs[1]),
                               is_within(b, diagonals, t->inputs[2]));
  add_output(t, op_select(b, is_kept, x, op_zero(b, value_dtype(x))));
}

static const Translator TRANSLATORS[] = {
    {"Diag", translate_tensor_diag, .least_inputs = 1},
    {"DiagPart", translate_tensor_diag_part, .least_inputs = 1},
    {"MatrixDiag", translate_matrix_diag, 1, .variant = MAIN_DIAGONAL},
    {"MatrixDiagV2", translate_matrix_diag, 5, .variant = LEFT_ALIGNED},
    {"MatrixDiagV3", translate_matrix_diag, 5, .variant = ALIGNED},
    {"MatrixDiagPart", translate_diag_part, 1, .variant = MAIN_DIAGONAL},
    {"MatrixDiagPartV2", translate_diag_part, 3, .variant = LEFT_ALIGNED},
    {"MatrixDiagPartV3", translate_diag_part, 3, .variant = ALIGNED},
    {"MatrixSetDiag", translate_set_diag, 2, .variant = MAIN_DIAGONAL},
    {"MatrixSetDiagV2", translate_set_diag, 3, .variant = LEFT_ALIGNED},
    {"MatrixSetDiagV3", translate_set_diag, 3, .variant = ALIGNED},
    {"MatrixBandPart", translate_band_part, .least_inputs = 3},
    {"BatchMatrixDiag", translate_matrix_diag, 1, .variant = MAIN_DIAGONAL},
    {"BatchMatrixDiagPart", translate_diag_part, 1, .variant = MAIN_DIAGONAL},
    {"BatchMatrixSetDiag", translate_set_diag, 2, .variant = MAIN_DIAGONAL},
    {"BatchMatrixBandPart", translate_band_part, .least_inputs = 3},
};

DEFINE_FAMILY(diagonals, TRANSLATORS);
