#' Make a store of variables
#'
#' A store names variables. It is a reference, like an environment. [get_variable()] adds to it,
#' [get_tensor()] and its relatives look inside, and [write_checkpoint()] saves it.
#'
#' A store over a checkpoint reads each value only when it is needed, so one that is larger than
#' memory can be listed, edited and written. Its files must stay in place until then, though
#' [write_checkpoint()] may write over them. A tensor that is in slices becomes a variable with
#' those `$parts`, which both [get_variable()] and [get_partitioned_variable()] accept, since the
#' file does not say why it was split.
#'
#' @param checkpoint `NULL` for an empty store, or a [checkpoint_reader()] or a path for one.
#' @param initializer The [initializer][init_zeros] of variables that are given none, or `NULL`.
#' @returns A store, of class `thaw_store`.
#' @examples
#' store <- variable_store(system.file("extdata", "checkpoint", package = "thaw"))
#' store
#' assign_variable(get_variable(store, "dense/bias"), c(1, 2, 3))
#' get_tensor(store, "dense/bias")
#' @export
variable_store <- function(checkpoint = NULL, initializer = NULL) {
  check_initializer(initializer)
  fields <- list(pointer = .Call(c_store_create), initializer = initializer)
  store <- new_reference(fields, "thaw_store")
  if (!is.null(checkpoint)) load_tensors(checkpoint, store)
  store
}

# Adds a variable to the store for each tensor of a checkpoint. `reader` may also be its path.
load_tensors <- function(reader, store) UseMethod("load_tensors")

check_store <- function(x, arg = rlang::caller_arg(x)) {
  check_class(x, "thaw_store", "a variable store", arg = arg)
}

check_initializer <- function(x, arg = rlang::caller_arg(x)) {
  holds <- is.function(x) || is.atomic(x) || is.list(x) || is_variable(x)
  check_that(holds, "a function, an array", x, arg, allow_null = TRUE)
  check_not_factory(x, arg)
}

# Catches `init_zeros` in the place of `init_zeros()`.
check_not_factory <- function(x, arg) {
  if (is.function(x) && identical(environment(x), topenv())) {
    makers <- grep("^(init|regularize|partition)_", getNamespaceExports(topenv()), value = TRUE)
    maker <- Find(function(name) identical(get(name), x), makers)
    if (!is.null(maker)) {
      problem <- "{.arg {arg}} must be a result of {.fn {maker}}, not that function itself."
      abort_thaw("argument", problem, arg = arg)
    }
  }
}

# The variable can also be found by each alias that no other variable has.
store_add <- function(store, variable, aliases = character(), name = variable$name) {
  .Call(c_store_add, store$pointer, variable, name, as.character(aliases))
  invisible(variable)
}

# The variable takes over the position and aliases of the one called `name`.
store_replace <- function(store, variable, name) {
  .Call(c_store_replace, store$pointer, variable, name)
}

# The variable of that name or alias, or NULL.
store_get <- function(store, name) .Call(c_store_find, store$pointer, name)[[1]]

# A named list, in the order in which they were added.
store_variables <- function(store) .Call(c_store_variables, store$pointer)

#' @export
print.thaw_store <- function(x, ..., n = 10) {
  print_tensors(x, "<thaw_store>", n, first_aliases(x))
  invisible(x)
}

#' Rename or drop the variables of a store
#'
#' Either all of them are renamed or dropped, or none is. A variable that is dropped stays usable by
#' whatever else holds it.
#'
#' @param store A [variable_store()].
#' @param from,names Character vectors of names that the store has.
#' @param to A character vector with a new name for each of `from`. Names may be swapped.
#' @returns The store, invisibly.
#' @examples
#' store <- variable_store(system.file("extdata", "checkpoint", package = "thaw"))
#' drop_variables(store, "global_step")
#' rename_variables(store, names(store), paste0("encoder/", names(store)))
#' store
#' @export
rename_variables <- function(store, from, to) {
  check_store(store)
  check_names(from)
  check_names(to)
  check_that(length(to) == length(from), "as long as `from`", to, "to")
  check_has_tensors(store, from, "variable")
  .Call(c_store_rename, store$pointer, from, to)
  invisible(store)
}

#' @rdname rename_variables
#' @export
drop_variables <- function(store, names) {
  check_store(store)
  check_names(names)
  check_has_tensors(store, names, "variable")
  .Call(c_store_drop, store$pointer, names)
  invisible(store)
}

#' The variables in a collection
#'
#' A variable is in `"global"` unless [get_variable()] was given other `collections` for it, and is
#' in `"trainable"` if it is trainable.
#'
#' @param store A [variable_store()].
#' @param key A string.
#' @returns A named list of variables, in the order in which they were added.
#' @examples
#' store <- variable_store()
#' get_variable(store, "weight", shape = c(2, 2))
#' get_variable(store, "step", "int64", integer(), trainable = FALSE, collections = "counters")
#' variable_collection(store, "trainable")
#' variable_collection(store, "counters")
#' @export
variable_collection <- function(store, key) {
  check_store(store)
  check_string(key)
  belongs <- function(variable) {
    given <- variable$collections
    key %in% c(if (length(given) > 0) given else "global", if (variable$trainable) "trainable")
  }
  variables <- store_variables(store)
  variables[vapply(variables, belongs, NA)]
}

# For each variable, in the same order, the other names that it was given.
store_aliases <- function(store) .Call(c_store_aliases, store$pointer)

# NA for a variable that has none.
first_aliases <- function(store) vapply(store_aliases(store), `[`, "", 1)

all_names <- function(store) unique(c(names(store), unlist(store_aliases(store))))

# For each variable, whether its name or one of its aliases matches a regular expression.
matches_name <- function(store, pattern) {
  names <- Map(c, names(store), store_aliases(store))
  vapply(names, function(x) any(grepl(pattern, x)), NA)
}
