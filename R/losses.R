# From fit()'s `loss` and `y` to objectives, and to the arrays that they compare outputs with.

# In the order of LossKind in src/training/loss.h.
loss_names <- c(
  "mean_squared_error", "mean_absolute_error", "huber", "binary_crossentropy",
  "categorical_crossentropy", "sparse_categorical_crossentropy"
)
loss_abbreviations <- c(mse = "mean_squared_error", mae = "mean_absolute_error")

# NA for anything but the name of one of Keras's losses.
full_loss_name <- function(loss) {
  if (!is_string(loss)) {
    return(NA_character_)
  }
  c(loss_names, loss_abbreviations)[match(loss, c(loss_names, names(loss_abbreviations)))][[1]]
}

is_loss_node <- function(loss) {
  is_string(loss) && is.null(names(loss)) && is.na(full_loss_name(loss))
}

check_loss_node <- function(model, loss) {
  tryCatch(find_tensors(model, loss, "outputs"), thaw_argument_error = function(error) {
    known <- c(loss_names, names(loss_abbreviations))
    nodes <- .Call(c_model_node_names, model_native(model))
    problem <- "{.code {printable(loss)}} is neither a loss nor a node of the model."
    hint <- nearest_names_hint(loss, c(known, nodes)) %||% c(i = "The losses are {.val {known}}.")
    abort_thaw("argument", c(problem, hint), arg = "loss")
  })
}

# One of `x` for each output: `x` is named by output, or is the same for all.
for_each_output <- function(x, outputs, arg = rlang::caller_arg(x)) {
  if (is.function(x) || (length(x) == 1 && is.null(names(x)))) {
    return(rep(if (is.list(x)) x else list(x), length(outputs)))
  }
  wanted <- paste("one value, or one named for each of", toString(printable(outputs)))
  check_that(setequal(names(x), outputs) && length(x) == length(outputs), wanted, x, arg)
  as.list(x)[outputs]
}

# An objective is a list of its `output`, the `shape` and `dtype` of that, its `factor`, its `loss`
# (a full name or a function; none if the output is itself the loss), and for labels the `classes`.
new_objectives <- function(model, y, loss, loss_weights) {
  if (is_loss_node(loss)) {
    check_number(loss_weights)
    return(list(list(output = loss, factor = loss_weights)))
  }
  outputs <- names(y)
  ports <- new_ports(outputs, find_tensors(model, outputs, "outputs"))
  ports <- describe_ports(model, ports, model$inputs)
  losses <- for_each_output(loss, outputs)
  factors <- for_each_output(loss_weights, outputs)
  lapply(seq_along(outputs), function(i) {
    check_number(factors[[i]], arg = "loss_weights")
    objective <- list(
      output = outputs[[i]], shape = ports$shape[[i]], dtype = ports$dtype[[i]],
      loss = as_loss(losses[[i]]), factor = factors[[i]]
    )
    if (is_labels(y[[i]])) objective$classes <- find_classes(y[[i]], objective, model$classes)
    objective
  })
}

as_loss <- function(loss) {
  if (is.function(loss)) {
    return(loss)
  }
  check_choice(loss, c(loss_names, names(loss_abbreviations)))
  full_loss_name(loss)
}

is_sparse_loss <- function(objective) identical(objective$loss, "sparse_categorical_crossentropy")

is_labels <- function(y) is.factor(y) || is.character(y)

count_units <- function(objective) {
  shape <- objective$shape
  if (is.null(shape)) NA else if (length(shape) < 2) 1 else shape[[length(shape)]]
}

# The label of each of an output's units: the model's own, if the labels are among those.
find_classes <- function(labels, objective, known) {
  levels <- levels(if (is.factor(labels)) labels else factor(labels))
  count <- max(count_units(objective), 2)
  if (is.na(count)) {
    return(known %||% levels)
  }
  for (classes in list(known, as.character(seq_len(count) - 1))) {
    if (length(classes) == count && all(levels %in% classes)) {
      return(classes)
    }
  }
  if (length(levels) != count) {
    abort_thaw("shape", c(
      "The model has {count} classes, but {.arg y} has {length(levels)} level{?s}.",
      i = "Give {.arg y} a level for each, or name them in {.code read_model(classes = )}."
    ), arg = "y")
  }
  levels
}

# Gives the `values` of one output's target, and for sequences the matrix of their `steps`.
encode_target <- function(y, objective) {
  if (is.data.frame(y)) y <- frame_matrix(y)
  check_complete(y, "y")
  if (is.list(y)) {
    return(encode_sequence_target(y, objective))
  }
  if (is_labels(y)) y <- encode_labels(y, objective)
  check_that(is.numeric(y) || is.logical(y), "numbers or a factor", y, "y")
  if (is_sparse_loss(objective)) check_class_numbers(y, count_units(objective))
  is_column <- length(dim(y)) < 2 && length(objective$shape) == 2
  list(values = array(y, if (is_column) c(length(y), 1) else dim(y) %||% length(y)))
}

encode_labels <- function(labels, objective) {
  classes <- objective$classes
  codes <- match(as.character(labels), classes)
  if (anyNA(codes)) {
    label <- printable(as.character(labels[is.na(codes)][[1]]))
    abort_thaw("argument", c(
      "{.arg y} holds {.val {label}}, which is not one of the classes.",
      i = "They are {.val {printable(classes)}}."
    ), arg = "y", label = label)
  }
  sizes <- dim(labels) %||% length(labels)
  if (is_sparse_loss(objective) || isTRUE(count_units(objective) == 1)) {
    return(array(codes - 1L, sizes))
  }
  array(outer(codes, seq_along(classes), `==`), c(sizes, length(classes)))
}

check_class_numbers <- function(y, count) {
  wrong <- y[y != round(y) | y < 0 | (!is.na(count) & y >= count)]
  if (length(wrong) > 0) {
    abort_thaw("argument", c(
      "{.arg y} holds {wrong[[1]]}, which is not the number of a class.",
      i = "Classes count from 0, and the model has {count}. Or give a factor."
    ), arg = "y")
  }
}

encode_sequence_target <- function(sequences, objective) {
  objective$shape <- objective$shape[-2]
  sequences <- lapply(sequences, function(y) encode_target(y, objective)$values)
  sample <- unique(lapply(sequences, function(y) dim(y)[-1]))
  if (length(sample) != 1) {
    abort_thaw("shape", "The steps of all sequences in {.arg y} must have one shape.", arg = "y")
  }
  padded <- pad_sequences(sequences, sample[[1]], filler = 0)
  list(values = padded$data, steps = padded$steps)
}

check_complete <- function(x, arg) {
  if (anyNA(x, recursive = TRUE)) {
    abort_thaw("argument", c(
      "{.arg {arg}} has missing values.",
      i = "Leave those rows out, as {.fn stats::complete.cases} helps to, or fill them in."
    ), arg = arg)
  }
}

# A model from a target and a prediction to what the user's function makes of them.
custom_loss_model <- function(objective, target) {
  dtype <- if (is.na(objective$dtype)) "float32" else objective$dtype
  inputs <- list(
    graph_input("y_true", c(NA, dim(target)[-1]), dtype),
    graph_input("y_pred", objective$shape, dtype)
  )
  loss <- with_udf_errors(objective$loss(inputs[[1]], inputs[[2]]), "The loss function")
  check_that(is_value(loss), "a function that gives a graph value", loss, "loss")
  built_model(list(loss = loss), new_model("thaw_built_model", "built in R"), inputs)
}

# A model whose output is the sum of the variables' regularizers, or NULL.
penalty_model <- function(store) {
  regularized <- Filter(function(variable) !is.null(variable$regularizer), store_variables(store))
  penalties <- lapply(regularized, function(variable) {
    value <- as_value(variable)
    penalty <- call_for_variable("regularizer", variable$name, variable$regularizer(value))
    if (!is.null(penalty)) graph_op("Cast", sum(as_value(penalty)), DstT = "float64")
  })
  penalty <- Reduce(`+`, Filter(Negate(is.null), penalties))
  if (!is.null(penalty)) build_model(list(penalty = penalty))
}
