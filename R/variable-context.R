#' The weights that an import has met
#'
#' A context holds weights by name: a variable's, or for a constant its node's, led by that of its
#' function if it is in one. Models that are read with one context share their weights, and an entry
#' that is there beforehand is used in place of the file's. A context is a reference, like an
#' environment.
#'
#' An entry is a list of:
#'
#' * `weight`, a [variable][assign_variable]. A bare array of doubles becomes float32.
#' * `gradient`, the array of its last gradient, which is zeros at first.
#' * `transpose`, `NULL` or the pairs of axes that were swapped since the file, in order, such as
#'   `list(c(1, 2))`. Writers, and nodes that were not converted, see the weight swapped back.
#'
#' Setting the entry of a weight that a model uses to an array of the same shape assigns it, so the
#' model changes too. Any other new entry is only for models that are read later.
#'
#' `assign_grads()` says where a training graph computes the gradient of each variable. Reading a
#' graph fills it from the `Apply*` and `ResourceApply*` nodes.
#'
#' @param tensors A named list of entries, arrays or variables.
#' @param context,x A context.
#' @param key,i An entry's name, a string.
#' @param weight An array or a variable.
#' @param gradient An array of the weight's shape, or `NULL` for zeros.
#' @param transpose `NULL`, or a list of pairs of axes, counted from 1.
#' @param value For `[[<-`, an entry, an array or a variable, or `NULL` to remove it. For
#'   `assign_grads<-`, a data frame of the names `variable` and `gradient`, or `NULL`.
#' @param model A model.
#' @returns `import_context()`, `model_context()` and `put_tensor()` give a context, `[[` an entry,
#'   and `assign_grads()` a data frame or `NULL`. `names()`, `length()`, `as.list()` and
#'   [has_tensor()] work on a context too.
#' @examples
#' path <- system.file("extdata", "iris.pb", package = "thaw")
#' context <- import_context()
#' first <- read_model(path, context = context)
#' second <- read_model(path, context = context)
#' context
#'
#' weight <- context[[names(context)[[1]]]]$weight
#' assign_variable(weight, 0 * as.array(weight))
#' identical(predict(first, iris[1:2, 1:4]), predict(second, iris[1:2, 1:4]))
#' @export
import_context <- function(tensors = list()) {
  check_named_list(tensors)
  # `notes` holds the rest of each entry: its `gradient` and `transpose`; `met`, which is set once a
  # model uses it; and `transformed`, which is set if a converter changed its shape from the file's.
  fields <- list(weights = variable_store(), notes = new.env(parent = emptyenv()))
  context <- new_reference(fields, "thaw_context")
  for (key in names(tensors)) context[[key]] <- tensors[[key]]
  context
}

#' @rdname import_context
#' @export
put_tensor <- function(context, key, weight, gradient = NULL, transpose = NULL) {
  check_context(context)
  check_name(key)
  holds <- is_variable(weight) || (is.atomic(weight) && !is.null(weight))
  check_that(holds, "an array or a variable", weight, "weight")
  shape <- array_shape(weight)
  old <- context_weight(context, key)
  if (!is_variable(weight) && length(weight) == 1 && identical(old$shape, 1L)) shape <- 1L
  transpose <- as_swaps(transpose, length(shape))
  gradient <- as_gradient(gradient, shape)

  notes <- entry_notes(context, key)
  is_update <- isTRUE(notes$met) && identical(transpose, notes$transpose) &&
    (identical(weight, old) || (!is_variable(weight) && shapes_compatible(shape, old$shape)))
  if (!is_update) {
    if (!is_variable(weight)) weight <- new_weight(key, array_dtype(weight), shape, weight)
    set_entry(context, key, weight, list(transpose = transpose))
  } else if (!is_variable(weight)) {
    assign_variable(old, weight)
  }
  note_entry(context, key, gradient = gradient)
  invisible(context)
}

#' @rdname import_context
#' @export
`[[.thaw_context` <- function(x, i) {
  check_string(i, arg = "key")
  weight <- context_weight(x, i)
  if (is.null(weight)) {
    problem <- "The context has no entry {.code {printable(i)}}."
    abort_thaw("argument", c(problem, nearest_names_hint(i, names(x))), key = i)
  }
  notes <- entry_notes(x, i)
  list(weight = weight, gradient = notes$gradient %||% zeros(weight), transpose = notes$transpose)
}

#' @rdname import_context
#' @export
`[[<-.thaw_context` <- function(x, i, value) {
  check_string(i, arg = "key")
  if (is.null(value)) {
    drop_entries(x, intersect(i, names(x)))
    return(x)
  }
  if (!is.list(value)) value <- list(value)
  fields <- setdiff(rlang::names2(value), "")
  holds <- length(value) %in% 1:3 && all(fields %in% c("weight", "gradient", "transpose")) &&
    !anyDuplicated(fields) && (length(fields) < length(value) || "weight" %in% fields)
  check_that(holds, "a list of `weight`, `gradient` and `transpose`", value, "value")
  rlang::exec(put_tensor, x, i, !!!value)
}

#' @export
names.thaw_context <- function(x) names(x$weights)

#' @export
length.thaw_context <- function(x) length(names(x))

#' @export
as.list.thaw_context <- function(x, ...) {
  lapply(stats::setNames(nm = names(x)), function(key) x[[key]])
}

#' @export
has_tensor.thaw_context <- function(x, name) { # nolint: object_name_linter.
  has_tensor(x$weights, name)
}

#' @export
print.thaw_context <- function(x, ..., n = 10) {
  swaps <- vapply(names(x), FUN.VALUE = "", function(key) {
    toString(vapply(entry_notes(x, key)$transpose, paste, "", collapse = " <> "))
  })
  print_listing("<thaw_context>", list_tensors(x$weights), n, list(transpose = unname(swaps)))
  if (!is.null(x$assign_grads)) cat("Gradient nodes: ", nrow(x$assign_grads), "\n", sep = "")
  invisible(x)
}

#' @rdname import_context
#' @export
assign_grads <- function(context) {
  check_context(context)
  context$assign_grads
}

#' @rdname import_context
#' @export
`assign_grads<-` <- function(context, value) {
  check_context(context)
  is_names <- function(x) (is.character(x) || is.factor(x)) && !anyNA(x)
  holds <- is.list(value) && is_names(value[["variable"]]) && is_names(value[["gradient"]]) &&
    length(value$variable) == length(value$gradient)
  check_that(holds, "a data frame of the names `variable` and `gradient`", value, "value", TRUE)
  context$assign_grads <- if (!is.null(value)) {
    data.frame(variable = as.character(value$variable), gradient = as.character(value$gradient))
  }
  context
}

check_context <- function(x, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  check_class(x, "thaw_context", "an import context", allow_null, arg)
}

context_weight <- function(context, key) store_get(context$weights, key)

# The notes are not in a hashtab(), whose first lookup after unserialize() misses in R 4.2.
# A name in an environment must suit every locale, and be neither empty nor over 10,000 bytes.
note_name <- function(key) {
  substr(sprintf(":%s", iconv(enc2utf8(key), "UTF-8", "ASCII", sub = "byte")), 1, 10000)
}

entry_notes <- function(context, key) context$notes[[note_name(key)]] %||% list()

# As in `note_entry(context, key, gradient = array)`. NULL removes a note.
note_entry <- function(context, key, ...) {
  notes <- entry_notes(context, key)
  notes[...names()] <- list(...)
  assign(note_name(key), notes, envir = context$notes)
}

set_entry <- function(context, key, weight, notes = list()) {
  if (!is.null(context_weight(context, key))) {
    store_replace(context$weights, weight, key)
  } else {
    store_add(context$weights, weight, name = key)
  }
  assign(note_name(key), notes, envir = context$notes)
}

drop_entries <- function(context, keys) {
  drop_variables(context$weights, keys)
  rm(list = intersect(note_name(keys), names(context$notes)), envir = context$notes)
}

new_weight <- function(key, dtype, shape, value) {
  new_variable(key, dtype, shape, value, trainable = is_float_dtype(dtype))
}

zeros <- function(weight) {
  shape <- weight$shape
  if (length(shape) == 0) 0 else array(0, replace(shape, is.na(shape), 0))
}

as_gradient <- function(gradient, shape) {
  if (is.null(gradient)) {
    return(NULL)
  }
  check_that(is.numeric(gradient), "a numeric array", gradient, "gradient", allow_null = TRUE)
  if (length(shape) == 1 && is.null(dim(gradient))) dim(gradient) <- length(gradient)
  given <- list(dtype = NA, shape = array_shape(gradient))
  check_fits(given, list(dtype = NA, shape = shape), "The gradient")
  gradient
}

as_swaps <- function(transpose, rank) {
  is_pair <- function(x) is_whole(x) && length(x) == 2 && all(x >= 1 & x <= rank)
  holds <- is.list(transpose) && all(vapply(transpose, is_pair, NA))
  wanted <- paste("a list of pairs of axes from 1 to", rank)
  check_that(holds, wanted, transpose, "transpose", allow_null = TRUE)
  if (length(transpose) > 0) lapply(unname(transpose), as.double)
}

# The permutation for aperm() that makes the swaps, in order.
swapped_axes <- function(swaps, rank) {
  axes <- seq_len(rank)
  for (pair in swaps) axes[pair] <- axes[rev(pair)]
  axes
}
