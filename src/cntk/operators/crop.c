#include <math.h>

#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "cntk/placement.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"

// Two further operands name values, one upstream of each, that are to count as one image.
static Placement relative_placement(Application *a, int32_t operand) {
  Placement own = operand_placement(a, operand);
  const Placement origin = a->count == 4 ? operand_placement(a, operand + 2) : FIRST_PLACEMENT;
  for (int32_t i = 0; i < PLACED_AXES; i++) {
    own.shift[i] = (own.shift[i] - origin.shift[i]) / origin.scale[i];
    own.scale[i] /= origin.scale[i];
  }
  return own;
}

static int64_t derived_offset(Application *a, int32_t axis) {
  if (a->placements == NULL) {
    builder_fail(a->b, ERROR_UNSUPPORTED, "In a recurrence it needs stated offsets.");
    return 0;
  }
  const Placement x = relative_placement(a, 0), like = relative_placement(a, 1);
  const double offset = floor((like.shift[axis] - x.shift[axis]) / x.scale[axis]);
  if (x.scale[axis] == like.scale[axis] && offset >= 0 && offset <= (double)MAX_TENSOR_BYTES) {
    return (int64_t)offset;
  }
  builder_fail(a->b, ERROR_SHAPE, "Its operands' cells cannot be lined up.");
  return 0;
}

Value apply_crop(Application *a) {
  Builder *b = a->b;
  const Operand *x = &a->operands[0], *like = &a->operands[1];
  const Integers stated = attr_ints(a->t, "offset");
  if (sample_rank(x) < PLACED_AXES || sample_rank(like) < PLACED_AXES ||
      (stated.count != 0 && stated.count != PLACED_AXES)) {
    return builder_fail(b, ERROR_SHAPE, "It needs two images, and an offset on two axes or none.");
  }
  const int32_t rank = value_rank(x->data), like_rank = value_rank(like->data);
  int64_t begin[MAX_RANK] = {0};
  for (int32_t i = 0; i < PLACED_AXES; i++) {
    begin[rank - 1 - i] = stated.count > 0 ? stated.items[i] : derived_offset(a, i);
  }
  if (a->output == PLACEMENT_OUTPUT) {
    Placement placement = operand_placement(a, 0);
    for (int32_t i = 0; i < PLACED_AXES; i++) {
      placement.shift[i] += placement.scale[i] * (double)begin[rank - 1 - i];
    }
    return placement_value(b, placement);
  }
  const Shape whole = shape_of_rank(rank - PLACED_AXES);
  const Value sizes = JOIN_SIZES(b, op_shape_constant(b, &whole),
                                 op_sizes_of(b, like->data, like_rank - PLACED_AXES, like_rank));
  return op_slice_block(b, x->data, op_integers(b, DTYPE_INT64, begin, rank), sizes);
}
