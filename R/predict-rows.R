# Decides, for one layout of the data, whether and how predict() may split, pad or drop rows.

# The default batch size is the largest that keeps every tensor below this many bytes.
batch_bytes <- 32 * 2^20

# Up to this many rows run as one batch, whatever their size.
min_batch_size <- 16

# Sets each selection's `is_batched`. Inputs that differ in their number of rows run as they are.
mark_batched <- function(selections, shapes) {
  counts <- selection_counts(selections)
  declared <- vapply(shapes, function(shape) c(shape, NA)[[1]], 0)
  # These are single examples, not batches: a vector of fixed size, and a fixed-size input beside
  # one with a free batch size.
  is_example <- lengths(shapes) == 1 & declared > 1 |
    declared == counts & any(is.na(declared) & !is.na(counts))
  is_batched <- !is.na(counts) & !is_example %in% TRUE
  if (length(unique(counts[is_batched])) > 1) is_batched[] <- FALSE
  Map(function(selection, flag) c(selection, is_batched = flag), selections, is_batched)
}

selection_counts <- function(selections) vapply(selections, function(x) c(x$dim, NA)[[1]], 0)

is_batched_selection <- function(selections) vapply(selections, `[[`, NA, "is_batched")

# Enough of each input to plan a request: its first rows, or all of a list, whose items may differ.
sample_rows <- function(selections, data) {
  lapply(selections, function(selection) {
    is_list <- is.list(value_at(data, selection$paths[[1]]))
    rows <- if (selection$is_batched && !is_list) seq_len(min(selection$dim[[1]], min_batch_size))
    gather_rows(list(selection), data, rows)[[1]]
  })
}

fixed_batch_size <- function(model, names) {
  sizes <- unlist(lapply(feed_ports(model, names)$shape, `[`, 1))
  sizes <- unique(sizes[!is.na(sizes) & sizes > 0])
  if (length(sizes) == 1) sizes
}

# Adds to a call how its rows are batched. Its `batching` is a list of:
#
#   count, size      the number of rows, and the most in one run
#   fixed_size       the only number that the graph takes, or NULL
#   is_separable     whether rows may be split, padded and dropped
#   writes_state     whether a run changes the model
#   is_lazy          whether the rows are read as they are needed
#   has_files        whether the rows are files, so that an error should name the bad one
#   is_per_file      TRUE if the graph takes one file, and has no batch axis
#   incomplete       the selections that may have a row with NA
#   kinds            for each output, whether its rows are "independent", "constant" or "mixed"
#   verbose          whether to show progress
#   cause            why rows are not separable, or NULL
#   empty            a description of each fetch, from which results without rows are made
#
# With a `lazy_count` in the settings, the data are only the first of so many rows.
with_batching <- function(call, model, data, request, settings) {
  batched <- call$selections[is_batched_selection(call$selections)]
  call$has_rows <- rep(TRUE, length(call$outputs))
  named <- Find(Negate(is.null), lapply(c(batched, call$selections[1]), `[[`, "row_names"))
  if (!is.null(named)) call$row_names <- row_names_reader(named)
  if (length(batched) == 0) {
    counts <- selection_counts(call$selections)
    call$row_counts <- counts[!is.na(counts)]
    return(call)
  }
  file_lists <- selected_files(batched, data)
  for (files in file_lists) check_files(files)
  if (takes_files_in_turn(call, data)) {
    return(with_file_loop(call, settings))
  }
  batching <- list(
    count = settings$lazy_count %||% batched[[1]]$dim[[1]], is_lazy = !is.null(settings$lazy_count),
    size = settings$batch_size %||% min_batch_size,
    fixed_size = fixed_batch_size(model, names(batched)), verbose = settings$verbose,
    has_files = length(file_lists) > 0,
    incomplete = Filter(function(selection) may_be_incomplete(selection, data), batched)
  )
  # Rows that run as one batch and have no names need no analysis of their independence.
  if (is_one_run(batching) && is.null(call$row_names)) {
    return(with_row_range(call, batching))
  }
  call$scalars <- lapply(unname(call$selections), scalar_input, data)
  facts <- row_facts(model, call, data, request, batching$fixed_size)
  call$has_rows <- facts$has_rows
  batching$size <- settings$batch_size %||% max(batch_bytes %/% facts$row_bytes, 1)
  if (is_one_run(batching)) {
    return(with_row_range(call, batching))
  }
  with_batch_loop(call, model, batching, facts)
}

is_one_run <- function(batching) {
  count <- batching$count
  fits <- if (is.null(batching$fixed_size)) count <= batching$size else count == batching$fixed_size
  fits && count > 0 && length(batching$incomplete) == 0 && !batching$has_files && !batching$is_lazy
}

# Lets a call serve any number of rows that make one batch, if its selections do.
with_row_range <- function(call, batching) {
  is_free <- function(x) is.null(x$dim) || x$is_batched && isTRUE(x$takes_any_rows)
  if (all(vapply(call$selections, is_free, NA))) call$row_range <- c(1, batching$size)
  call
}

with_batch_loop <- function(call, model, batching, facts) {
  batching$size <- batching$fixed_size %||% batching$size
  batching[c("kinds", "empty", "writes_state")] <- facts[c("kinds", "empty", "writes_state")]
  batching$is_separable <- !facts$writes_state && !any(facts$kinds == "mixed")
  if (!batching$is_separable) batching$cause <- mixing_cause(facts, call$outputs)
  call[c("detour", "batching")] <- list("run_batches", batching)
  if (!batching$is_separable && !is.null(batching$fixed_size)) check_batch_fits(model, call, facts)
  call
}

row_names_reader <- function(path) {
  if (length(path) == 0) row_names else function(data) row_names(value_at(data, path))
}

# The engine's analysis of whether each output's rows are independent, for any batch size.
row_facts <- function(model, call, data, request, fixed_size) {
  values <- gather_rows(call$selections, data, largest_row(call$selections, data))
  if (!is.null(request$encode)) values <- request$encode(values)
  # The values after the inputs are masks, which are batched.
  is_batched <- is_batched_selection(call$selections)
  is_batched <- unname(c(is_batched, rep(TRUE, length(values) - length(is_batched))))
  check_row_shapes(request$ports, values, is_batched, selection_counts(call$selections))
  ports <- ports_like(request$ports, values)
  ports$value <- lapply(call$scalars[seq_along(values)], function(x) if (isTRUE(x %in% 0:1)) x)
  ports$shape[is_batched] <- lapply(ports$shape[is_batched], replace, 1, fixed_size %||% NA)
  found <- memoized(model, list("rows", ports, call$fetches, is_batched, call$mode), {
    .Call(c_model_rows, call$native, ports, ports$value, call$fetches, is_batched, call$mode)
  })

  first_sizes <- vapply(found$shape, function(x) if (is.null(x)) NA else c(x, -1)[[1]], 0)
  has_rows <- found$rows != "constant" & first_sizes %in% c(NA, fixed_size)
  kinds <- found$rows
  # A fixed batch size is constant-folded, so a constant output with that many rows may depend on
  # it.
  if (isTRUE(fixed_size > 1)) kinds[kinds == "constant" & first_sizes %in% fixed_size] <- "mixed"
  # In a batch of one row, that row has no others to depend on.
  if (isTRUE(fixed_size == 1) && !found$writes_state) {
    kinds[kinds == "mixed" & first_sizes %in% 1] <- "independent"
  }
  # A sequence is only as independent as its mask.
  outputs <- seq_along(call$outputs)
  masks <- request$mask_fetches %||% outputs
  deciding <- ifelse(kinds[masks] %in% "mixed", masks, outputs)
  list(
    kinds = kinds[deciding], nodes = found$node[deciding], ops = found$op[deciding],
    has_rows = has_rows[outputs], writes_state = found$writes_state,
    row_bytes = max(found$row_bytes, 8 * lengths(values[is_batched]), 1),
    empty = found[c("dtype", "shape")]
  )
}

# The value of an input that is one number, or NULL. Rows may be independent for only some values of
# a switch such as `is_training`, or of a `keep_prob`.
scalar_input <- function(selection, data) {
  x <- if (is.null(selection$dim)) value_at(data, selection$paths[[1]])
  if (is_numeric_column(x) && !anyNA(x)) as.vector(x)
}

# The ports with the shapes of these values, and their dtypes where a port has none.
ports_like <- function(ports, values) {
  is_open <- is.na(ports$dtype)
  list(
    name = ports$name, tensor = ports$tensor,
    dtype = replace(ports$dtype, is_open, vapply(values[is_open], array_dtype, "")),
    shape = unname(lapply(values, array_shape))
  )
}

# The row that sizes a batch: the one with the longest sequence, or else the first.
largest_row <- function(selections, data) {
  batched <- selections[is_batched_selection(selections)]
  first <- Find(is.list, lapply(batched, function(selection) value_at(data, selection$paths[[1]])))
  count <- batched[[1]]$dim[[1]]
  if (length(first) == count) unname(which.max(lengths(first))) else seq_len(min(count, 1))
}

# The engine checks shapes too, but it never sees dropped rows, and would report a batch's size
# instead of the data's.
check_row_shapes <- function(ports, values, is_batched, counts) {
  for (i in which(lengths(ports$shape) > 0 & is_batched)) {
    expected <- ports$shape[[i]]
    actual <- replace(dim(values[[i]]), 1, counts[i])
    if (!shapes_compatible(actual[-1], expected[-1])) {
      abort_thaw("shape", c(
        "Can't use input {.code {printable(ports$name[[i]])}}.",
        x = "It must have shape {format_shape(expected)}, not {format_shape(actual)}."
      ), input = ports$name[[i]], expected = format_shape(expected), actual = format_shape(actual))
    }
  }
}

mixing_cause <- function(facts, outputs) {
  if (facts$writes_state) {
    return("The model changes its state as it runs.")
  }
  i <- match("mixed", facts$kinds)
  node <- if (!is.na(facts$ops[[i]])) {
    paste0(", through node `", printable(facts$nodes[[i]]), "` (", printable(facts$ops[[i]]), ")")
  }
  paste0("Each row of output `", printable(outputs[[i]]), "` may depend on the others", node, ".")
}

# A model with state takes whole batches in turn, as it does in Keras.
check_batch_fits <- function(model, call, facts) {
  batching <- call$batching
  is_stateful <- facts$writes_state && all(facts$has_rows | facts$kinds == "constant")
  count <- batching$count
  size <- batching$size
  if (count %in% c(0, size) || is_stateful && count %% size == 0) {
    return()
  }
  check_ops_known(model, call$ports$tensor, call$fetches)
  abort_thaw("shape", c(
    "The model takes a batch of {size} row{?s}, but {.arg newdata} has {format_count(count)}.",
    x = "{batching$cause}",
    i = if (is_stateful) "Give a whole number of batches." else "So thaw can't pad or split them."
  ), arg = "newdata")
}
