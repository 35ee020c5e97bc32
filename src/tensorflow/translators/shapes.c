// Shapes, reshaping, filling, repeating and transposing.
#include "ops/array/shapes.h"
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"

static Value as_out_type(Translation *t, Value sizes) {
  return op_cast(t->builder, sizes, attr_dtype(t, "out_type", DTYPE_INT32));
}

static void translate_shape(Translation *t) {
  for (int32_t i = 0; i < t->input_count; i++) {
    add_output(t, as_out_type(t, op_shape_of(t->builder, t->inputs[i])));
  }
}

static void translate_size(Translation *t) {
  Builder *b = t->builder;
  add_output(t, as_out_type(t, op_reduce_all(b, REDUCE_PRODUCT, op_shape_of(b, t->inputs[0]))));
}

static void translate_rank(Translation *t) {
  Builder *b = t->builder;
  add_output(t, op_cast(b, op_size_of(b, op_shape_of(b, t->inputs[0]), 0), DTYPE_INT32));
}

static void translate_ensure_shape(Translation *t) {
  const Shape shape = attr_shape(t, "shape");
  add_output(t, op_ensure_shape(t->builder, t->inputs[0], &shape));
}

static void translate_reshape(Translation *t) {
  add_output(t, op_reshape(t->builder, t->inputs[0], t->inputs[1]));
}

static void translate_expand_dims(Translation *t) {
  const int32_t axis = resolve_axis(t, integer_input(t, 1), value_rank(t->inputs[0]) + 1);
  add_output(t, op_expand(t->builder, t->inputs[0], axis));
}

static void translate_squeeze(Translation *t) {
  Value x = t->inputs[0];
  const Integers named = attr_ints(t, "squeeze_dims");
  AxisSet axes = 0;
  for (int64_t i = 0; i < named.count; i++) {
    axes |= AXIS_BIT(resolve_axis(t, named.items[i], value_rank(x)));
  }
  if (named.count == 0 && !shape_is_known(value_shape(x))) {
    builder_lack(t->builder, "The shape of an operand");
  }
  for (int32_t i = value_rank(x) - 1; i >= 0; i--) {
    const bool drops = named.count == 0 ? value_size(x, i) == 1 : (axes & AXIS_BIT(i)) != 0;
    if (drops) x = op_squeeze(t->builder, x, i);
  }
  add_output(t, x);
}

static void translate_fill(Translation *t) {
  Builder *b = t->builder;
  add_output(t, op_broadcast_to(b, op_reshape_to(b, t->inputs[1], &SCALAR_SHAPE), t->inputs[0]));
}

static void translate_empty(Translation *t) {
  add_output(t, op_zeros(t->builder, attr_dtype(t, "dtype", DTYPE_FLOAT32), t->inputs[0]));
}

// Gradients take one for each list, and for each value that a branch kept as an optional.
static Value unset_list_like(Builder *b, Value list) {
  const DType dtype = value_type(list)->item_dtype;
  const Value length = op_list_length(b, list);
  if (dtype == DTYPE_UNKNOWN || dtype == DTYPE_LIST) {
    return op_list_resize(b, op_list_resize(b, list, op_zero(b, DTYPE_INT64)), length);
  }
  return op_list_create(b, dtype, length, op_list_item_sizes(b, list));
}

static void translate_zeros_like(Translation *t) {
  const Value x = t->inputs[0];
  add_output(t, (value_dtype(x) == DTYPE_LIST ? unset_list_like : op_zeros_like)(t->builder, x));
}

static void translate_ones_like(Translation *t) {
  Builder *b = t->builder;
  add_output(t, op_broadcast_like(b, op_scalar(b, value_dtype(t->inputs[0]), 1), t->inputs[0]));
}

static void translate_broadcast_to(Translation *t) {
  add_output(t, op_broadcast_to(t->builder, t->inputs[0], t->inputs[1]));
}

// The two vectors of sizes, each with 1s in front to make it as long as the longer.
static void align_sizes(Translation *t, Value aligned[2]) {
  Builder *b = t->builder;
  const Value length =
      op_maximum(b, op_size_of(b, t->inputs[0], 0), op_size_of(b, t->inputs[1], 0));
  for (int32_t i = 0; i < 2; i++) {
    const Value missing = op_subtract(b, length, op_size_of(b, t->inputs[i], 0));
    const Value ones = op_broadcast_to(b, op_integer(b, DTYPE_INT64, 1), missing);
    aligned[i] = JOIN_SIZES(b, ones, t->inputs[i]);
  }
}

static Value is_one(Builder *b, Value sizes) {
  return op_binary_number(b, BINARY_EQUAL, sizes, 1);
}

static Value broadcast_sizes(Builder *b, const Value aligned[2]) {
  const Value sizes = op_select(b, is_one(b, aligned[0]), aligned[1], aligned[0]);
  const Value fits = op_or(b, is_one(b, aligned[1]), op_equal(b, aligned[1], sizes));
  return op_require(b, sizes, fits, "The two shapes cannot be broadcast together.");
}

static void translate_broadcast_args(Translation *t) {
  Value aligned[2];
  align_sizes(t, aligned);
  add_output(t,
             op_cast(t->builder, broadcast_sizes(t->builder, aligned), value_dtype(t->inputs[0])));
}

// TensorFlow names the axes of size 1, unless the two shapes are the same.
static void translate_broadcast_gradient_args(Translation *t) {
  Builder *b = t->builder;
  Value aligned[2];
  align_sizes(t, aligned);
  const Value sizes = broadcast_sizes(b, aligned);
  const Value is_whole = op_and(b, op_equal(b, aligned[0], sizes), op_equal(b, aligned[1], sizes));
  const Value differs =
      op_or(b, op_not(b, op_reduce_all(b, REDUCE_ALL, is_whole)),
            op_not_equal(b, op_size_of(b, t->inputs[0], 0), op_size_of(b, t->inputs[1], 0)));
  for (int32_t i = 0; i < 2; i++) {
    const Value axes = op_where(b, op_and(b, differs, is_one(b, aligned[i])));
    add_output(t, op_cast(b, op_squeeze(b, axes, 1), value_dtype(t->inputs[0])));
  }
}

static void translate_tile(Translation *t) {
  add_output(t, op_tile(t->builder, t->inputs[0], t->inputs[1]));
}

static void translate_tile_grad(Translation *t) {
  Builder *b = t->builder;
  Value x = t->inputs[0];
  const Integers multiples = integers_input(t, 1);
  const int32_t rank = value_rank(x);
  op_ensure_shape(b, t->inputs[1], &SHAPE(rank));
  for (int32_t i = 0; builder_ok(b) && i < rank; i++) {
    if (multiples.items[i] < 1) builder_fail(b, ERROR_ARGUMENT, "The multiples must be positive.");
    x = op_regroup(b, x, i, i + 1, &SHAPE(multiples.items[i], UNKNOWN));
    x = op_reduce_axis(b, REDUCE_SUM, x, i, false);
  }
  add_output(t, x);
}

enum { PLAIN, CONJUGATED };

static void translate_transpose(Translation *t) {
  Builder *b = t->builder;
  const Integers axes = integers_input(t, 1);
  if (axes.count > MAX_RANK) builder_fail(b, ERROR_SHAPE, "The permutation has too many axes.");
  if (!builder_ok(b)) return;
  Permutation permutation = {.rank = (int32_t)axes.count};
  for (int32_t i = 0; i < permutation.rank; i++) {
    permutation.axes[i] = resolve_axis(t, axes.items[i], permutation.rank);
  }
  const Value y = op_transpose(b, t->inputs[0], &permutation);
  add_output(t, t->variant == CONJUGATED ? op_conjugate(b, y) : y);
}

static void translate_invert_permutation(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0];
  const Value indices = op_iota(b, op_cast(b, op_size_of(b, x, 0), value_dtype(x)));
  const Value inverse =
      op_scatter(b, op_zeros_like(b, x), x, indices, (Indexing){0}, SCATTER_UPDATE);
  const Value undoes = op_equal(b, op_gather(b, x, inverse, (Indexing){0}), indices);
  add_output(t, op_require(b, inverse, undoes, "The permutation names an index twice."));
}

// Where each axis of the format in one attribute is in that of another.
static Value format_indices(Translation *t, bool from_source) {
  const Span source = attr_string(t, "src_format", "NHWC");
  const Span target = attr_string(t, "dst_format", "NCHW");
  const Span from = from_source ? source : target, to = from_source ? target : source;
  int64_t indices[MAX_RANK];
  for (size_t i = 0; i < from.size; i++) {
    const uint8_t *found = i < MAX_RANK ? memchr(to.data, from.data[i], to.size) : NULL;
    if (found == NULL || from.size != to.size) {
      return builder_fail(t->builder, ERROR_ARGUMENT, "The two formats must name the same axes.");
    }
    indices[i] = found - to.data;
  }
  return op_integers(t->builder, DTYPE_INT64, indices, (int64_t)from.size);
}

static void translate_data_format_dim_map(Translation *t) {
  Builder *b = t->builder;
  const Value indices = op_cast(b, format_indices(t, true), value_dtype(t->inputs[0]));
  const Value axes =
      op_binary_number(b, BINARY_MODULO, t->inputs[0], (double)value_size(indices, 0));
  add_output(t, op_gather(b, indices, axes, (Indexing){0}));
}

static void translate_data_format_vec_permute(Translation *t) {
  Builder *b = t->builder;
  const Value indices = format_indices(t, false);
  Shape shape = *value_shape(t->inputs[0]);
  shape.dims[0] = value_size(indices, 0);
  add_output(t, op_gather(b, op_ensure_shape(b, t->inputs[0], &shape), indices, (Indexing){0}));
}

static const Translator TRANSLATORS[] = {
    {"Shape", translate_shape, 1, ANY_RANK, .outputs = "output:out_type=int32"},
    {"ShapeN", translate_shape, 1, .is_variadic = true, ANY_RANK,
     .outputs = "output:out_type=int32*N"},
    {"Size", translate_size, 1, ANY_RANK, .outputs = "output:out_type=int32"},
    {"Rank", translate_rank, 1, ANY_RANK, .outputs = "output:int32"},
    {"EnsureShape", translate_ensure_shape, 1, ANY_RANK},
    {"Reshape", translate_reshape, 2, ANY_RANK},
    {"ExpandDims", translate_expand_dims, .least_inputs = 2},
    {"Squeeze", translate_squeeze, .least_inputs = 1},
    {"Fill", translate_fill, 2, ANY_RANK, .outputs = "output:@1"},
    {"Empty", translate_empty, 1, ANY_RANK, .outputs = "output:dtype", .hints = "init"},
    {"ZerosLike", translate_zeros_like, 1, ANY_RANK},
    {"OnesLike", translate_ones_like, 1, ANY_RANK},
    {"BroadcastTo", translate_broadcast_to, 2, ANY_RANK},
    {"BroadcastArgs", translate_broadcast_args, .least_inputs = 2},
    {"BroadcastGradientArgs", translate_broadcast_gradient_args, 2, .outputs = "r0 r1"},
    {"Tile", translate_tile, .least_inputs = 2},
    {"TileGrad", translate_tile_grad, .least_inputs = 2},
    {"Transpose", translate_transpose, 2, PLAIN, ANY_RANK},
    {"ConjugateTranspose", translate_transpose, 2, CONJUGATED, ANY_RANK},
    {"InvertPermutation", translate_invert_permutation, .least_inputs = 1},
    {"DataFormatDimMap", translate_data_format_dim_map, .least_inputs = 1},
    {"DataFormatVecPermute", translate_data_format_vec_permute, .least_inputs = 1},
};

DEFINE_FAMILY(shapes, TRANSLATORS);
