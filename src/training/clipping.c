#include "training/clipping.h"

#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"

// Applies a binary operator, with a scalar, to the dense sum or to each set of rows.
static void apply(Builder *b, Gradient *gradient, BinaryKind kind, Value scalar) {
  if (gradient_is_zero(gradient)) return;
  const Value operand = op_cast(b, scalar, variable_description(gradient->variable).dtype);
  if (!gradient_is_sparse(gradient)) {
    gradient_set(gradient, op_binary(b, kind, gradient_dense(b, gradient), operand));
    return;
  }
  const IndexedSlices *rows = gradient->rows;
  for (gradient->rows = NULL; rows != NULL; rows = rows->next) {
    gradient_add_rows(b, gradient, rows->indices, op_binary(b, kind, rows->values, operand));
  }
}

static Value add_squares(Builder *b, Value total, Value x) {
  const Value sum = op_reduce_all(b, REDUCE_SUM, op_square(b, op_widen(b, x)));
  return op_add(b, total, op_cast(b, sum, DTYPE_FLOAT64));
}

static void clip_by_norm(Builder *b, double limit, Gradient *gradients, int32_t count) {
  Value total = op_scalar(b, DTYPE_FLOAT64, 0);
  for (Gradient *gradient = gradients; gradient < gradients + count; gradient++) {
    if (gradient->dense.node != NULL) total = add_squares(b, total, gradient_dense(b, gradient));
    for (const IndexedSlices *rows = gradient->rows; rows != NULL; rows = rows->next) {
      total = add_squares(b, total, rows->values);
    }
  }
  const Value most = op_scalar(b, DTYPE_FLOAT64, limit);
  const Value factor = op_divide(b, most, op_maximum(b, op_sqrt(b, total), most));
  for (int32_t i = 0; i < count; i++) apply(b, &gradients[i], BINARY_MULTIPLY, factor);
}

void clip_gradients(Builder *b, const Clipping *clipping, Gradient *gradients, int32_t count) {
  for (int32_t i = 0; i < count && clipping->clipvalue > 0; i++) {
    apply(b, &gradients[i], BINARY_MINIMUM, op_scalar(b, DTYPE_FLOAT64, clipping->clipvalue));
    apply(b, &gradients[i], BINARY_MAXIMUM, op_scalar(b, DTYPE_FLOAT64, -clipping->clipvalue));
  }
  for (int32_t i = 0; i < count && clipping->clipnorm > 0; i++) {
    clip_by_norm(b, clipping->clipnorm, &gradients[i], 1);
  }
  if (clipping->global_clipnorm > 0) clip_by_norm(b, clipping->global_clipnorm, gradients, count);
}
