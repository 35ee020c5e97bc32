# The layers that stand for a plain operation in a Functional model: `keras.ops` in Keras 3, and
# TensorFlow's functions in Keras 2. One table serves both, under Python's names.

# The name of the function that a layer stands for, or NULL if it is a true layer.
operation_name <- function(layer, entry) {
  if (layer$class %in% c("TFOpLambda", "SlicingOpLambda")) {
    return(layer$config[["function"]])
  }
  if (layer$class == "TensorFlowOpLayer") {
    return(layer$class)
  }
  module <- entry[["module"]]
  is_operation <- if (is.null(module)) {
    !is.null(entry[["inbound_nodes"]]) && !"trainable" %in% names(layer$config) &&
      !is_input_layer(layer)
  } else {
    grepl("^keras[.](src[.])?ops", module)
  }
  if (layer$import$is_keras3 && is_operation) paste0("ops.", snake_case(layer$class))
}

operation_settings <- function(layer) {
  own <- c("name", "trainable", "function", if (!layer$import$is_keras3) "dtype")
  settings <- layer$config[!names(layer$config) %in% own]
  stats::setNames(settings, operand_names(names(settings)))
}

# The two libraries' names for one argument.
operand_names <- function(names) {
  aliases <- c(
    x1 = "x", x2 = "y", b = "y", newshape = "shape", axes = "perm", keep_dims = "keepdims",
    x_min = "clip_value_min", x_max = "clip_value_max", slice_spec = "key", pad_width = "paddings",
    num_classes = "depth"
  )
  unname(ifelse(names %in% names(aliases), aliases[names], names))
}

op_kind <- function(name) {
  name <- sub("^(compat[.]v1[.])?((ops|math|nn|linalg|__operators__)[.])?(reduce_)?", "", name)
  build <- keras_operations()[[name]]
  if (!is.null(build)) keras_kind(build)
}

keras_operations <- function() {
  unary <- c(
    abs = "Abs", absolute = "Abs", negative = "Neg", square = "Square", sign = "Sign",
    logical_not = "LogicalNot", stop_gradient = "StopGradient", identity = "Identity",
    copy = "Identity", convert_to_tensor = "Identity", isnan = "IsNan", is_nan = "IsNan"
  )
  on_floats <- c(
    math_ops, ceil = "Ceil", log = "Log", rsqrt = "Rsqrt", erf = "Erf", reciprocal = "Reciprocal",
    round = "Round", arccos = "Acos", arcsin = "Asin", arctan = "Atan"
  )
  binary <- c(
    add = "AddV2", subtract = "Sub", multiply = "Mul", pow = "Pow", power = "Pow", mod = "FloorMod",
    floormod = "FloorMod", floor_div = "FloorDiv", floordiv = "FloorDiv", floor_divide = "FloorDiv",
    maximum = "Maximum", minimum = "Minimum", squared_difference = "SquaredDifference",
    divide_no_nan = "DivNoNan", equal = "Equal", eq = "Equal", not_equal = "NotEqual",
    ne = "NotEqual", less = "Less", less_equal = "LessEqual", greater = "Greater",
    greater_equal = "GreaterEqual", logical_and = "LogicalAnd", logical_or = "LogicalOr",
    atan2 = "Atan2", arctan2 = "Atan2"
  )
  reductions <- c(summary_ops, mean = "Mean", amax = "Max", amin = "Min")
  divide <- function(x, y) do.call(`/`, promote_operands(x, y))
  c(
    lapply(unary, function(op) function(x) graph_op(op, x)),
    lapply(on_floats, function(op) function(x) graph_op(op, as_float(x))),
    lapply(binary, function(op) function(x, y) graph_op(op, promote_operands(x, y))),
    lapply(reductions, function(op) {
      function(x, axis = NULL, keepdims = FALSE) {
        if (!op %in% c("Any", "All")) x <- as_number(x)
        reduce_axes(op, if (op == "Mean") as_float(x) else x, reduced_axes(x, axis), keepdims)
      }
    }),
    rlang::rep_named(c("divide", "truediv", "true_divide"), list(divide)),
    numeric_operations(),
    shape_operations(),
    keras_activations(is_keras3 = TRUE)
  )
}

reduced_axes <- function(x, axis) {
  if (is.null(axis)) seq_len(rank_of(x)) else python_axes(axis, rank_of(x))
}

# Operands of one dtype: the widest float if there is one, or if a constant has a fraction's form.
promote_operands <- function(...) {
  operands <- lapply(list(...), nested_array)
  dtypes <- dtypes_of(Filter(is_value, operands))
  if (!any(is_float_dtype(dtypes)) && any(vapply(operands, is.double, NA))) dtypes <- "float32"
  if (all(dtypes == "bool") && any(vapply(operands, is.integer, NA))) dtypes <- "int32"
  dtype <- c(intersect(c("float64", "float32", "int64", "int32"), dtypes), dtypes)[[1]]
  lapply(operands, function(x) cast_value(as_value(x, dtype), dtype))
}

numeric_operations <- function() {
  variance <- function(x, axis = NULL, keepdims = FALSE) {
    axes <- reduced_axes(x, axis)
    reduce_axes("Mean", (x - reduce_axes("Mean", x, axes, keep = TRUE))^2, axes, keepdims)
  }
  clip <- function(x, clip_value_min, clip_value_max) {
    do.call(clip_to, promote_operands(x, clip_value_min, clip_value_max))
  }
  place_of <- function(op) {
    function(x, layer, axis = NULL) {
      if (is.null(axis) && layer$import$is_keras3) x <- graph_op("Reshape", x, -1)
      graph_op(op, x, axis %||% 0, output_type = if (layer$import$is_keras3) "int32" else "int64")
    }
  }
  list(
    argmax = place_of("ArgMax"),
    argmin = place_of("ArgMin"),
    cast = function(x, dtype) cast_value(x, sub("^b?float16$", "float32", dtype)),
    clip = clip,
    clip_by_value = clip,
    cumsum = function(x, layer, axis = NULL) {
      if (is.null(axis) && layer$import$is_keras3) x <- graph_op("Reshape", x, -1)
      graph_op("Cumsum", x, axis %||% 0)
    },
    einsum = function(..., subscripts) {
      graph_op("Einsum", promote_operands(...), equation = subscripts)
    },
    l2_normalize = function(x, axis = NULL, epsilon = 1e-12) {
      l2_normalize(x, reduced_axes(x, axis), epsilon)
    },
    matmul = function(x, y, transpose_a = FALSE, transpose_b = FALSE) {
      graph_op("BatchMatMulV2", promote_operands(x, y), adj_x = transpose_a, adj_y = transpose_b)
    },
    one_hot = function(x, depth, axis = -1, dtype = "float32") {
      graph_op(
        "OneHot", cast_value(x, "int32"), depth, as_value(1, dtype), as_value(0, dtype), axis = axis
      )
    },
    std = function(x, axis = NULL, keepdims = FALSE) sqrt(variance(x, axis, keepdims)),
    var = variance,
    variance = variance,
    where = function(condition, x, y) {
      graph_op("SelectV2", mask_of(condition), promote_operands(x, y))
    },
    TensorFlowOpLayer = keras_tensorflow_op
  )
}

shape_operations <- function() {
  # A shape is a list of sizes, or one tensor.
  as_sizes <- function(sizes) if (is_value(sizes)) sizes else sizes_vector(as.list(sizes))
  operands <- function(x) do.call(promote_operands, if (is_value(x)) list(x) else x)
  concat <- function(x, axis = 0) concat_along(operands(x), axis + 1)
  gather <- function(x, indices, batch_dims = 0, axis = batch_dims) {
    graph_op("GatherV2", nested_array(x), nested_array(indices), axis, batch_dims = batch_dims)
  }
  flip <- function(x, axis = NULL) graph_op("ReverseV2", x, axes_vector(reduced_axes(x, axis)))
  index <- function(x, key = NULL) python_index(x, key)
  list(
    broadcast_to = function(x, shape) graph_op("BroadcastTo", x, as_sizes(shape)),
    concat = concat,
    concatenate = concat,
    expand_dims = function(x, axis) graph_op("ExpandDims", x, unlist(axis)),
    flip = flip,
    gather = gather,
    get_item = index,
    getitem = index,
    ones_like = function(x, dtype = x$dtype) filled_with(TRUE, sizes_of(x), dtype),
    pad = function(x, paddings, mode = "constant") {
      if (toupper(mode) == "CONSTANT") {
        graph_op("Pad", x, nested_array(paddings))
      } else {
        graph_op("MirrorPad", x, nested_array(paddings), mode = toupper(mode))
      }
    },
    `repeat` = function(x, repeats, axis) repeat_along(x, python_axes(axis, rank_of(x)), repeats),
    reshape = function(x, shape) {
      if (is.list(shape)) reshape_to(x, shape) else graph_op("Reshape", x, shape)
    },
    reverse = flip,
    shape = function(x, out_type = "int32") graph_op("Shape", x, out_type = out_type),
    split = keras_split,
    squeeze = function(x, axis = NULL) graph_op("Squeeze", x, squeeze_dims = unlist(axis)),
    stack = function(x, axis = 0) graph_op("Pack", operands(x), axis = axis),
    swapaxes = function(x, axis1, axis2) {
      axes <- python_axes(c(axis1, axis2), rank_of(x))
      graph_op("Transpose", x, axes_vector(replace(seq_len(rank_of(x)), axes, rev(axes))))
    },
    tile = function(x, repeats, multiples = repeats) graph_op("Tile", x, as_sizes(multiples)),
    transpose = function(x, perm = NULL) {
      graph_op("Transpose", x, axes_vector(python_axes(perm %||% -seq_len(rank_of(x)), rank_of(x))))
    },
    unstack = function(x, num = NULL, axis = 0) {
      graph_op("Unpack", x, num = num %||% x$shape[[python_axes(axis, rank_of(x))]], axis = axis)
    },
    zeros_like = function(x, dtype = x$dtype) filled_with(FALSE, sizes_of(x), dtype)
  )
}

# TensorFlow lists the parts' sizes, and Keras 3 the places between them.
keras_split <- function(x, indices_or_sections = NULL, num_or_size_splits = NULL, axis = 0) {
  parts <- indices_or_sections %||% num_or_size_splits
  if (!is.list(parts)) {
    return(split_evenly(x, parts, axis + 1))
  }
  sizes <- if (is.null(indices_or_sections)) unlist(parts) else c(diff(c(0, unlist(parts))), -1)
  graph_op("SplitV", x, sizes, axis, num_split = length(sizes))
}

# Before TensorFlow 2.4, the layer holds a node of the graph, and its constant inputs by place.
keras_tensorflow_op <- function(x, layer, node_def, constants = list()) {
  op <- node_def[["op"]]
  if (!.Call(c_op_is_known, op)) signal_missing("TensorFlowOpLayer")
  inputs <- flatten_nest(x, is_value)
  for (place in sort(as.integer(names(constants)))) {
    inputs <- append(inputs, list(nested_array(constants[[as.character(place)]])), after = place)
  }
  attrs <- Map(node_attribute, node_def[["attr"]], names(node_def[["attr"]]), list(layer))
  do.call(graph_op, c(list(op), unname(inputs), attrs))
}

# From the JSON form of an AttrValue.
node_attribute <- function(value, name, layer) {
  if (identical(names(value), "list")) value <- value[["list"]]
  items <- unlist(value, use.names = FALSE)
  switch(c(names(value), "empty")[[1]],
    empty = NULL,
    b = items,
    f = ,
    i = as.double(items),
    s = rawToChar(jsonlite::base64_dec(items)),
    type = c(
      DT_FLOAT = "float32", DT_DOUBLE = "float64", DT_INT32 = "int32", DT_INT64 = "int64",
      DT_BOOL = "bool"
    )[[items]],
    refuse_setting(layer, name)
  )
}
