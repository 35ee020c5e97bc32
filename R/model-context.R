# Shares weights between a model that is being read and its import context.

# Adds the variables whose keys the context lacks, and marks the entries that the model uses as
# `met`.
attach_weights <- function(context, keys, variables) {
  weights <- context$weights
  known <- .Call(c_store_find, weights$pointer, keys)
  is_new <- vapply(known, is.null, NA)
  for (i in which(is_new)) store_add(weights, variables[[i]], name = keys[[i]])
  notes <- rep(list(list(met = TRUE)), sum(is_new))
  list2env(stats::setNames(notes, note_name(keys[is_new])), context$notes)
  for (i in which(!is_new)) {
    if (identical(known[[i]], variables[[i]])) note_entry(context, keys[[i]], met = TRUE)
  }
}

# The permutation for aperm() that undoes an entry's transposes, giving the file's order of axes.
file_axes <- function(context, key) {
  swapped_axes(rev(entry_notes(context, key)$transpose), length(context_weight(context, key)$shape))
}

type_in_file <- function(context, key) {
  weight <- context_weight(context, key)
  list(dtype = weight$dtype, shape = weight$shape[file_axes(context, key)])
}

check_entry_fits <- function(context, key, stored) {
  type <- type_in_file(context, key)
  check_fits(type, stored, paste0("The context's entry `", printable(key), "`"), key = key)
}

# Where the context has a variable's key, the model switches to the context's weight. Its other
# variables are added to the context.
share_variables <- function(model, context) {
  own <- store_variables(model$store)
  taken <- utils::hashtab("address")
  for (i in which(names(own) %in% names(context))) {
    shared <- shared_variable(context, names(own)[[i]], own[[i]])
    store_replace(model$store, shared, names(own)[[i]])
    olds <- c(own[[i]], own[[i]]$parts)
    Map(utils::sethash, list(taken), olds, c(shared, shared$parts)[seq_along(olds)])
  }
  if (utils::numhash(taken) > 0) {
    shared <- function(old) utils::gethash(taken, old, old)
    for (old in Filter(function(variable) !is_weight(variable), own)) {
      set_role(shared(old), old$role, lapply(old$follows, shared))
    }
    bind_slots(model, lapply(model$slots, shared))
  }
  attach_weights(context, as.character(names(own)), store_variables(model$store))
}

shared_variable <- function(context, key, own) {
  check_entry_fits(context, key, own)
  weight <- context_weight(context, key)
  notes <- entry_notes(context, key)
  if (!is.null(notes$transpose)) {
    abort_thaw("argument", c(
      "The context's entry `{printable(key)}` has a `transpose`, but is a variable in this model.",
      i = "Only a graph's constants can be transposed."
    ), key = key)
  }
  if (is.null(own$parts) || identical(weight$offsets, own$offsets)) {
    return(weight)
  }
  if (isTRUE(notes$met)) {
    problem <- "Can't share `{printable(key)}` between models that partition it differently."
    abort_thaw("argument", problem, key = key)
  }
  set_entry(context, key, assign_variable(own, weight), notes)
  own
}
