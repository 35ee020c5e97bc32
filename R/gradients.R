#' Gradients of a model's output
#'
#' Gives the gradient of the sum of all elements of one output, for variables and inputs. It goes
#' through branches, loops and recurrences, and through the `backward` of a [user_function()].
#'
#' Each variable's gradient is also left in its entry of the [model_context()]. What the output does
#' not depend on has a gradient of zeros. Where a function has a corner or a tie, the gradient is
#' the one that the model's framework gives.
#'
#' @inheritParams run_model
#' @param of A string: the name of an output or a node. It may be `NULL` if there is one output.
#' @param wrt A character vector of the names of variables and of `inputs`, or `NULL` for every
#'   trainable variable. To get the gradient at an inner node, feed that node.
#' @returns A named list of arrays, each shaped as its variable or input is.
#' @seealso [fit.thaw_model()]
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' inputs <- list(wt = matrix(c(2.5, 3.5)), hp = matrix(c(100, 180)))
#' model_gradients(model, inputs, wrt = c("wt", "hp"))
#' @export
model_gradients <- function(model, inputs = list(), of = NULL, wrt = NULL) {
  check_model(model)
  check_named_list(inputs)
  if (length(model$outputs$name) == 1) of <- of %||% model$outputs$name
  check_string(of)
  check_labels(wrt)
  wrt <- wrt %||% as.character(names(trainable_variables(model)))

  request <- prepare_request(model, inputs, of)
  check_ops_known(model, request$ports$tensor, request$fetches)
  feeds <- places_of_inputs(model, wrt, as.character(names(inputs)))
  variables <- lapply(wrt[is.na(feeds)], differentiable_variable, model, names(inputs))
  # Two names may stand for one input or variable.
  keys <- as.character(feeds)
  keys[is.na(feeds)] <- addresses_of(variables)
  variables <- variables[!duplicated(keys[is.na(feeds)])]
  places <- unique(feeds[!is.na(feeds)])

  gradients <- naming_inputs(model, .Call(
    c_model_gradients, model_native(model), request$ports, request$values, request$fetches[[1]],
    places - 1L, variables
  ))
  names(gradients) <- c(places, unique(keys[is.na(feeds)]))
  gradients[seq_along(places)] <- Map(gradient_like, gradients[seq_along(places)], inputs[places])
  note_gradients(model$context, gradients)
  stats::setNames(gradients[keys], wrt)
}

places_of_inputs <- function(model, names, fed) {
  places <- match(names, fed)
  is_other <- is.na(places) & !has_tensor(model$store, names)
  places[is_other] <- match(as_tensor_name(names[is_other]), find_tensors(model, fed, "inputs"))
  places
}

differentiable_variable <- function(name, model, fed) {
  variable <- store_get(model$store, name)
  if (is.null(variable)) {
    problem <- "{.code {printable(name)}} is neither a variable of the model nor among the inputs."
    hint <- nearest_names_hint(name, c(all_names(model$store), fed)) %||%
      c(i = "{.fn model_variables} lists its variables.")
    abort_thaw("argument", c(problem, hint), arg = "wrt", name = name)
  }
  if (!grepl("float|complex", variable$dtype)) {
    problem <- "Variable {.code {printable(name)}} is {variable$dtype}, which has no gradient."
    abort_thaw("dtype", problem, variable = name)
  }
  variable
}

# A format may have padded sequences into one array, or added an axis of size 1.
gradient_like <- function(gradient, input) {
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
  places <- match(addresses_of(weights), names(gradients))
  for (i in which(!is.na(places))) {
    note_entry(context, names(weights)[[i]], gradient = gradients[[places[[i]]]])
  }
}

# Those with a name or an alias that matches `pattern`, as a named list.
trainable_variables <- function(model, pattern = NULL) {
  variables <- store_variables(model$store)
  is_trained <- vapply(variables, function(x) x$trainable && is_float_dtype(x$dtype), NA)
  if (!is.null(pattern)) {
    names <- Map(c, names(variables), store_aliases(model$store))
    is_trained <- is_trained & vapply(names, function(x) any(grepl(pattern, x)), NA)
  }
  variables[is_trained]
}
