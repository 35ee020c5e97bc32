#' Make a model from graph values
#'
#' `build_model()` makes a model whose inputs are the [graph_input()]s that `outputs` depend on, in
#' the order in which they were made. It uses the variables themselves, not copies. Layers from
#' [add_layer()] keep their names, masks and penalties.
#'
#' `apply_model()` is [run_model()] for graph values: it puts one model inside another, which shares
#' its variables. Where two variables have one name, the later is listed as `name_1`.
#'
#' @param outputs For `build_model()`, a named list of graph values. For `apply_model()`, the names
#'   of outputs or nodes, or `NULL` for the model's own outputs.
#' @param model A model.
#' @param inputs A named list of graph values, variables or arrays. The names are those of the
#'   model's inputs or nodes.
#' @returns `build_model()` gives a model, and `apply_model()` a named list of graph values.
#' @examples
#' store <- variable_store()
#' x <- graph_input("x", c(NA, 4))
#' weight <- get_variable(store, "w", shape = c(4, 2))
#' model <- build_model(list(y = tanh(graph_op("MatMul", x, weight))))
#' model
#'
#' twice <- build_model(list(z = 2 * apply_model(model, list(x = x))$y))
#' predict(twice, diag(4))
#' @export
build_model <- function(outputs) {
  check_named_list(outputs)
  check_that(length(outputs) > 0, "a named list of graph values", outputs, "outputs")
  noted_model(as_values(outputs))
}

# Fills in a new model's graph, ports and variables. Any `inputs` are kept even if no output needs
# them.
built_model <- function(outputs, model = new_model("thaw_built_model", "built in R"),
                        inputs = NULL) {
  variables <- list()
  flat <- values_to_fragment(
    outputs,
    is_parameter = function(value) value$node$role == "input",
    slot_of = function(variable) {
      variables[[length(variables) + 1]] <<- variable
      variable_slot(length(variables))
    },
    parameters = inputs
  )
  input_names <- vapply(flat$parameters, .subset2, "", "name")
  if (anyDuplicated(input_names)) {
    name <- input_names[duplicated(input_names)][[1]]
    abort_thaw("argument", "Two different inputs are named {.code {printable(name)}}.", name = name)
  }
  model$fragment <- flat$fragment
  model$slots <- stats::setNames(variables, variable_slot(seq_along(variables)))
  model$inputs <- value_ports(flat$parameters, input_names, flat$fragment, flat$fragment$parameters)
  model$outputs <- value_ports(outputs, names(outputs), flat$fragment, flat$fragment$results)
  model$input_order <- input_names
  model$has_training_form <- has_training_form(flat$fragment)
  list_variables(model)
  model$context <- import_context()
  share_variables(model, model$context)
  model
}

#' @export
open_source.thaw_built_model <- function(model) { # nolint: object_name_linter.
  .Call(c_fragment_open, model$fragment)
}

value_ports <- function(values, names, fragment, references) {
  references <- matrix(references, nrow = 2)
  nodes <- vapply(fragment$nodes[references[1, ]], `[[`, "", "name")
  new_ports(
    unname(names), sprintf("%s:%d", nodes, references[2, ] - 1L),
    dtype = dtypes_of(values), shape = unname(lapply(values, .subset2, "shape"))
  )
}

# Fills the model's store. An inner model contributes its own store, with its names, and not its
# other slots, such as hash tables.
list_variables <- function(model) {
  inner <- inner_models(model$fragment)
  inner_slots <- unlist(lapply(inner, `[[`, "slots"), use.names = FALSE)
  seen <- utils::hashtab("address")
  for (variable in inner_slots) utils::sethash(seen, variable, "slot")
  own <- Filter(function(variable) is.null(utils::gethash(seen, variable)), model$slots)
  names(own) <- vapply(own, .subset2, "", "name")
  listed <- c(do.call(c, lapply(inner, function(x) store_variables(x$store))), own)
  listed <- distinct_objects(listed)
  names <- make.unique(as.character(names(listed)), sep = "_")
  for (i in seq_along(listed)) store_add(model$store, listed[[i]], name = names[[i]])
}

inner_models <- function(fragment) {
  models <- list()
  for (node in fragment$nodes) {
    if (!is.null(node$inner)) models <- c(models, node$inner$model)
    if (any(node$kinds == "func")) {
      models <- c(models, do.call(c, lapply(bodies_of(node), inner_models)))
    }
  }
  models
}

# A graph built in R is its own training form. If it calls inner models, one must have a training
# form, or the graph must read the mode itself.
has_training_form <- function(fragment) {
  inner <- inner_models(fragment)
  length(inner) == 0 || "IsTraining" %in% vapply(fragment$nodes, `[[`, "", "op") ||
    any(vapply(inner, function(x) isTRUE(x$has_training_form), NA))
}

#' @rdname build_model
#' @export
apply_model <- function(model, inputs, outputs = NULL) {
  check_model(model)
  check_named_list(inputs)
  check_character(outputs, allow_null = TRUE)
  if (is.null(outputs)) outputs <- model$outputs$name
  ports <- feed_ports(model, as.character(names(inputs)))
  values <- Map(inputs, ports$name, ports$dtype, ports$shape, f = function(x, name, dtype, shape) {
    value <- as_value(x, if (!is.na(dtype)) dtype)
    check_fits(value, list(dtype = dtype, shape = shape), paste0("Input `", printable(name), "`"))
    value
  })
  # A batch of sequences is one graph value, which also gives the mask of its steps.
  masks <- masks_of(ports)
  values <- c(values, lapply(values[match(masks, ports$mask)], sequence_mask))
  feeds <- c(ports$tensor, masks)
  fetches <- padded_tensors(find_ports(model, outputs, "outputs"))
  check_ops_known(model, feeds, fetches)

  slots <- as.character(names(model$slots))
  # The outer model borrows the inner one's native side. A private copy ensures that nothing else
  # replaces it.
  inner <- list(model = copy_model(model), feeds = feeds, fetches = fetches, slots = slots)
  operands <- unname(c(values, lapply(model$slots, variable_handle)))
  stats::setNames(add_node(list(op = "StatefulPartitionedCall", inner = inner), operands), outputs)
}

# The mask of a batch of sequences. Without `lengths`, no step is padding.
sequence_mask <- function(x) {
  if (is.null(x$lengths)) {
    return(filled_with(TRUE, sizes_of(x, 1:2), "bool"))
  }
  graph_op("Range", 0L, size_of(x, 2), 1L) < add_last_axis(x$lengths)
}
