# Keras 3's operations on each element.

unary_ops_by_class <- function() {
  as_is <- c(
    Copy = "Identity", Negative = "Neg", Reciprocal = "Reciprocal", Sign = "Sign",
    StopGradient = "StopGradient", BitwiseInvert = "Invert", BitwiseNot = "Invert"
  )
  on_floats <- c(
    Arccos = "Acos", Arccosh = "Acosh", Arcsin = "Asin", Arcsinh = "Asinh", Arctan = "Atan",
    Arctanh = "Atanh",
    stats::setNames(nm = c(
      "Ceil", "Cos", "Cosh", "Erf", "Erfc", "Erfinv", "Exp", "Expm1", "Floor", "Log", "Log1p",
      "Rsqrt", "Sin", "Sinh", "Sqrt", "Tan", "Tanh"
    ))
  )
  # No integer is anything but finite.
  tests <- c(Isfinite = "IsFinite", Isinf = "IsInf", Isnan = "IsNan")
  c(
    lapply(as_is, function(op) function(x) graph_op(op, x)),
    lapply(c(on_floats, tests), function(op) function(x) graph_op(op, as_float(x))),
    kinds_named(c("Abs", "Absolute"), absolute_value),
    kinds_named(c("Conj", "Conjugate"), conjugate),
    list(
      Angle = complex_angle,
      Cbrt = function(x) sign(as_wide_float(x)) * abs(as_wide_float(x))^(1 / 3),
      Clip = function(x, x_min, x_max) do.call(clip_to, alike(as_number(x), x_min, x_max)),
      Deg2rad = function(x) as_wide_float(x) * (pi / 180),
      Exp2 = function(x) graph_op("Pow", 2, as_float(x)),
      Fabs = function(x) abs(as_float(x)),
      I0 = function(x) graph_op("BesselI0", as_wide_float(x)),
      Imag = imaginary_part,
      Isneginf = function(x) as_float(x) == -Inf,
      Isposinf = function(x) as_float(x) == Inf,
      Isreal = function(x) imaginary_part(as_number(x)) == 0,
      Log10 = function(x) log10(x),
      Log2 = function(x) log2(x),
      LogicalNot = function(x) !as_bool(x),
      NanToNum = nan_to_num,
      Rad2deg = function(x) as_wide_float(x) * (180 / pi),
      Real = real_part,
      Round = round_decimals,
      Signbit = sign_bit,
      Sinc = function(x) choose_where(as_float(x) == 0, 1, sinpi(x) / (pi * as_float(x))),
      Square = function(x) graph_op("Square", as_number(x)),
      Trunc = function(x) if (is_float_dtype(x$dtype)) trunc(x) else x,
      ViewAsComplex = function(x) {
        do.call(complex_from, graph_op("Unpack", as_float(x), num = 2, axis = -1))
      },
      ViewAsReal = function(x) graph_op("Pack", real_part(x), imaginary_part(x), axis = -1)
    )
  )
}

binary_ops_by_class <- function() {
  op <- function(name) function(x, y) graph_op(name, x, y)
  arithmetic <- c(
    FloorDivide = "FloorDiv", Maximum = "Maximum", Minimum = "Minimum", Multiply = "Mul",
    Power = "Pow", Subtract = "Sub"
  )
  division <- c(Divide = "RealDiv", DivideNoNan = "DivNoNan", TrueDivide = "RealDiv")
  exact <- stats::setNames(nm = c(
    "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "Greater", "GreaterEqual", "Less",
    "LessEqual", "NotEqual"
  ))
  shifts <- c(
    BitwiseLeftShift = "LeftShift", BitwiseRightShift = "RightShift", LeftShift = "LeftShift",
    RightShift = "RightShift"
  )
  logic <- c(LogicalAnd = "LogicalAnd", LogicalOr = "LogicalOr", LogicalXor = "NotEqual")
  c(
    lapply(c(arithmetic, shifts), function(name) promoting(op(name), is_weak = TRUE)),
    lapply(division, function(name) promoting(op(name), "float", is_weak = TRUE)),
    lapply(exact, function(name) promoting(op(name))),
    lapply(logic, function(name) function(x1, x2) graph_op(name, as_bool(x1), as_bool(x2))),
    list(
      Add = promoting(keras_add, is_weak = TRUE),
      AllClose = all_close,
      Arctan2 = promoting(op("Atan2"), "float"),
      Fmax = promoting(unless_nan("Maximum"), is_weak = TRUE),
      Fmin = promoting(unless_nan("Minimum"), is_weak = TRUE),
      Fmod = promoting(function(x, y) sign(x) * (abs(x) %% abs(y)), "int"),
      Gcd = promoting(greatest_common_divisor),
      Heaviside = promoting(function(x, y) {
        choose_where(x == 0 | x != x, as_wide_float(y), as_wide_float(cast_value(x > 0, x$dtype)))
      }),
      Hypot = promoting(hypotenuse),
      Isclose = is_close,
      Lcm = promoting(function(x, y) {
        abs(x) * (abs(y) %/% greater(greatest_common_divisor(x, y), 1))
      }),
      Ldexp = promoting(at_least = "float", function(x, y) {
        choose_where(graph_op("IsInf", x) | x == 0, x, x * graph_op("Pow", 2, y))
      }),
      Logaddexp = promoting(log_add_exp, "float"),
      Logaddexp2 = promoting(function(x, y) log_add_exp(x, y, log(2)), "float"),
      Mod = promoting(op("FloorMod"), "int"),
      # Keras takes the step in float64, whatever the dtype.
      Nextafter = promoting(at_least = "float", function(x, y) {
        cast_value(graph_op("NextAfter", lapply(list(x, y), cast_value, "float64")), x$dtype)
      }),
      Polar = promoting(function(size, angle) complex_from(size * cos(angle), size * sin(angle))),
      Select = function(condlist, choicelist, default = 0) {
        choices <- promote(c(list_items(choicelist), list(default)), is_weak = TRUE)
        conditions <- lapply(list_items(condlist), as_bool)
        choose <- function(i, rest) choose_where(conditions[[i]], choices[[i]], rest)
        Reduce(choose, seq_along(conditions), choices[[length(choices)]], right = TRUE)
      },
      Where = function(condition, x1 = NULL, x2 = NULL) {
        if (is.null(x1) && is.null(x2)) {
          return(nonzero_indices(condition))
        }
        graph_op("SelectV2", as_bool(condition), promote(list(x1, x2), is_weak = TRUE))
      }
    )
  )
}

conversion_ops <- function() {
  convert <- function(x, dtype = NULL) as_tensor(x, dtype)
  c(
    kinds_named(c("Array", "Cast", "ConvertToTensor"), convert),
    list(
      FakeQuantWithMinMaxVars = fake_quantize,
      SaturateCast = function(x, dtype, layer) cast_saturating(x, layer$settings[["dtype"]]),
      View = view_bits
    )
  )
}

# On TensorFlow, Keras adds an operand with one long axis as a bias: along the last axis if it
# fits there, or else along the second, wherever broadcasting would have put it.
keras_add <- function(x, y) {
  size <- y$shape[!y$shape %in% 1]
  rank <- length(x$shape)
  if (length(size) != 1 || anyNA(size) || rank < 2 || !size %in% x$shape[c(2, rank)]) {
    return(x + y)
  }
  bias <- along_axes(y, x, if (size %in% x$shape[[rank]]) rank else 2)
  plus_bias(x, bias)
}

part_dtype <- function(x) if (x$dtype == "complex128") "float64" else "float32"

complex_dtype <- function(x) if (x$dtype == "float64") "complex128" else "complex64"

complex_from <- function(real, imag) {
  parts <- alike(real, imag)
  graph_op("Complex", parts, Tout = complex_dtype(parts[[1]]))
}

# A function that applies `op` to complex numbers, and `otherwise()` to any others.
on_complex <- function(op, otherwise) {
  function(x) if (is_complex_dtype(x$dtype)) graph_op(op, x, Tout = part_dtype(x)) else otherwise(x)
}

real_part <- on_complex("Real", identity)

imaginary_part <- on_complex("Imag", function(x) graph_op("ZerosLike", x))

absolute_value <- on_complex("ComplexAbs", function(x) if (grepl("^[ub]", x$dtype)) x else abs(x))

complex_angle <- on_complex("Angle", function(x) pi * cast_value(x < 0, as_float(x)$dtype))

conjugate <- function(x) if (is_complex_dtype(x$dtype)) graph_op("Conj", x) else x

is_nan <- function(x) graph_op("IsNan", as_float(x))

replace_nan <- function(x, value) {
  if (is_float_dtype(x$dtype)) choose_where(is_nan(x), value, x) else x
}

nan_to_num <- function(x, nan = 0, posinf = NULL, neginf = NULL) {
  if (!is_float_dtype(x$dtype)) {
    return(x)
  }
  limits <- dtype_range(x$dtype)
  x <- replace_nan(x, nan)
  x <- choose_where(x == Inf, posinf %||% limits[[2]], x)
  choose_where(x == -Inf, neginf %||% limits[[1]], x)
}

round_decimals <- function(x, decimals = 0) {
  is_whole_already <- !is_float_dtype(x$dtype) && decimals >= 0
  if (is_whole_already) x else cast_value(round(x, decimals), x$dtype)
}

sign_bit <- function(x) graph_op("Bitcast", cast_value(x, "float32"), type = "int32") < 0

unless_nan <- function(op) {
  function(x, y) {
    choose_where(is_nan(x), y, choose_where(is_nan(y), x, graph_op(op, x, y)))
  }
}

hypotenuse <- function(x, y) {
  sides <- list(abs(as_wide_float(x)), abs(as_wide_float(y)))
  longer <- graph_op("Maximum", sides)
  longer * sqrt(1 + graph_op("DivNoNan", graph_op("Minimum", sides), longer)^2)
}

# `unit` is the natural logarithm of the base.
log_add_exp <- function(x, y, unit = 1) {
  gap <- x - y
  choose_where(is_nan(gap), x + y, greater(x, y) + log1p(exp(-abs(gap) * unit)) / unit)
}

is_close <- function(x1, x2, rtol = 1e-5, atol = 1e-8, equal_nan = FALSE) {
  operands <- promote(list(x1, x2))
  x <- operands[[1]]
  y <- operands[[2]]
  if (!is_float_dtype(x$dtype)) {
    return(x == y)
  }
  is_near <- abs(x - y) <= atol + rtol * abs(y)
  if (equal_nan) is_near | is_nan(x) & is_nan(y) else is_near
}

all_close <- function(x1, x2, rtol = 1e-5, atol = 1e-8, equal_nan = FALSE) {
  operands <- promote(list(x1, x2))
  is_infinite <- Reduce(`|`, lapply(operands, function(x) graph_op("IsInf", as_float(x))))
  all(is_close(x1, x2, rtol, atol, equal_nan) & !is_infinite | graph_op("Equal", operands))
}

# Euclid's algorithm takes at most 1.45 steps for each bit, and one to put the operands in order.
greatest_common_divisor <- function(x, y) {
  steps <- ceiling(1.45 * log2(dtype_range(x$dtype)[[2]])) + 2
  zeros <- graph_op("ZerosLike", x + y)
  start <- list(absolute_value(x) + zeros, absolute_value(y) + zeros)
  graph_scan(count_up_to(steps), start, function(state, step) {
    is_done <- state[[2]] == 0
    divisor <- choose_where(is_done, 1, state[[2]])
    list(state = list(choose_where(is_done, state[[1]], divisor), state[[1]] %% divisor))
  })$state[[1]]
}

# Casts what fits, and gives the nearest limit for what does not.
cast_saturating <- function(x, dtype) {
  x <- as_number(x)
  own <- dtype_range(x$dtype)
  limits <- dtype_range(dtype)
  # The limit itself may have no float32.
  if (x$dtype == "float32" && limits[[2]] > 2^24 && !is_float_dtype(dtype)) {
    limits[[2]] <- 2^ceiling(log2(limits[[2]])) * (1 - 2^-24)
  }
  if (limits[[1]] > own[[1]] || is_float_dtype(x$dtype)) x <- greater(x, max(limits[[1]], own[[1]]))
  if (limits[[2]] < own[[2]] || is_float_dtype(x$dtype)) x <- lesser(x, min(limits[[2]], own[[2]]))
  cast_value(x, widened_dtype(dtype))
}

dtype_bytes <- function(dtype) if (dtype == "bool") 1 else strtoi(gsub("[a-z]", "", dtype)) / 8

view_bits <- function(x, dtype = NULL, layer) {
  dtype <- layer$settings[["dtype"]] %||% x$dtype
  ratio <- dtype_bytes(dtype) / dtype_bytes(x$dtype)
  sizes <- sizes_of(x)
  last <- length(sizes)
  if (ratio != 1) sizes[[last]] <- known_size(x, last) / ratio
  y <- graph_op("Bitcast", if (ratio > 1) reshape_to(x, c(sizes, ratio)) else x, type = dtype)
  cast_value(reshape_to(y, sizes), widened_dtype(dtype))
}

fake_quantize <- function(x, min_vals, max_vals, num_bits = 8, narrow_range = FALSE, axis = NULL) {
  if (!is.null(axis)) refuse_argument("axis", axis)
  as_scalar <- function(x) reshape_to(as_tensor(x, "float32"), list())
  limits <- lapply(list(min_vals, max_vals), as_scalar)
  y <- graph_op(
    "FakeQuantWithMinMaxVars", cast_value(x, "float32"), limits,
    num_bits = num_bits, narrow_range = narrow_range
  )
  cast_value(y, x$dtype)
}
