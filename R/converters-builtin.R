# The built-in converters. Each op's translator already gives the best nodes for it, such as a
# strided view for a slice, so these only say which constants are weights.

# Parts of topologies, which the table below names in capitals.
topology_parts <- c(
  ADD = "(Add | AddV2 | BiasAdd | BiasAddV1)",
  PRODUCT = "(MatMul | BatchMatMul | BatchMatMulV2 | BatchMatMulV3 | Einsum)",
  TRANSPOSED = "(Conv2DBackpropInput | Conv3DBackpropInputV2)",
  LAYER = "Conv2D | Conv3D | DepthwiseConv2dNative | Conv2DBackpropInput | MatMul",
  FUSED = "(`_FusedMatMul` | `_FusedConv2D` | `_FusedDepthwiseConv2dNative`)",
  NORM = "(FusedBatchNorm | FusedBatchNormV2 | FusedBatchNormV3)",
  SPREAD = "Rsqrt((Add | AddV2)(Const, Const))"
)

# A letter for each `Const` (w for a weight, s for a statistic, - for neither), and the topology.
builtin_converters <- list(
  batch_norm = c("wss-w", "ADD(Mul(., .), Sub(Const, Mul(Const, Mul(SPREAD, Const))))"),
  batch_norm_unscaled = c("wss-", "ADD(Mul(., .), Sub(Const, Mul(Const, SPREAD)))"),
  batch_norm_uncentered = c("ss-w", "ADD(Mul(., .), Mul(Neg(Const), Mul(SPREAD, Const)))"),
  batch_norm_of_batch = c("ww", "ADD(Mul(., .), Sub(Const, Mul(., Mul(Rsqrt, Const))))"),
  batch_norm_fused = c("wwss", "NORM(., Const, Const, Const, Const)"),
  batch_norm_global = c("ssww", "BatchNormWithGlobalNormalization(., Const, Const, Const, Const)"),
  batch_norm_folded = c("ww", "ADD(Mul(LAYER | BiasAdd | ConcatV2 | MaxPool, Const), Const)"),
  strided_slice = c("---", "StridedSlice(., Const, Const, Const)"),
  dense = c("ww", "ADD(PRODUCT(., Const), Const)"),
  dense_without_bias = c("w", "PRODUCT(., Const)"),
  dense_from_left = c("w", "PRODUCT(Const, .)"),
  dense_reshaped = c("w", "PRODUCT(., (Reshape | Transpose)(Const, .))"),
  dense_tensordot = c("w", "PRODUCT(., Reshape(Transpose(Const, .), .))"),
  convolution = c("ww", "ADD((Conv2D | Conv3D)(., Const), Const)"),
  convolution_without_bias = c("w", "(Conv2D | Conv3D)(., Const)"),
  convolution_1d = c("w", "(Conv2D | DepthwiseConv2dNative)(., ExpandDims(Const, .))"),
  convolution_transposed = c("w", "TRANSPOSED(., Const, .)"),
  convolution_transposed_1d = c("w", "TRANSPOSED(., ExpandDims(Const, .), .)"),
  depthwise_convolution = c("w", "DepthwiseConv2dNative(., Const)"),
  fused_with_bias = c("ww", "FUSED(., Const, Const, ...)"),
  prelu = c("w", "Mul(Const, (Neg | Sub)(..., Abs | Relu))"),
  prelu_negated = c("w", "Mul(Neg(Const), Relu(Neg))"),
  prelu_selected = c("w", "(Select | SelectV2)(Greater, ., Mul(., Const))"),
  embedding = c("w", "(Gather | GatherV2)(Const, ...)"),
  bias = c("w", "(BiasAdd | BiasAddV1)(., Const)"),
  bias_added = c("w", "(Add | AddV2)(LAYER, Const)"),
  bias_first = c("w", "(Add | AddV2)(Const, LAYER)")
)

register_builtin_converters <- function() {
  parts <- lapply(topology_parts, str2lang)
  for (name in names(builtin_converters)) {
    row <- builtin_converters[[name]]
    pattern <- do.call(substitute, list(str2lang(row[[2]]), parts))
    converter <- new_converter(pattern, roles = row[[1]])
    .Call(c_registry_set, "converters", paste0("builtin_", name), converter)
  }
}
