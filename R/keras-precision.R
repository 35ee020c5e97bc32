# Half-width dtype policies, such as "mixed_float16". Values stay float32, and are rounded to the
# half dtype where Keras would hold them in it: a layer's inputs, weights and outputs, and the
# operands and results of its arithmetic. So the float32 kernels serve these models too.

# "float16" or "bfloat16", if a config's policy computes in that; otherwise NULL.
policy_half_dtype <- function(policy) {
  if (is.list(policy)) policy <- policy[["config"]][["name"]] %||% policy[["config"]]$source_name
  if (is_string(policy) && endsWith(policy, "float16")) {
    if (endsWith(policy, "bfloat16")) "bfloat16" else "float16"
  }
}

# The dtype that holds the values of one that a file names.
widened_dtype <- function(dtype) {
  if (is_string(dtype) && !endsWith(dtype, "float16")) dtype else "float32"
}

round_for_layer <- function(x, layer) round_to_half(x, layer$half_dtype, layer)

round_to_half <- function(x, half, layer) {
  if (is.null(half) || x$dtype != "float32" || identical(x$rounded_to, half)) {
    return(x)
  }
  rounded <- function() cast_value(cast_value(x, half), "float32")
  # Small gradients would vanish in float16. Keras scales the loss; here they skip the rounding.
  straight_through <- function() x + graph_op("StopGradient", rounded() - x)
  y <- in_float32({
    if (half == "float16") when_training(layer, NA, straight_through, rounded) else rounded()
  })
  y <- with_traits_of(y, x)
  y$rounded_to <- half
  y
}

# Rounds the values in `x`, which are the layer's "inputs" or "weights", if its kind rounds those.
round_operands <- function(x, layer, what) {
  if (is.null(layer$half_dtype) || !what %in% layer$kind$rounds) {
    return(x)
  }
  map_values(x, function(value) round_for_layer(value, layer))
}

# The operators in the layers that round their "steps", whose results may need more bits than their
# operands have.
inexact_ops <- c(
  "AddV2", "BatchMatMulV2", "BiasAdd", "Conv2D", "Conv2DBackpropInput", "Conv3D",
  "Conv3DBackpropInputV2", "DepthwiseConv2dNative", "Einsum", "Elu", "Erf", "Erfc", "Exp",
  "LeakyRelu", "Log", "MatMul", "Mul", "RealDiv", "Rsqrt", "Selu", "Sigmoid", "Softmax", "Softplus",
  "Softsign", "Sqrt", "Square", "Sub", "Sum", "Tanh"
)

# Evaluates `code`, which builds the layer.
with_rounded_steps <- function(layer, code) {
  round <- function(values) lapply(values, round_for_layer, layer)
  rounding <- function(spec, inputs) {
    if (spec$op %in% inexact_ops) round(add_node(spec, round(inputs))) else add_node(spec, inputs)
  }
  with_node_maker(if (!is.null(layer$half_dtype) && "steps" %in% layer$kind$rounds) rounding, code)
}

in_float32 <- function(code) with_node_maker(NULL, code)

# What is added to a masked score. It must be finite.
masking_score <- function(x) if (identical(x$rounded_to, "float16")) -32752 else -1e9
