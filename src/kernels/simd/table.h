// Defines TABLE, from the primitives of the instruction set that includes this.
#ifndef THAW_KERNELS_SIMD_TABLE_H
#define THAW_KERNELS_SIMD_TABLE_H

#include "kernels/simd/columns.h"
#include "kernels/simd/depthwise.h"
#include "kernels/simd/descent.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/gemm.h"
#include "kernels/simd/kernel_gradients.h"
#include "kernels/simd/rows.h"
#include "kernels/simd/windows.h"
#include "kernels/simd/winograd.h"

const Kernels TABLE = {
    .name = TABLE_NAME,
    .tile_width = TILE_PANELS(TILE_VECTORS) * PANEL_WIDTH,
    .unary =
        {
            [VECTOR_NEGATE] = negate_kernel,
            [VECTOR_ABS] = abs_kernel,
            [VECTOR_SQUARE] = square_kernel,
            [VECTOR_SQRT] = sqrt_kernel,
            [VECTOR_RSQRT] = rsqrt_kernel,
            [VECTOR_RECIPROCAL] = reciprocal_kernel,
            [VECTOR_RELU] = relu_kernel,
            [VECTOR_RELU6] = relu6_kernel,
            [VECTOR_HARD_SWISH] = hard_swish_kernel,
            [VECTOR_EXP] = exp_kernel,
            [VECTOR_LOG] = log_kernel,
            [VECTOR_TANH] = tanh_kernel,
            [VECTOR_SIGMOID] = sigmoid_kernel,
            [VECTOR_SWISH] = swish_kernel,
            [VECTOR_ERF] = erf_kernel,
            [VECTOR_GELU] = gelu_kernel,
        },
    .binary =
        {
            [VECTOR_ADD] = add_kernel,
            [VECTOR_SUBTRACT] = subtract_kernel,
            [VECTOR_MULTIPLY] = multiply_kernel,
            [VECTOR_DIVIDE] = divide_kernel,
            [VECTOR_MAXIMUM] = maximum_kernel,
            [VECTOR_MINIMUM] = minimum_kernel,
            [VECTOR_SQUARED_DIFFERENCE] = squared_difference_kernel,
            [VECTOR_LEAKY_RELU] = leaky_relu_kernel,
            [VECTOR_RELU_GRADIENT] = relu_gradient_kernel,
        },
    .compare = compare_kernel,
    .select = select_kernel,
    .clamp = clamp_kernel,
    .sum = sum_kernel,
    .largest = largest_kernel,
    .softmax = softmax_kernel,
    .normalize = normalize_kernel,
    .transpose = transpose_kernel,
    .multiply_strip = multiply_strip_kernel,
    .multiply_column = multiply_column_kernel,
    .depthwise = depthwise_kernel,
    .depthwise_line = depthwise_line_kernel,
    .pool_max = pool_max_kernel,
    .pool_sum = pool_sum_kernel,
    .first_maximum = first_maximum_kernel,
    .add_at_maxima = add_at_maxima_kernel,
    .rescale = rescale_kernel,
    .add_scaled = add_scaled_kernel,
    .add_products = add_products_kernel,
    .winograd_input = winograd_input_kernel,
    .winograd_products = winograd_products_kernel,
    .winograd_output = winograd_output_kernel,
    .add_tap_products = add_tap_products_kernel,
    .winograd_gradient = winograd_gradient_kernel,
    .winograd_add_taps = winograd_add_taps_kernel,
    .add_columns = add_columns_kernel,
    .batch_norm_sums = batch_norm_sums_kernel,
    .batch_norm_gradient = batch_norm_gradient_kernel,
    .layer_norm_gradient = layer_norm_gradient_kernel,
    .descend = descend_kernel,
    .descend_idle = descend_idle_kernel,
};

#endif
