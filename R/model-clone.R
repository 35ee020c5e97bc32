# A copy of the model with its own variables, whose values are copied on write.
#
# Edits and inner models hold only graphs, and reach variables through the model's slots.
clone_model <- function(model) {
  clones <- utils::hashtab("address")
  clone <- function(variable) {
    known <- utils::gethash(clones, variable)
    known %||% utils::sethash(clones, variable, clone_variable(variable, clone))
  }
  copy_model(model, list(
    native = NULL,
    memo = new_memo(),
    slots = lapply(model$slots, clone),
    store = clone_store(model$store, clone),
    context = clone_context(model$context, clone),
    optimizer = rapply(as.list(model$optimizer), clone, "thaw_variable", how = "replace")
  ))
}

clone_store <- function(store, clone) {
  copy <- variable_store(initializer = store$initializer)
  variables <- store_variables(store)
  Map(store_add, list(copy), lapply(variables, clone), store_aliases(store), names(variables))
  copy
}

clone_context <- function(context, clone) {
  copy <- import_context()
  copy$weights <- clone_store(context$weights, clone)
  copy$assign_grads <- context$assign_grads
  list2env(as.list(context$notes), envir = copy$notes)
  copy
}
