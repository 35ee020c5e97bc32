#' Gradients of a model's output
#'
#' Gives the gradient of one output, for variables, inputs and inner layers: that of the sum of all
#' its elements, or of one class's scores. It goes through branches, loops and recurrences, and
#' through the `backward` of a [user_function()].
#'
#' Each variable's gradient is also left in its entry of the [model_context()]. What the output does
#' not depend on has a gradient of zeros. Where a function has a corner or a tie, the gradient is
#' the one that the model's framework gives.
#'
#' @inheritParams run_model
#' @param of A string: the name of an output or a node. It may be `NULL` if there is one output.
#' @param wrt A character vector of the names of variables, of `inputs`, and of the layers that
#'   [summary()][summary.thaw_model()] shows or other nodes. `NULL` is every trainable variable.
#' @param class One class of the output, whose scores lie along its last axis: a string among the
#'   model's `classes` (`"0"`, `"1"`... if it has none), or a number that counts from 1, as
#'   [which.max()] does. An output with one unit scores the second of two classes, and the first has
#'   the opposite gradient. `NULL` sums over all classes. For a softmax that sum is constant, so it
#'   is an error, unless `of` is given and `wrt` names only variables, whose gradients are then 0.
#' @returns A named list of arrays, each shaped as its variable, input or layer is.
#' @seealso [fit.thaw_model()]
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' inputs <- list(wt = matrix(c(2.5, 3.5)), hp = matrix(c(100, 180)))
#' model_gradients(model, inputs, wrt = c("wt", "hp"))
#'
#' # Which hidden units speak for a class. With a convolution as `wrt`, this is Grad-CAM's gradient.
#' path <- system.file("extdata", "iris.pb", package = "thaw")
#' model <- read_model(path, classes = levels(iris$Species))
#' flower <- list(measurements = as.matrix(iris[71, 1:4]))
#' model_gradients(model, flower, wrt = "hidden", class = "virginica")
#' @export
model_gradients <- function(model, inputs = list(), of = NULL, wrt = NULL, class = NULL) {
  check_model(model)
  check_not_lazy(inputs)
  check_named_list(inputs)
  model <- overload_for(model, inputs)
  is_explicit <- !is.null(of) && !is.null(wrt)
  if (length(model$outputs$name) == 1) of <- of %||% model$outputs$name
  check_string(of)
  check_labels(wrt)
  wrt <- wrt %||% as.character(names(trainable_variables(model)))
  score <- class_score(model, of, class)
  targets <- resolve_wrt(model, wrt, as.character(names(inputs)))

  request <- prepare_request(model, inputs, c(of, targets$layers))
  check_ops_known(model, request$ports$tensor, request$fetches)
  inner <- seq_along(targets$layers) + 1
  fetches <- replace(request$fetches, inner, (request$unpadded %||% request$fetches)[inner])
  choices <- list(
    feeds = targets$feeds - 1L, inner_count = length(inner), unit = score$unit,
    may_sum_softmax = is_explicit && length(targets$feeds) + length(inner) == 0
  )
  arrays <- with_input_names(model, .Call(
    c_model_gradients, model_native(model), request$ports, request$values, fetches, choices,
    targets$variables
  ))

  kinds <- rep(c("feed", "layer", "variable"), lengths(targets[c("feeds", "layers", "variables")]))
  gradients <- lapply(arrays[seq_along(kinds)], `*`, score$sign)
  features <- lapply(names(inputs)[targets$feeds], function(name) model$features[[name]])
  is_feed <- kinds == "feed"
  gradients[is_feed] <- Map(gradient_like, gradients[is_feed], inputs[targets$feeds], features)
  if (length(inner) > 0 && !is.null(request$decode)) {
    # Decode the layers' gradients as their values would be. The decoder expects `of` first, so that
    # position gets a dummy.
    fetched <- c(gradients[kinds == "layer"], arrays[-seq_along(kinds)])
    gradients[kinds == "layer"] <- request$decode(c(fetched[1], fetched))[inner]
  }
  by_address <- stats::setNames(gradients[kinds == "variable"], addresses_of(targets$variables))
  note_gradients(model$context, by_address)
  stats::setNames(gradients[targets$indices], wrt)
}

# The `unit` of the output that scores `class` (from 0, or NULL for all), and that score's `sign`.
class_score <- function(model, of, class) {
  if (is.null(class)) {
    return(list(sign = 1))
  }
  if (is.factor(class)) class <- as.character(class)
  check_class_choice(class)
  axis <- last_axis_size(model, of)
  units <- axis %||% 1
  classes <- if (!isTRUE(length(model$classes) != max(units, 2))) model$classes
  if (!isTRUE(units == 1)) {
    return(list(unit = class_index(class, classes, units, of) - 1, sign = 1))
  }
  is_binary <- is.character(class) || !is.null(classes)
  index <- class_index(class, classes, if (is_binary) 2 else 1, of)
  list(unit = if (!is.null(axis)) 0, sign = if (is_binary && index == 1) -1 else 1)
}

check_class_choice <- function(class) {
  is_index <- is_number(class) && is_whole(class) && class >= 1 && class <= .Machine$integer.max
  check_that(is_string(class) || is_index, "a label, or a number from 1", class, "class", TRUE)
}

# The size of an output's last axis, which may be NA. NULL if it has one number for each row.
last_axis_size <- function(model, of) {
  port <- find_ports(model, of, "outputs")
  shape <- infer_ports(model, port, model$inputs)$shape[[1]]
  if (is.null(shape)) {
    NA
  } else if (length(shape) > 1 || !all(is.na(shape))) {
    shape[[length(shape)]]
  }
}

# `count` is the number of classes, or NA if it is unknown before the run.
class_index <- function(class, classes, count, of) {
  index <- if (is.numeric(class)) {
    class
  } else if (!is.null(classes)) {
    match(class, classes)
  } else if (grepl("^[0-9]{1,9}$", class)) {
    as.double(class) + 1
  }
  if (is.null(index) || is.na(index) || isTRUE(index > count)) {
    advice <- if (is.null(classes)) {
      "It has {count} classes. Label them with {.code read_model(classes = )}."
    } else {
      "Its classes: {.val {printable(classes)}}."
    }
    problem <- "Output {.code {printable(of)}} has no class {.val {class}}."
    abort_thaw("argument", c(problem, i = advice), arg = "class")
  }
  index
}

# Sorts `wrt`, without duplicates, into the indices of `feeds`, the names of `layers`, and
# `variables`. `indices` gives each element's position in those three joined together.
resolve_wrt <- function(model, wrt, fed) {
  feeds <- match(wrt, fed)
  is_variable <- is.na(feeds) & has_tensor(model$store, wrt)
  is_node <- is.na(feeds) & !is_variable
  tensors <- wrt_tensors(model, wrt[is_node], fed)
  feeds[is_node] <- match(tensors, find_tensors(model, fed, "inputs"))
  is_layer <- is_node & is.na(feeds)
  check_layers_differentiable(model, new_ports(wrt[is_layer], tensors[is_layer[is_node]]))
  variables <- lapply(wrt[is_variable], differentiable_variable, model)
  keys <- replace(paste("feed", feeds), is_layer, paste("layer", wrt[is_layer]))
  keys[is_variable] <- addresses_of(variables)
  list(
    feeds = unique(feeds[!is.na(feeds)]), layers = wrt[is_layer],
    variables = variables[!duplicated(keys[is_variable])],
    indices = match(keys, unique(c(keys[!is.na(feeds)], keys[is_layer], keys[is_variable])))
  )
}

wrt_tensors <- function(model, names, fed) {
  tensors <- named_tensors(model, names, "inputs")
  if (anyNA(tensors)) tensors[is.na(tensors)] <- layer_tensors(model, names[is.na(tensors)])
  for (name in names[is.na(tensors)]) {
    problem <- "{.code {printable(name)}} is not a variable, an input or a layer of the model."
    known <- c(all_names(model$store), fed, names(all_layer_tensors(model)))
    hint <- nearest_names_hint(name, known) %||%
      c(i = "{.fn model_variables} lists its variables, and {.fn summary} its layers.")
    abort_thaw("argument", c(problem, hint), arg = "wrt", name = name)
  }
  tensors
}

check_layers_differentiable <- function(model, ports) {
  dtypes <- if (length(ports$name) > 0) infer_ports(model, ports, model$inputs)$dtype
  for (i in which(!is.na(dtypes) & !is_float_dtype(dtypes))) {
    problem <- "{.code {printable(ports$name[[i]])}} is {dtypes[[i]]}, which has no gradient."
    abort_thaw("dtype", problem, name = ports$name[[i]])
  }
}

differentiable_variable <- function(name, model) {
  variable <- store_get(model$store, name)
  if (!grepl("float|complex", variable$dtype)) {
    problem <- "Variable {.code {printable(name)}} is {variable$dtype}, which has no gradient."
    abort_thaw("dtype", problem, variable = name)
  }
  variable
}

# Gives a gradient the form of the user's input, whose sequences may have been padded, its columns
# picked by name, or an axis of size 1 added.
gradient_like <- function(gradient, input, features) {
  indices <- feature_indices(input, features)
  if (!is.null(indices)) {
    columns <- matrix(0, length(input) / length(column_names(input)), length(column_names(input)))
    columns[, indices] <- gradient
    return(array(columns, dim(input)))
  }
  if (!is.list(input)) {
    return(if (length(dim(input)) > 0) array(gradient, dim(input)) else gradient)
  }
  steps <- array(gradient, c(dim(gradient)[1:2], prod(dim(gradient)[-(1:2)])))
  lapply(seq_along(input), function(i) {
    array(steps[i, seq_len(NROW(input[[i]])), ], dim(input[[i]]) %||% length(input[[i]]))
  })
}

# `gradients` are named by the addresses of their variables.
note_gradients <- function(context, gradients) {
  weights <- store_variables(context$weights)
  indices <- match(addresses_of(weights), names(gradients))
  for (i in which(!is.na(indices))) {
    note_entry(context, names(weights)[[i]], gradient = gradients[[indices[[i]]]])
  }
}

# The trainable variables, as a named list. With a `pattern`, those whose name or alias matches it.
trainable_variables <- function(model, pattern = NULL) {
  variables <- store_variables(model$store)
  is_trained <- vapply(variables, function(x) x$trainable && is_float_dtype(x$dtype), NA)
  if (!is.null(pattern)) is_trained <- is_trained & matches_name(model$store, pattern)
  variables[is_trained]
}
