#' Ways to split a variable
#'
#' A partitioner is a `function(dtype, shape)` that gives the number of parts along each axis, for
#' [get_partitioned_variable()]. Only one axis may be split. These never make more parts than the
#' axis has rows, nor fewer than one.
#'
#' * `partition_fixed()` makes a given number of parts.
#' * `partition_max_bytes()` makes as few as keep each within `bytes`, unless one row is larger.
#' * `partition_min_bytes()` makes as many as leave each at least `bytes`.
#'
#' A string counts as 16 bytes.
#' @param parts,max_parts Whole numbers. `max_parts` may be `NULL`, and outranks `bytes`.
#' @param bytes A number of at least 1.
#' @param axis The axis to split, counted from 1.
#' @returns A partitioner.
#' @examples
#' partition_fixed(3)("float32", c(10, 4))
#' partition_max_bytes(64)("float32", c(10, 4))
#' partition_min_bytes(64, axis = 2)("float32", c(10, 4))
#' @export
partition_fixed <- function(parts, axis = 1) {
  check_count(parts)
  axis_partitioner(axis, NULL, function(rows, row_bytes) parts)
}

#' @rdname partition_fixed
#' @export
partition_max_bytes <- function(bytes, axis = 1, max_parts = NULL) {
  check_number(bytes, min = 1)
  axis_partitioner(axis, max_parts, function(rows, row_bytes) {
    ceiling(rows / max(1, floor(bytes / row_bytes)))
  })
}

#' @rdname partition_fixed
#' @export
partition_min_bytes <- function(bytes, axis = 1, max_parts = NULL) {
  check_number(bytes, min = 1)
  axis_partitioner(axis, max_parts, function(rows, row_bytes) {
    floor(rows / ceiling(bytes / row_bytes))
  })
}

axis_partitioner <- function(axis, max_parts, count_parts) {
  check_count(axis)
  check_count(max_parts, allow_null = TRUE)
  force(count_parts)
  function(dtype, shape) {
    if (axis > length(shape)) {
      abort_thaw("argument", "Shape {format_shape(shape)} has no axis {axis} to split.")
    }
    wanted <- count_parts(shape[[axis]], prod(shape[-axis]) * element_bytes(dtype))
    replace(rep(1L, length(shape)), axis, as.integer(max(1, min(wanted, shape[[axis]], max_parts))))
  }
}

# The `shapes` and `offsets` of the parts that the request's partitioner asks for.
plan_parts <- function(request, dtype, shape) {
  counts <- call_for_variable("partitioner", request$name, request$partitioner(dtype, shape))
  check_part_counts(counts, request, shape)
  origin <- shape * 0L
  axis <- which(counts > 1)
  if (length(axis) == 0) {
    return(list(shapes = list(shape), offsets = list(origin)))
  }
  count <- as.integer(counts[[axis]])
  sizes <- shape[[axis]] %/% count + (seq_len(count) <= shape[[axis]] %% count)
  list(
    shapes = lapply(sizes, function(size) replace(shape, axis, size)),
    offsets = lapply(cumsum(sizes) - sizes, function(start) replace(origin, axis, start))
  )
}

check_part_counts <- function(counts, request, shape) {
  rule <- if (!is.numeric(counts) || length(counts) != length(shape)) {
    "It must give one number for each axis."
  } else if (anyNA(counts) || any(counts != round(counts) | counts < 1 | counts > pmax(shape, 1))) {
    "Each number must be a whole one from 1 to the size of its axis."
  } else if (sum(counts > 1) > 1) {
    "Only one axis may be split."
  }
  if (!is.null(rule)) {
    answer <- if (is.numeric(counts)) "({toString(counts)})" else "{describe_type(counts)}"
    problem <- paste0("has shape {format_shape(shape)}, and its partitioner gave ", answer, ".")
    abort_request("argument", request, problem, c(i = rule))
  }
}

check_same_parts <- function(variable, request) {
  asked <- plan_parts(request, variable$dtype, variable$shape)$offsets
  same <- length(asked) == length(variable$offsets) &&
    all(unlist(asked) == unlist(variable$offsets))
  if (!same) {
    problem <- "has {length(variable$parts)} part{?s}, but the partitioner splits it differently."
    abort_request("argument", request, problem)
  }
}

create_partitioned <- function(store, request) {
  if (is.null(request$partitioner)) {
    abort_request("argument", request, "is new, so it needs a `partitioner`.")
  }
  plan <- plan_parts(request, request$dtype, request$shape)
  names <- sprintf("%s/part_%d", request$name, seq_along(plan$shapes) - 1L)
  taken <- printable(names[has_tensor(store, names)])
  if (length(taken) > 0) {
    problem <- "can't be partitioned, as {.code {taken}} already exist{?s/}."
    abort_request("argument", request, problem)
  }
  create_part <- function(name, shape, offset) {
    part <- new_variable(name, request$dtype, shape)
    if (is.function(request$initializer)) {
      initialize_variable(part, request, list(full_shape = request$shape, offset = offset))
    }
    record_request(part, request)
    part
  }
  parts <- Map(create_part, names, plan$shapes, plan$offsets)
  new_partitioned_variable(request$name, request$shape, parts, plan$offsets)
}

# The part that has such a name as "words/part_2", or NULL.
find_part <- function(store, name) {
  if (!grepl("/part_", name, fixed = TRUE, useBytes = TRUE)) {
    return(NULL)
  }
  parts <- store_get(store, sub("/part_[0-9]+$", "", name))$parts
  position <- strtoi(sub(".*/part_", "", name), 10) + 1
  if (isTRUE(position >= 1 && position <= length(parts) && parts[[position]]$name == name)) {
    parts[[position]]
  }
}
