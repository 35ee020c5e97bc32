#' Get a variable of a store, or create it
#'
#' Asking twice gives the same variable. The arguments from `initializer` on, other than
#' `partitioner` and `reuse`, matter only when it is created. A request that is refused, or whose
#' initializer fails, leaves the store as it was.
#'
#' A partitioned variable is split along one axis into the variables of its `$parts`, which are
#' named `name/part_0`, `name/part_1` and so on. The first ones take the remainder: 10 rows in 3
#' parts are 4, 3 and 3. It is listed, read, assigned and saved under its whole name.
#'
#' @param store A [variable_store()] or a [variable_scope()].
#' @param name A string.
#' @param dtype One of TensorFlow's names for a type, such as `"float32"` or `"int64"`. `NULL`
#'   accepts any stored variable, and makes a new one float32.
#' @param shape A vector of sizes, `integer()` for a scalar. A new variable needs them all, unless
#'   its initializer is an array. For a stored one, `NA` fits any size and `NULL` any shape.
#' @param initializer An array, or a function such as those of [init_zeros()]. If `NULL`, the
#'   scope's or the store's is used, and without those [init_glorot()] for floats and zeros for
#'   the rest.
#' @param regularizer `NULL`, or a function such as those of [regularize_l2()].
#' @param partitioner A function such as those of [partition_fixed()]. For a stored variable it may
#'   be `NULL`, and must otherwise give the same parts.
#' @param trainable `TRUE` or `FALSE`: whether training may change it.
#' @param reuse `"reuse_or_create"`, `"create_only"` or `"reuse_only"`.
#' @param collections A character vector of keys for [variable_collection()].
#' @param caching_device `NULL`, a string, or a function that gives one from the variable's name. It
#'   is only recorded, as there is one device.
#' @returns A [variable][assign_variable], of class `thaw_variable`.
#' @examples
#' store <- variable_store()
#' kernel <- get_variable(store, "dense/kernel", shape = c(4, 2))
#' identical(get_variable(store, "dense/kernel", reuse = "reuse_only"), kernel)
#'
#' words <- get_partitioned_variable(store, "words", shape = c(10, 3),
#'                                   partitioner = partition_fixed(3))
#' words$parts
#' @export
get_variable <- function(store, name, dtype = "float32", shape = NULL, initializer = NULL,
                         regularizer = NULL, trainable = TRUE, reuse = "reuse_or_create",
                         collections = character(), caching_device = NULL) {
  request <- list(
    name = name, dtype = dtype, shape = shape, initializer = initializer,
    regularizer = regularizer, trainable = trainable, reuse = reuse, collections = collections,
    caching_device = caching_device, partitioned = FALSE
  )
  request_variable(store, request, omitted = c(dtype = missing(dtype), reuse = missing(reuse)))
}

#' @rdname get_variable
#' @export
get_partitioned_variable <- function(store, name, dtype = "float32", shape = NULL,
                                     initializer = NULL, regularizer = NULL, partitioner = NULL,
                                     trainable = TRUE, reuse = "reuse_or_create",
                                     collections = character(), caching_device = NULL) {
  request <- list(
    name = name, dtype = dtype, shape = shape, initializer = initializer,
    regularizer = regularizer, partitioner = partitioner, trainable = trainable, reuse = reuse,
    collections = collections, caching_device = caching_device, partitioned = TRUE
  )
  request_variable(store, request, omitted = c(dtype = missing(dtype), reuse = missing(reuse)))
}

request_variable <- function(store, request, omitted) {
  check_store_or_scope(store)
  check_request(request)
  if (inherits(store, "thaw_scope")) {
    request <- request_in_scope(store, request, omitted)
    store <- store$store
  }
  variable <- store_get(store, request$name)
  if (is.null(variable)) variable <- find_part(store, request$name)
  if (!is.null(variable)) {
    check_reuse(variable, request)
    return(variable)
  }
  if (request$reuse == "reuse_only") {
    hint <- nearest_names_hint(request$name, all_names(store))
    abort_request("argument", request, 'does not exist, and `reuse` is "reuse_only".', hint)
  }
  variable <- create_variable(store, request)
  store_add(store, variable)
  variable
}

check_request <- function(request) {
  check_name(request$name, arg = "name")
  if (!is.null(request$shape)) check_variable_shape(request$shape)
  check_flag(request$trainable, arg = "trainable")
  check_character(request$collections, allow_null = TRUE, arg = "collections")
  check_choice(request$reuse, reuse_modes, arg = "reuse")
  check_variable_defaults(request)
}

reuse_modes <- c("reuse_or_create", "create_only", "reuse_only")

# Checks the arguments that a scope can supply, except `reuse`.
check_variable_defaults <- function(given) {
  if (!is.null(given$dtype)) {
    check_string(given$dtype, arg = "dtype")
    element_bytes(given$dtype) # Refuses a name that is no dtype's.
  }
  check_initializer(given$initializer, arg = "initializer")
  check_function(given$regularizer, allow_null = TRUE, arg = "regularizer")
  check_function(given$partitioner, allow_null = TRUE, arg = "partitioner")
  for (arg in c("regularizer", "partitioner")) check_not_factory(given[[arg]], arg)
  device <- given$caching_device
  if (!is.null(device) && !is.function(device) && !is_string(device)) {
    abort_argument("caching_device", "a string, a function or NULL", device)
  }
}

check_variable_shape <- function(shape) {
  sizes <- if (is.numeric(shape) || is.logical(shape)) shape[!is.na(shape)] else NA
  holds <- length(sizes) == 0 ||
    (is.numeric(sizes) && all(is.finite(sizes) & sizes >= 0 & sizes == round(sizes)))
  check_that(holds, "a vector of whole sizes from 0 up, or NA", shape, "shape")
}

# `problem` is a cli template for the caller's frame, which follows the variable's name.
abort_request <- function(kind, request, problem, hint = NULL, frame = parent.frame()) {
  frame <- list2env(list(variable_name = printable(request$name)), parent = frame)
  message <- c(paste("Variable {.code {variable_name}}", problem), hint)
  abort_thaw(kind, message, variable = request$name, .envir = frame)
}

check_reuse <- function(variable, request) {
  if (request$reuse == "create_only") {
    abort_request("argument", request, 'already exists, and `reuse` is "create_only".')
  }
  if (request$partitioned && is.null(variable$parts)) {
    abort_request("argument", request, "is not partitioned. Use {.fn get_variable}.")
  }
  if (!request$partitioned && !is.null(variable$parts) && is.null(variable$from_slices)) {
    abort_request("argument", request, "is partitioned. Use {.fn get_partitioned_variable}.")
  }
  if (!is.null(request$dtype) && !identical(request$dtype, variable$dtype)) {
    hint <- c(i = "Ask for that `dtype`, or for `NULL` to accept any.")
    abort_request("dtype", request, "holds {variable$dtype}, not {request$dtype}.", hint)
  }
  if (!shapes_compatible(request$shape, variable$shape)) {
    problem <- "has shape {format_shape(variable$shape)}, not {format_shape(request$shape)}."
    abort_request("shape", request, problem)
  }
  if (!is.null(request$partitioner)) check_same_parts(variable, request)
}

create_variable <- function(store, request) {
  if (is.null(request$dtype)) request$dtype <- "float32"
  if (is.null(request$initializer)) request$initializer <- store$initializer
  if (is.null(request$initializer)) request$initializer <- default_initializer(request$dtype)
  request$shape <- full_shape(request, store)
  variable <- new_variable(request$name, request$dtype, request$shape)
  request$shape <- variable$shape
  if (request$partitioned) {
    variable <- create_partitioned(store, request)
  } else if (is.function(request$initializer)) {
    initialize_variable(variable, request, partition = NULL)
  }
  if (!is.function(request$initializer)) assign_variable(variable, request$initializer)
  record_request(variable, request)
  assign("regularizer", request$regularizer, envir = variable)
  variable
}

full_shape <- function(request, store) {
  shape <- request$shape
  if (!is.null(shape) && !anyNA(shape)) {
    return(shape)
  }
  if (is.function(request$initializer)) {
    hint <- if (is.null(shape)) nearest_names_hint(request$name, all_names(store))
    abort_request("argument", request, "is new, so it needs a `shape` with every size.", hint)
  }
  given <- array_shape(request$initializer)
  if (length(shape) == 1 && length(given) == 0) given <- 1L
  if (!shapes_compatible(shape, given)) {
    problem <- "needs shape {format_shape(shape)}, but its initializer has {format_shape(given)}."
    abort_request("shape", request, problem)
  }
  given
}

initialize_variable <- function(variable, request, partition) {
  value <- call_for_variable(
    "initializer", variable$name,
    request$initializer(variable$dtype, variable$shape, partition)
  )
  .Call(c_variable_assign, variable, value)
}

record_request <- function(variable, request) {
  device <- request$caching_device
  if (is.function(device)) {
    device <- call_for_variable("caching device", variable$name, device(variable$name))
    check_string(device, allow_null = TRUE, arg = "caching_device(name)")
  }
  assign("trainable", request$trainable, envir = variable)
  assign("collections", request$collections, envir = variable)
  assign("caching_device", device, envir = variable)
}

# Evaluates `code`, which calls a user's function for a variable. `role` names that function in an
# error: "initializer".
call_for_variable <- function(role, name, code) {
  withCallingHandlers(code, error = function(error) {
    if (!inherits(error, "thaw_error")) {
      problem <- "The {role} of variable {.code {printable(name)}} failed."
      abort_thaw("udf", problem, variable = name, parent = error)
    }
  })
}
