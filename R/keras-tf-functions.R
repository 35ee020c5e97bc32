# TensorFlow's functions, which Keras 2 wraps in a TFOpLambda. It passes the first argument by place
# and the others by name.

tensorflow_functions <- local({
  table <- NULL
  function() {
    table <<- table %||% c(
      tf_operator_functions(), tf_math_functions(), tf_reduction_functions(), tf_array_functions(),
      tf_indexing_functions(), tf_random_functions(), tf_linalg_functions(), tf_nn_functions(),
      tf_window_functions(), tf_image_functions(), tf_color_functions(), tf_signal_functions(),
      tf_string_functions(), tf_ragged_functions(), tf_augmentation_functions(),
      list(TensorFlowOpLayer = keras_tensorflow_op)
    )
    table
  }
})

# A function of `tf.compat.v1` has a row of its own only where it differs by more than aliases.
# TensorFlow exports many in several modules, and its versions differ in which name they save.
tensorflow_function <- function(name) {
  current <- sub("^compat[.]v1[.]", "", name)
  bare <- sub("^(math|nn|linalg)[.]", "", current)
  others <- if (bare != current) paste0(c("math.", "nn.", "linalg.", ""), bare)
  table <- tensorflow_functions()
  table[[c(intersect(c(name, current, others), names(table)), name)[[1]]]]
}

# Gives arguments that come under TensorFlow's older names the names that `build` has for them.
unaliased <- function(arguments, build) {
  aliases <- c(
    keep_dims = "keepdims", reduction_indices = "axis", dim = "axis", dimension = "axis",
    squeeze_dims = "axis", filter = "filters", stride = "strides", rate = "dilations",
    dilation_rate = "dilations", ksizes = "sizes", box_ind = "box_indices"
  )
  formals <- names(formals(build))
  aliases <- aliases[aliases %in% formals & !names(aliases) %in% formals]
  is_alias <- names(arguments) %in% names(aliases)
  names(arguments)[is_alias] <- aliases[names(arguments)[is_alias]]
  arguments
}

# A function that is one operator, and whose arguments are that's inputs and attributes. `renamed`
# has the operator's names by the function's, and `...` the defaults that only the function has.
one_operator <- function(op, ..., renamed = character()) {
  force(op)
  defaults <- list(...)
  function(...) {
    given <- list(...)
    signature <- op_signature(op)
    names <- c(signature$names[[1]], names_of(given)[-1])
    names(given) <- ifelse(names %in% names(renamed), renamed[names], names)
    given <- c(given, defaults[setdiff(names(defaults), names(given))])
    if (!all(signature$names %in% names(given))) abort_lost_operands(op)
    attrs <- given[!names(given) %in% signature$names]
    unknown <- setdiff(names(attrs), names(signature$kinds))
    if (length(unknown) > 0) refuse_argument(unknown[[1]])
    for (name in names(Filter(holds_values, attrs))) refuse_argument(name, attrs[[name]])
    inputs <- Map(given[signature$names], signature$repeats, f = function(x, is_list) {
      if (is_list) lapply(list_items(x), as_operand) else as_operand(x)
    })
    do.call(graph_op, c(op, unname(inputs), lapply(attrs, function(x) c(unlist(x)))))
  }
}

# Recent versions of Keras 2 do this to `==`, `!=` and `tf.einsum()`.
abort_lost_operands <- function(op) {
  abort_thaw("format", c(
    "Keras did not save all the operands of a {.code {op}} layer, and can't load this file either.",
    i = "In Python, write a SavedModel with {.code model.export()}, and read that."
  ))
}

# Constants stay arrays, which take the dtype that an operator wants.
as_operand <- function(x) if (holds_values(x)) as_tensor(x) else nested_array(x)

tf_operator_functions <- function() {
  # The functions of a module that are named after their operators.
  named <- function(module, ops) stats::setNames(ops, paste0(module, snake_case(ops)))
  ops <- c(
    named("", c(
      "Bitcast", "BroadcastTo", "Conv", "DynamicPartition", "ExtractVolumePatches", "Identity",
      "IdentityN", "Rank", "Roll", "ScatterNd", "StopGradient", "Unique", "UniqueWithCounts",
      "UnravelIndex"
    )),
    named("bitwise.", c(paste0("Bitwise", c("And", "Or", "Xor")), "Invert")),
    named("bitwise.", c("LeftShift", "RightShift")),
    named("debugging.", "CheckNumerics"),
    named("io.", c("DecodeBmp", "DecodeJpeg", "DecodePng", "DecodeRaw")),
    named("linalg.", c("Cholesky", "Cross", "Lu", "Qr")),
    named("math.", c(
      "Acos", "Acosh", "AddN", "Asin", "Asinh", "Atan", "Atan2", "Atanh", "Betainc", "Ceil", "Cos",
      "Cosh", "Digamma", "Equal", "Erf", "Erfc", "Erfinv", "Exp", "Expm1", "Floor", "Greater",
      "GreaterEqual", "Igamma", "Igammac", "InvertPermutation", "IsFinite", "IsInf", "IsNan",
      "Less", "LessEqual", "Lgamma", "Log", "Log1p", "LogicalAnd", "LogicalNot", "LogicalOr",
      "Maximum", "Minimum", "Ndtri", "NotEqual", "Polygamma", "Pow", "Reciprocal", "Rint", "Round",
      "Rsqrt", "SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd", "SegmentSum", "Sign",
      "Sin", "Sinh", "Softplus", "Sqrt", "Square", "SquaredDifference", "Tan", "Tanh",
      "UnsortedSegmentMax", "UnsortedSegmentMin", "UnsortedSegmentProd", "UnsortedSegmentSum",
      "Xdivy", "Xlog1py", "Xlogy", "Zeta"
    )),
    named("math.special.", c("Dawsn", "Expint", "FresnelCos", "FresnelSin", "Spence")),
    named("nn.", c("Elu", "Relu", "Relu6", "Selu", "Softsign")),
    named("quantization.", paste0("FakeQuantWithMinMax", c("Args", "Vars", "VarsPerChannel"))),
    `__operators__.add` = "AddV2", batch_to_space = "BatchToSpaceND",
    batch_to_space_nd = "BatchToSpaceND", broadcast_dynamic_shape = "BroadcastArgs",
    dynamic_stitch = "DynamicStitch", floor_div = "FloorDiv", image.hsv_to_rgb = "HSVToRGB",
    image.rgb_to_hsv = "RGBToHSV", linalg.band_part = "MatrixBandPart",
    linalg.det = "MatrixDeterminant", linalg.eigh = "SelfAdjointEigV2",
    linalg.inv = "MatrixInverse", linalg.slogdet = "LogMatrixDeterminant",
    linalg.solve = "MatrixSolve", linalg.tensor_diag = "Diag", linalg.tensor_diag_part = "DiagPart",
    linalg.triangular_solve = "MatrixTriangularSolve", math.add = "AddV2",
    math.bessel_i0 = "BesselI0", math.bessel_i0e = "BesselI0e", math.bessel_i1 = "BesselI1",
    math.bessel_i1e = "BesselI1e", math.divide_no_nan = "DivNoNan", math.floordiv = "FloorDiv",
    math.floormod = "FloorMod", math.multiply = "Mul", math.multiply_no_nan = "MulNoNan",
    math.negative = "Neg", math.nextafter = "NextAfter", math.special.bessel_j0 = "BesselJ0",
    math.special.bessel_j1 = "BesselJ1", math.special.bessel_k0 = "BesselK0",
    math.special.bessel_k0e = "BesselK0e", math.special.bessel_k1 = "BesselK1",
    math.special.bessel_k1e = "BesselK1e", math.special.bessel_y0 = "BesselY0",
    math.special.bessel_y1 = "BesselY1", math.subtract = "Sub", nn.l2_loss = "L2Loss",
    nn.local_response_normalization = "LRN", realdiv = "RealDiv", reverse = "ReverseV2",
    shape = "Shape", shape_n = "ShapeN", signal.fft = "FFT", signal.fft2d = "FFT2D",
    signal.fft3d = "FFT3D", signal.ifft = "IFFT", signal.ifft2d = "IFFT2D",
    signal.ifft3d = "IFFT3D", size = "Size", space_to_batch = "SpaceToBatchND",
    space_to_batch_nd = "SpaceToBatchND", tensor_scatter_nd_add = "TensorScatterAdd",
    tensor_scatter_nd_max = "TensorScatterMax", tensor_scatter_nd_min = "TensorScatterMin",
    tensor_scatter_nd_sub = "TensorScatterSub", tensor_scatter_nd_update = "TensorScatterUpdate",
    truncatediv = "TruncateDiv", truncatemod = "TruncateMod",
    approx_top_k = "ApproxTopK", decode_raw = "DecodeRaw",
    compat.v1.batch_to_space = "BatchToSpace", compat.v1.nn.space_to_batch = "SpaceToBatch"
  )
  c(lapply(ops, one_operator), list(
    `__operators__.eq` = one_operator("Equal", renamed = c(other = "y")),
    `__operators__.ne` = one_operator("NotEqual", renamed = c(other = "y")),
    histogram_fixed_width = one_operator("HistogramFixedWidth", nbins = 100),
    image.draw_bounding_boxes = one_operator("DrawBoundingBoxesV2"),
    image.non_max_suppression_overlaps = one_operator(
      "NonMaxSuppressionWithOverlaps", overlap_threshold = 0.5, score_threshold = -Inf
    ),
    math.cumprod = one_operator("Cumprod", axis = 0),
    math.cumsum = one_operator("Cumsum", axis = 0),
    math.cumulative_logsumexp = one_operator("CumulativeLogsumexp", axis = 0),
    math.top_k = one_operator("TopKV2", k = 1),
    nn.leaky_relu = one_operator("LeakyRelu", alpha = 0.2),
    nn.max_pool_with_argmax = function(x, ksize, strides, padding, data_format = "NHWC",
                                       output_dtype = "int64", include_batch_in_index = FALSE) {
      full <- function(sizes) c(1, rep_len(spatial_part(sizes, x, data_format), 2), 1)
      graph_op(
        "MaxPoolWithArgmax", x, ksize = full(ksize), strides = full(strides), padding = padding,
        Targmax = output_dtype, include_batch_in_index = include_batch_in_index
      )
    },
    reverse_sequence = one_operator(
      "ReverseSequence", renamed = c(seq_axis = "seq_dim", batch_axis = "batch_dim")
    ),
    setdiff1d = one_operator("ListDiff", renamed = c(index_dtype = "out_idx"))
  ))
}

tf_string_functions <- function() {
  ops <- c(
    as_string = "AsString", join = "StringJoin", length = "StringLength", lower = "StringLower",
    regex_full_match = "RegexFullMatch", regex_replace = "RegexReplace", strip = "StringStrip",
    substr = "Substr", to_hash_bucket = "StringToHashBucket",
    to_hash_bucket_fast = "StringToHashBucketFast",
    to_hash_bucket_strong = "StringToHashBucketStrong", to_number = "StringToNumber",
    unsorted_segment_join = "UnsortedSegmentJoin", upper = "StringUpper"
  )
  c(stats::setNames(lapply(ops, one_operator), paste0("strings.", names(ops))), list(
    compat.v1.substr = one_operator("Substr"),
    io.decode_base64 = one_operator("DecodeBase64"),
    io.encode_base64 = one_operator("EncodeBase64"),
    strings.reduce_join = function(x, axis = NULL, keepdims = FALSE, separator = "") {
      axes <- axes_vector(if (is.null(axis)) rev(seq_len(rank_of(x))) else axis_of(x, axis))
      graph_op("ReduceJoin", x, axes, keep_dims = keepdims, separator = separator)
    }
  ))
}
