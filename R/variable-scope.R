#' A prefix and defaults for variables
#'
#' A scope stands in for its store in [get_variable()] and [get_partitioned_variable()]. It puts its
#' name and a slash before the variable's, and supplies the arguments that the call leaves out. A
#' scope inside another adds to its name, and keeps the defaults that it does not replace.
#'
#' @param store A [variable_store()], or another scope.
#' @param name A string. `""` adds nothing to the names.
#' @param dtype,initializer,regularizer,partitioner,reuse,caching_device As in [get_variable()], or
#'   `NULL` to leave each as it is.
#' @returns A scope, of class `thaw_scope`.
#' @examples
#' store <- variable_store()
#' encoder <- variable_scope(store, "encoder", initializer = init_he())
#' layer <- variable_scope(encoder, "layer_1", regularizer = regularize_l2())
#' get_variable(layer, "kernel", shape = c(4, 2))
#' @export
variable_scope <- function(store, name, dtype = NULL, initializer = NULL, regularizer = NULL,
                           partitioner = NULL, reuse = NULL, caching_device = NULL) {
  check_store_or_scope(store)
  check_string(name)
  if (!is.null(reuse)) check_choice(reuse, reuse_modes)
  given <- list(
    dtype = dtype, initializer = initializer, regularizer = regularizer,
    partitioner = partitioner, reuse = reuse, caching_device = caching_device
  )
  check_variable_defaults(given)
  scope <- store
  if (!inherits(scope, "thaw_scope")) {
    scope <- structure(list(store = store, prefix = "", defaults = list()), class = "thaw_scope")
  }
  if (nzchar(name)) scope$prefix <- paste0(scope$prefix, sub("/?$", "/", name))
  given <- given[!vapply(given, is.null, NA)]
  scope$defaults[names(given)] <- given
  scope
}

#' @export
print.thaw_scope <- function(x, ...) {
  defaults <- if (length(x$defaults) > 0) paste(", with defaults for", toString(names(x$defaults)))
  cat("<thaw_scope> '", printable(x$prefix), "'", defaults, "\n", sep = "")
  invisible(x)
}

check_store_or_scope <- function(x, arg = rlang::caller_arg(x)) {
  check_class(x, c("thaw_store", "thaw_scope"), "a variable store or a scope", arg = arg)
}

# `omitted` says which of the arguments whose default is not NULL the call left out.
request_in_scope <- function(scope, request, omitted) {
  unset <- c(names(which(omitted)), setdiff(names(Filter(is.null, request)), names(omitted)))
  supplied <- intersect(unset, names(scope$defaults))
  request[supplied] <- scope$defaults[supplied]
  request$name <- paste0(scope$prefix, request$name)
  request
}
