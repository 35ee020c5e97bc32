# The built-in converters. They replace no nodes, since each op's translator already emits the best
# ones. They only claim the constants that a graph uses as weights (src/tensorflow/weights.h). Each
# has a topology, the usual pattern of that use, whose size ranks it among users' converters.

# Parts of topologies, which the table below names in capitals.
topology_parts <- c(
  ADD = "(Add | AddV2 | BiasAdd | BiasAddV1)",
  MATMUL = "(MatMul | BatchMatMul | BatchMatMulV2 | BatchMatMulV3 | Einsum)",
  TRANSPOSED = "(Conv2DBackpropInput | Conv3DBackpropInputV2)",
  LAYER = "Conv2D | Conv3D | DepthwiseConv2dNative | Conv2DBackpropInput | MatMul",
  FUSED = "(`_FusedMatMul` | `_FusedConv2D` | `_FusedDepthwiseConv2dNative`)",
  NORM = "(FusedBatchNorm | FusedBatchNormV2 | FusedBatchNormV3)",
  INV_SD = "Rsqrt((Add | AddV2)(Const, Const))"
)

# For each converter, the kind of weight that it claims, and its topology.
builtin_converters <- list(
  batch_norm = c("normalization", "ADD(Mul(., .), Sub(Const, Mul(Const, Mul(INV_SD, Const))))"),
  batch_norm_unscaled = c("normalization", "ADD(Mul(., .), Sub(Const, Mul(Const, INV_SD)))"),
  batch_norm_uncentered = c("normalization", "ADD(Mul(., .), Mul(Neg(Const), Mul(INV_SD, Const)))"),
  batch_norm_of_batch = c("normalization", "ADD(Mul(., .), Sub(Const, Mul(., Mul(Rsqrt, Const))))"),
  batch_norm_fused = c("normalization", "NORM(., Const, Const, Const, Const)"),
  batch_norm_global = c(
    "normalization", "BatchNormWithGlobalNormalization(., Const, Const, Const, Const)"
  ),
  batch_norm_folded = c("scale", "ADD(Mul(LAYER | BiasAdd | ConcatV2 | MaxPool, Const), Const)"),
  strided_slice = c("none", "StridedSlice(., Const, Const, Const)"),
  dense = c("matmul", "ADD(MATMUL(., Const), Const)"),
  dense_without_bias = c("matmul", "MATMUL(., Const)"),
  dense_from_left = c("matmul", "MATMUL(Const, .)"),
  dense_reshaped = c("matmul", "MATMUL(., (Reshape | Transpose)(Const, .))"),
  dense_tensordot = c("matmul", "MATMUL(., Reshape(Transpose(Const, .), .))"),
  convolution = c("convolution", "ADD((Conv2D | Conv3D)(., Const), Const)"),
  convolution_without_bias = c("convolution", "(Conv2D | Conv3D)(., Const)"),
  convolution_1d = c("convolution", "(Conv2D | DepthwiseConv2dNative)(., ExpandDims(Const, .))"),
  convolution_transposed = c("convolution", "TRANSPOSED(., Const, .)"),
  convolution_transposed_1d = c("convolution", "TRANSPOSED(., ExpandDims(Const, .), .)"),
  depthwise_convolution = c("convolution", "DepthwiseConv2dNative(., Const)"),
  fused_with_bias = c("bias", "FUSED(., Const, Const, ...)"),
  prelu = c("scale", "Mul(Const, (Neg | Sub)(..., Abs | Relu))"),
  prelu_negated = c("scale", "Mul(Neg(Const), Relu(Neg))"),
  prelu_selected = c("scale", "(Select | SelectV2)(Greater, ., Mul(., Const))"),
  embedding = c("embedding", "(Gather | GatherV2)(Const, ...)"),
  bias = c("bias", "(BiasAdd | BiasAddV1)(., Const)"),
  bias_added = c("bias", "(Add | AddV2)(LAYER, Const)"),
  bias_first = c("bias", "(Add | AddV2)(Const, LAYER)")
)

register_builtin_converters <- function() {
  parts <- lapply(topology_parts, str2lang)
  for (name in names(builtin_converters)) {
    row <- builtin_converters[[name]]
    pattern <- do.call(substitute, list(str2lang(row[[2]]), parts))
    converter <- new_converter(pattern, use = row[[1]])
    .Call(c_registry_set, "converters", paste0("builtin_", name), converter)
  }
}
