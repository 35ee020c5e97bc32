# The built-in converters. Each op's translator already gives the best nodes for it, such as a
# strided view for a slice, so these only say which constants are weights. A row has a topology, and
# a letter for each `Const` in it: w for a weight, s for a statistic, - for neither.

builtin_converters <- function() {
  add <- quote((Add | AddV2 | BiasAdd | BiasAddV1))
  product <- quote((MatMul | BatchMatMul | BatchMatMulV2 | BatchMatMulV3 | Einsum))
  convolution <- quote((Conv2D | Conv3D))
  depthwise <- quote(DepthwiseConv2dNative)
  transposed <- quote((Conv2DBackpropInput | Conv3DBackpropInputV2))
  weighted <- quote((Conv2D | Conv3D | DepthwiseConv2dNative | Conv2DBackpropInput | MatMul))
  layer <- rlang::expr((!!weighted | BiasAdd | ConcatV2 | MaxPool | AvgPool))
  deviation <- quote(Rsqrt((Add | AddV2)(Const, Const)))
  row <- function(topology, roles) list(rlang::new_formula(NULL, rlang::enexpr(topology)), roles)
  list(
    batch_norm = row((!!add)(Mul(., .), Sub(Const, Mul(Const, Mul(!!deviation, Const)))), "wss-w"),
    batch_norm_unscaled = row((!!add)(Mul(., .), Sub(Const, Mul(Const, !!deviation))), "wss-"),
    batch_norm_uncentered = row((!!add)(Mul(., .), Mul(Neg(Const), Mul(!!deviation, Const))), "ss-w"),
    batch_norm_of_batch = row((!!add)(Mul(., .), Sub(Const, Mul(., Mul(Rsqrt, Const)))), "ww"),
    batch_norm_fused = row(
      (FusedBatchNorm | FusedBatchNormV2 | FusedBatchNormV3)(., Const, Const, Const, Const), "wwss"
    ),
    batch_norm_global = row(BatchNormWithGlobalNormalization(., Const, Const, Const, Const), "ssww"),
    batch_norm_folded = row((!!add)(Mul(!!layer, Const), Const), "ww"),
    strided_slice = row(StridedSlice(., Const, Const, Const), "---"),
    dense = row((!!add)((!!product)(., Const), Const), "ww"),
    dense_without_bias = row((!!product)(., Const), "w"),
    dense_from_left = row((!!product)(Const, .), "w"),
    dense_reshaped = row((!!product)(., (Reshape | Transpose)(Const, .)), "w"),
    dense_tensordot = row((!!product)(., Reshape(Transpose(Const, .), .)), "w"),
    convolution = row((!!add)((!!convolution)(., Const), Const), "ww"),
    convolution_without_bias = row((!!convolution)(., Const), "w"),
    convolution_1d = row((Conv2D | !!depthwise)(., ExpandDims(Const, .)), "w"),
    convolution_transposed = row((!!transposed)(., Const, .), "w"),
    convolution_transposed_1d = row((!!transposed)(., ExpandDims(Const, .), .), "w"),
    depthwise_convolution = row((!!depthwise)(., Const), "w"),
    fused_with_bias = row(
      (`_FusedMatMul` | `_FusedConv2D` | `_FusedDepthwiseConv2dNative`)(., Const, Const, ...), "ww"
    ),
    prelu = row(Mul(Const, (Neg | Sub)(..., Abs | Relu)), "w"),
    prelu_negated = row(Mul(Neg(Const), Relu(Neg)), "w"),
    prelu_selected = row((Select | SelectV2)(Greater, ., Mul(., Const)), "w"),
    embedding = row((Gather | GatherV2)(Const, ...), "w"),
    bias = row((BiasAdd | BiasAddV1)(., Const), "w"),
    bias_added = row((Add | AddV2)(!!weighted, Const), "w"),
    bias_first = row((Add | AddV2)(Const, !!weighted), "w")
  )
}

register_builtin_converters <- function() {
  rows <- builtin_converters()
  for (name in names(rows)) {
    converter <- new_converter(rows[[name]][[1]], roles = rows[[name]][[2]])
    .Call(c_registry_set, "converters", paste0("builtin_", name), converter)
  }
}
