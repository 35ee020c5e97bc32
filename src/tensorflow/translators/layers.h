// What the translators of matmuls, convolutions, poolings and normalizations share.
#ifndef THAW_TENSORFLOW_TRANSLATORS_LAYERS_H
#define THAW_TENSORFLOW_TRANSLATORS_LAYERS_H

#include "lowering/attributes.h"
#include "ops/nn/window.h"

// Reads `data_format`.
bool has_channels_first(Translation *t);

// A vector with an element for each channel of `x`, shaped to broadcast against it.
Value along_channels(Builder *b, Value vector, Value x, bool channels_first);

// Applies the node's `fused_ops` to `x`. Their operands are the inputs from 2 on.
Value apply_fused_ops(Translation *t, Value x, bool channels_first);

// How a node's tensors differ from the (batch, spatial..., channels) of core ops.
typedef struct {
  Window window;
  bool channels_first;
  bool pools_channels; // The channels are the window's last axis.
} Layout;

// Reads the attributes of a window that slides over a tensor of that rank. `sizes` is NULL for a
// convolution.
Layout read_layout(Translation *t, int32_t rank, const Integers *sizes, Integers strides);

Value enter_layout(Builder *b, const Layout *layout, Value x);
Value leave_layout(Builder *b, const Layout *layout, Value x);
// A shape as enter_layout() would leave it. Spatial sizes alone stay as they are.
Value enter_layout_sizes(Builder *b, const Layout *layout, Value sizes);

#endif
