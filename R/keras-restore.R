# Gives a model the weights of a Keras file, matched by the order of the layers as Keras's
# load_weights() matches them.

#' @export
restore_layers.thaw_keras_reader <- function(reader, model) {
  target <- weights_to_restore(model)
  if (is.null(target)) {
    return(NULL)
  }
  layout <- reader$layout
  # Keras goes by order even where the names agree.
  if (!is.null(layout$listing)) names(layout$listing) <- paste0("/", seq_along(layout$listing))
  paths <- with_path_in_errors(reader$path, locate_by_order(target$tree, layout))
  check_has_tensors(model$store, setdiff(names(paths), names(target$variables)), "variable")
  variables <- target$variables[names(paths)]
  keys <- names(reader$paths)[match(paths, reader$paths)]
  stored <- store_variables(reader_store(reader))[keys]
  Map(stored, variables, f = function(weight, variable) {
    what <- paste0("The file's weight for `", printable(variable$name), "`")
    check_fits(weight, list(dtype = NA, shape = variable$shape), what, variable = variable$name)
  })
  Map(variables, stored, f = function(variable, weight) {
    assign_variable(variable, if (weight$dtype == variable$dtype) weight else as.array(weight))
  })
  # The file's weights hold what LoRA's matrices added, unless it has those too.
  is_summed <- is_lora_matrix(names(target$variables)) & !names(target$variables) %in% names(paths)
  for (factor in target$variables[is_summed]) assign_variable(factor, array(0, factor$shape))
  variables <- c(variables, target$variables[is_summed])
  is_restored <- addresses_of(store_variables(model$store)) %in% addresses_of(variables)
  status <- c("missing", "restored")[is_restored + 1]
  restoration_report(names(model$store), status, setdiff(names(reader$paths), keys))
}

# In an `.h5` file, the order within an inner model depends on what is frozen. If that was otherwise
# when the file was saved, Keras fails, or gives one layer's weights to another.
locate_by_order <- function(tree, layout) {
  by_names <- locate_keras_weights(tree, layout)
  tree$import$ignores_weight_names <- TRUE
  paths <- locate_keras_weights(tree, layout)
  for (name in names(paths)[paths != by_names]) {
    abort_thaw("argument", c(
      "The file's weight for {.code {printable(name)}} is not in the place where Keras would look.",
      i = "Freeze the layers that were frozen when it was saved, with {.fn set_trainable}.",
      i = "Or go by names, with {.arg rename}."
    ), variable = name)
  }
  paths
}

# The `tree` of a model's layers, and its `variables` by the names that the tree gives them. NULL if
# Keras has no such model.
weights_to_restore <- function(model) {
  if (inherits(model, "thaw_keras_model")) {
    archive <- kept_keras_archive(model$private$file)
    if (is.null(archive$config)) {
      return(NULL)
    }
    variables <- by_own_names(model$store)
    archive$config <- config_with_flags(archive$config, keras_layer_tree(archive), variables)
    return(list(tree = keras_layer_tree(archive), variables = variables))
  }
  part <- tryCatch(compose_keras_model(model), thaw_not_keras = function(error) NULL)
  if (!is.null(part)) {
    tree <- composed_tree(part)
    paths <- locate_keras_weights(tree, list(arrays = composed_weights(part)))
    list(tree = tree, variables = stats::setNames(composed_weights(part)[paths], names(paths)))
  }
}
