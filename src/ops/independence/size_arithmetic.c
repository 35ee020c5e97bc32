#include "ops/independence/size_arithmetic.h"

// A size as `slope` times the number of rows, plus `offset`.
typedef struct {
  int64_t slope, offset;
} Line;

// Within these bounds, no sum or product of two overflows.
static bool is_modest(int64_t number) {
  return number >= INT32_MIN && number <= INT32_MAX;
}

static bool as_line(Size size, Line *line) {
  *line = size.kind == SIZE_PER_ROW ? (Line){size.number, 0} : (Line){0, size.number};
  if (size.kind == SIZE_ROWS_PLUS) *line = (Line){1, size.number};
  return (size.kind == SIZE_KNOWN || size.kind == SIZE_PER_ROW || size.kind == SIZE_ROWS_PLUS) &&
         is_modest(size.number);
}

static Size from_line(int64_t slope, int64_t offset) {
  if (slope == 0) return is_modest(offset) ? known_size(offset) : (Size){.kind = SIZE_SHARED};
  if (slope == 1 && (offset == 1 || offset == -1)) return (Size){SIZE_ROWS_PLUS, .number = offset};
  const bool is_multiple = slope > 0 && is_modest(slope) && offset == 0;
  return is_multiple ? (Size){SIZE_PER_ROW, .number = slope} : (Size){.kind = SIZE_VARYING};
}

// Whether `x` is at least `y` plus `gap` in every batch. A batch has one row or more.
static bool always_exceeds(Line x, Line y, int64_t gap) {
  return x.slope >= y.slope && x.slope + x.offset >= y.slope + y.offset + gap;
}

static Size truth(bool always, bool never) {
  return always || never ? known_size(always) : (Size){.kind = SIZE_VARYING};
}

static Size combine_lines(BinaryKind kind, Line x, Line y) {
  const Size varying = {.kind = SIZE_VARYING};
  const bool at_least = always_exceeds(x, y, 0), above = always_exceeds(x, y, 1);
  const bool at_most = always_exceeds(y, x, 0), below = always_exceeds(y, x, 1);
  const int64_t dividend = x.slope + x.offset, divisor = y.slope + y.offset;
  const bool divides = x.slope > 0 && x.offset == 0 && (y.slope == 0 || y.offset == 0) &&
                       divisor > 0 && dividend % divisor == 0;
  switch (kind) {
  case BINARY_ADD: return from_line(x.slope + y.slope, x.offset + y.offset);
  case BINARY_SUBTRACT: return from_line(x.slope - y.slope, x.offset - y.offset);
  case BINARY_MULTIPLY:
    if (x.slope != 0 && y.slope != 0) return varying;
    return from_line(x.slope * y.offset + y.slope * x.offset, x.offset * y.offset);
  case BINARY_DIVIDE:
  case BINARY_FLOOR_DIVIDE:
    if (!divides) return varying;
    return y.slope > 0 ? known_size(dividend / divisor) : from_line(dividend / divisor, 0);
  case BINARY_REMAINDER:
  case BINARY_MODULO: return divides ? known_size(0) : varying;
  case BINARY_MAXIMUM:
  case BINARY_MINIMUM: {
    const Line chosen = at_least == (kind == BINARY_MAXIMUM) ? x : y;
    return at_least || at_most ? from_line(chosen.slope, chosen.offset) : varying;
  }
  case BINARY_EQUAL: return truth(at_least && at_most, above || below);
  case BINARY_NOT_EQUAL: return truth(above || below, at_least && at_most);
  case BINARY_LESS: return truth(below, at_least);
  case BINARY_LESS_EQUAL: return truth(at_most, above);
  case BINARY_GREATER: return truth(above, at_most);
  case BINARY_GREATER_EQUAL: return truth(at_least, below);
  default: return varying;
  }
}

// What is left of a size that varies, when `other` is shared.
static Size combine_with_shared(BinaryKind kind, Size size, Size other) {
  const bool is_known = other.kind == SIZE_KNOWN;
  if (kind == BINARY_EQUAL && size_equal(size, size_of_batch(UNKNOWN)) && size_is(other, 1)) {
    return (Size){.kind = SIZE_IS_SINGLE};
  }
  if (kind == BINARY_MULTIPLY && size_is(other, 1)) return size;
  if ((kind == BINARY_MAXIMUM || kind == BINARY_MINIMUM) && size.kind == SIZE_LONGEST) return size;
  if (kind == BINARY_MAXIMUM && is_known) return (Size){SIZE_AT_LEAST, .number = other.number};
  const bool is_capped = size.kind == SIZE_AT_LEAST && is_known && other.number <= size.number;
  return kind == BINARY_MINIMUM && is_capped ? other : (Size){.kind = SIZE_VARYING};
}

Size size_combine(BinaryKind kind, Size x, Size y) {
  Line first, second;
  Size result = {.kind = SIZE_VARYING};
  if (as_line(x, &first) && as_line(y, &second)) result = combine_lines(kind, first, second);
  if (result.kind != SIZE_VARYING) return result;
  if (size_is_shared(x) && size_is_shared(y)) return (Size){.kind = SIZE_SHARED};
  if (size_is_shared(x)) return combine_with_shared(kind, y, x);
  if (size_is_shared(y)) return combine_with_shared(kind, x, y);
  // tf.math.bincount() clamps its size between two equal bounds, in this order.
  if (!size_equal(x, size_of_batch(UNKNOWN))) return result;
  if (kind == BINARY_MAXIMUM) return (Size){.kind = SIZE_AT_LEAST_ROWS};
  return kind == BINARY_MINIMUM && y.kind == SIZE_AT_LEAST_ROWS ? x : result;
}

Size size_select(Size condition, Size x, Size y) {
  if (condition.kind == SIZE_KNOWN) return condition.number != 0 ? x : y;
  const bool is_exact = x.kind == SIZE_KNOWN || x.kind == SIZE_PER_ROW;
  if (is_exact && size_equal(x, y)) return y;
  if (is_exact && condition.kind == SIZE_IS_SINGLE && y.kind == SIZE_PER_ROW &&
      x.number == y.number)
    return y;
  const bool is_shared = size_is_shared(condition) && size_is_shared(x) && size_is_shared(y);
  return (Size){.kind = is_shared ? SIZE_SHARED : SIZE_VARYING};
}

Size size_cast(Size x, DType dtype) {
  if (dtype == DTYPE_BOOL) return size_combine(BINARY_NOT_EQUAL, x, known_size(0));
  const bool may_wrap =
      dtype == DTYPE_INT32 && (x.kind == SIZE_AT_LEAST || x.kind == SIZE_AT_LEAST_ROWS ||
                               x.kind == SIZE_LONGEST || !is_modest(x.number));
  return may_wrap ? (Size){.kind = size_is_shared(x) ? SIZE_SHARED : SIZE_VARYING} : x;
}
