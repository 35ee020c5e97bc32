#include "tensorflow/translators/layers.h"

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/math/elementwise.h"
#include "ops/nn/normalization.h"

bool has_channels_first(Translation *t) {
  const char *formats = "NHWC NCHW NDHWC NCDHW CHANNELS_LAST CHANNELS_FIRST";
  return attr_choice(t, "data_format", formats, 0) % 2 == 1;
}

Value along_channels(Builder *b, Value vector, Value x, bool channels_first) {
  const int32_t rank = value_rank(x);
  if (rank < 2) return builder_fail(b, ERROR_SHAPE, "The input must have at least two axes.");
  const int64_t channels = value_size(x, channels_first ? 1 : -1);
  if (!shape_compatible(value_shape(vector), &SHAPE(channels))) {
    return builder_fail(b, ERROR_SHAPE, "An operand of shape %s does not fit the channels of %s.",
                        shape_text(value_shape(vector)).text, shape_text(value_shape(x)).text);
  }
  for (int32_t i = 2; channels_first && i < rank; i++) vector = op_expand(b, vector, -1);
  return vector;
}

static Value approximate_gelu(Builder *b, Value x) {
  const Value bend = op_binary_number(b, BINARY_MULTIPLY, op_square(b, x), 0.044715);
  const Value cubic = op_multiply(b, x, op_binary_number(b, BINARY_ADD, bend, 1));
  const double twice_root_of_2_over_pi = 1.5957691216057308;
  return op_multiply(
      b, x, op_sigmoid(b, op_binary_number(b, BINARY_MULTIPLY, cubic, twice_root_of_2_over_pi)));
}

static Value fused_activation(Translation *t, const char *name, Value x) {
  static const struct {
    const char *name;
    UnaryKind kind;
  } PLAIN[] = {{"Relu", UNARY_RELU},      {"Relu6", UNARY_RELU6},     {"Elu", UNARY_ELU},
               {"Tanh", UNARY_TANH},      {"Sigmoid", UNARY_SIGMOID}, {"GeluExact", UNARY_GELU},
               {"_MklSwish", UNARY_SWISH}};
  Builder *b = t->builder;
  for (size_t i = 0; i < COUNT_OF(PLAIN); i++) {
    if (text_equal(name, PLAIN[i].name)) return op_unary(b, PLAIN[i].kind, x);
  }
  if (text_equal(name, "GeluApproximate")) return approximate_gelu(b, x);
  if (text_equal(name, "LeakyRelu")) {
    return op_binary_number(b, BINARY_LEAKY_RELU, x, attr_float(t, "leakyrelu_alpha", 0.2));
  }
  return builder_fail(b, ERROR_UNSUPPORTED, "Attribute `fused_ops` holds the unknown `%s`.", name);
}

static Value next_operand(Translation *t, int32_t *next) {
  if (*next < t->input_count) return t->inputs[(*next)++];
  return builder_fail(t->builder, ERROR_ARGUMENT, "Attribute `fused_ops` needs more inputs.");
}

Value apply_fused_ops(Translation *t, Value x, bool channels_first) {
  Builder *b = t->builder;
  const Attr *ops = attr_items(t, "fused_ops", ATTR_STRING);
  int32_t next = 2;
  for (int64_t i = 0; ops != NULL && i < ops->count; i++) {
    const char *name = (const char *)ops->strings[i].data;
    if (text_equal(name, "BiasAdd")) {
      x = op_add(b, x, along_channels(b, next_operand(t, &next), x, channels_first));
    } else if (text_equal(name, "Add")) {
      x = op_add(b, x, next_operand(t, &next));
    } else if (text_equal(name, "FusedBatchNorm")) {
      Value v[4];
      for (size_t k = 0; k < COUNT_OF(v); k++) {
        v[k] = along_channels(b, next_operand(t, &next), x, channels_first);
      }
      x = op_standardize(b, x, (Moments){v[2], v[3]}, attr_float(t, "epsilon", 1e-4), v[0], v[1]);
    } else {
      x = fused_activation(t, name, x);
    }
  }
  return x;
}

// A list with `width` items for each axis, in the core's order. It is all `neutral` by default,
// and must be so for the batch.
typedef struct {
  int64_t items[MAX_RANK][2];
} PerAxis;

static PerAxis per_axis(Builder *b, const char *name, Integers list, const Layout *layout,
                        int64_t width, int64_t neutral) {
  const int32_t rank = layout->window.rank + 2;
  PerAxis result = {0};
  if (list.count != 0 && list.count != rank * width) {
    builder_fail(b, ERROR_ARGUMENT, "`%s` does not fit an input of rank %d.", name, rank);
    return result;
  }
  for (int32_t axis = 0; axis < rank; axis++) {
    const int32_t from = !layout->channels_first || axis == 0 ? axis : axis % (rank - 1) + 1;
    for (int64_t i = 0; i < width; i++) {
      const int64_t item = list.count == 0 ? neutral : list.items[from * width + i];
      result.items[axis][i] = item;
      if (item < neutral) builder_fail(b, ERROR_ARGUMENT, "`%s` holds too small a number.", name);
      if (axis == 0 && item != neutral) {
        builder_fail(b, ERROR_UNSUPPORTED, "`%s` must leave the batch axis alone.", name);
      }
    }
  }
  return result;
}

Layout read_layout(Translation *t, int32_t rank, const Integers *sizes, Integers strides) {
  Builder *b = t->builder;
  Layout layout = {window_of_rank(rank - 2), has_channels_first(t), false};
  if (rank < 3 || rank >= MAX_RANK) {
    builder_fail(b, ERROR_SHAPE, "The input must have a batch axis, spatial axes and channels.");
  }
  if (!attr_require(t, "padding")) return layout;
  enum { VALID, SAME, EXPLICIT };
  const int32_t padding = attr_choice(t, "padding", "VALID SAME EXPLICIT", VALID);
  const Integers none = {0};
  const Integers widths = padding == EXPLICIT ? attr_ints(t, "explicit_paddings") : none;
  const PerAxis size = per_axis(b, "ksize", sizes != NULL ? *sizes : none, &layout, 1, 1);
  const PerAxis stride = per_axis(b, "strides", strides, &layout, 1, 1);
  const PerAxis dilation = per_axis(b, "dilations", attr_ints(t, "dilations"), &layout, 1, 1);
  const PerAxis width = per_axis(b, "explicit_paddings", widths, &layout, 2, 0);
  for (int32_t i = 1; i < rank; i++) {
    layout.window.axes[i - 1] =
        (WindowAxis){size.items[i][0],     stride.items[i][0],
                     dilation.items[i][0], padding == SAME ? PADDING_SAME : PADDING_EXPLICIT,
                     width.items[i][0],    width.items[i][1]};
  }
  const WindowAxis *last = &layout.window.axes[rank - 2];
  layout.pools_channels = last->size != 1 || last->stride != 1 || last->dilation != 1 ||
                          last->before != 0 || last->after != 0;
  if (layout.pools_channels && sizes == NULL) {
    builder_fail(b, ERROR_UNSUPPORTED,
                 "The strides, dilations and padding must leave the channels alone.");
  }
  layout.window.rank += layout.pools_channels;
  return layout;
}

Value enter_layout(Builder *b, const Layout *layout, Value x) {
  if (layout->channels_first) x = op_move_axis(b, x, 1, -1);
  return layout->pools_channels ? op_expand(b, x, -1) : x;
}

Value leave_layout(Builder *b, const Layout *layout, Value x) {
  if (layout->pools_channels) x = op_squeeze(b, x, -1);
  return layout->channels_first ? op_move_axis(b, x, -1, 1) : x;
}

Value enter_layout_sizes(Builder *b, const Layout *layout, Value sizes) {
  if (value_size(sizes, 0) == UNKNOWN) return builder_lack(b, "The number of sizes");
  if (value_size(sizes, 0) == layout->window.rank && !layout->pools_channels) return sizes;
  if (layout->channels_first) {
    const Value batch = op_pick(b, sizes, 0, 0), channels = op_pick(b, sizes, 0, 1);
    sizes = JOIN_SIZES(b, batch, op_slice_axis(b, sizes, 0, 2, INT64_MAX, 1), channels);
  }
  return layout->pools_channels ? JOIN_SIZES(b, sizes, op_shape_constant(b, &SHAPE(1))) : sizes;
}
