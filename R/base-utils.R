# Loading rlang and cli takes as long as reading and running a model. So the code that leads to a
# first prediction avoids them, and uses these instead.

`%||%` <- function(x, y) if (is.null(x)) y else x

# Calls `clean_up()` when the function of that frame returns.
defer <- function(clean_up, frame) {
  do.call(on.exit, list(as.call(list(clean_up)), add = TRUE), envir = frame)
}

# Keys for matching environments, such as variables, by identity.
addresses_of <- function(objects) .Call(c_addresses, as.list(objects))

# With "" for an element that has no name.
names_of <- function(x) names(x) %||% character(length(x))

has_all_names <- function(x) !is.null(names(x)) && !anyNA(names(x)) && all(nzchar(names(x)))

# A list that has the same `value` under each name.
under_names <- function(names, value) stats::setNames(rep(list(value), length(names)), names)

distinct_objects <- function(objects) objects[!duplicated(addresses_of(objects))]

# The index of an environment, such as a variable or a graph value, in a list; or NA.
index_among <- function(x, items) match(TRUE, vapply(items, identical, NA, x))

is_among <- function(x, items) !is.na(index_among(x, items))

# A list with constant-time appends. R copies a list that is extended through `env$list`, but not
# one that is extended with `<<-`.
growing_list <- function() {
  items <- list()
  list(
    add = function(item) items[[length(items) + 1]] <<- item,
    count = function() length(items),
    items = function() items
  )
}
