# The ragged tensors of Keras 2, with one ragged axis: the layers ClassMethod, InstanceMethod and
# InstanceProperty. Such a tensor is its flat values, with their `$row_splits`. Only its own methods
# know that, so nothing else may take it.

tf_ragged_functions <- function() {
  makers <- list(
    from_row_lengths = function(values, row_lengths) list(values, splits_from(row_lengths)),
    from_row_limits = function(values, row_limits) {
      list(values, pad_last_axis(as_tensor(row_limits, "int64"), 1L, 0L))
    },
    from_row_splits = function(values, row_splits) list(values, row_splits),
    from_row_starts = function(values, row_starts) {
      starts <- as_tensor(row_starts, "int64")
      list(values, pad_last_axis(starts, 0L, 1L, value = size_of(values, 1)))
    },
    from_tensor = ragged_from_tensor,
    from_value_rowids = function(values, value_rowids, nrows = NULL) {
      lengths <- bin_counts(as_tensor(value_rowids), 1L, cast_value(nrows %||% 0, "int32"))
      list(values, splits_from(lengths))
    }
  )
  methods <- list(
    bounding_shape = function(x) {
      sizes <- c(list(row_count(x), greater(max(row_lengths_of(x)), 0)), sizes_of(x)[-1])
      as_tensor(sizes, x$row_splits$dtype)
    },
    flat_values = function(x) graph_op("Identity", x),
    nrows = function(x) as_tensor(row_count(x), x$row_splits$dtype),
    row_lengths = row_lengths_of,
    row_limits = function(x) slice_axis(x$row_splits, 1, start = 1),
    row_splits = function(x) x$row_splits,
    row_starts = function(x) slice_axis(x$row_splits, 1, stop = -1),
    to_tensor = ragged_to_tensor,
    value_rowids = function(x) {
      cast_value(repeat_elements(count_up_to(row_count(x)), row_lengths_of(x)), x$row_splits$dtype)
    },
    values = function(x) graph_op("Identity", x)
  )
  class_method <- function(make) {
    function(x, layer, kwargs = list()) {
      kwargs$validate <- NULL
      new_ragged(layer, call_ragged_method(make, list_items(x), kwargs))
    }
  }
  instance_method <- function(method) {
    function(x, args = list(), kwargs = list()) {
      if (is.null(x$row_splits)) refuse_argument("input", "a sparse tensor")
      call_ragged_method(method, c(list(x), list_items(args)), kwargs)
    }
  }
  c(
    stats::setNames(lapply(makers, class_method), paste0("RaggedTensor.", names(makers))),
    stats::setNames(lapply(methods, instance_method), paste0("input.", names(methods))),
    list(strings.split = split_strings)
  )
}

call_ragged_method <- function(method, args, kwargs) {
  kwargs <- Filter(Negate(is.null), kwargs[names(kwargs) != "name"])
  unknown <- setdiff(names(kwargs), names(formals(method)))
  if (length(unknown) > 0) refuse_argument(unknown[[1]])
  if (length(args) > length(formals(method))) refuse_argument("args", args[[length(args)]])
  do.call(method, c(args, kwargs))
}

# `parts` are the values and the splits.
new_ragged <- function(layer, parts) {
  is_method <- function(user) user$class %in% c("InstanceMethod", "InstanceProperty")
  model <- layer$parent
  others <- lapply(Filter(Negate(is_method), unname(model$children)), `[[`, "calls")
  uses <- c(flatten_nest(others, is_keras_reference), model_ends(model, "output_layers"))
  if (layer$name %in% vapply(uses, `[[`, "", "layer")) {
    refuse_argument("result", "a ragged tensor, used without to_tensor()")
  }
  values <- graph_op("Identity", as_tensor(parts[[1]]))
  splits <- parts[[2]]
  values$row_splits <- if (is_value(splits)) splits else as_tensor(splits, "int64")
  values
}

splits_from <- function(lengths) pad_last_axis(cumsum(as_tensor(lengths, "int64")), 1L, 0L)

row_lengths_of <- function(x) differences(x$row_splits)

row_count <- function(x) size_of(x$row_splits, 1) - 1L

ragged_from_tensor <- function(tensor, lengths = NULL, padding = NULL) {
  width <- size_of(tensor, 2)
  places <- count_up_to(width)
  if (!is.null(padding)) {
    inner <- seq_len(rank_of(tensor))[-(1:2)]
    is_real <- reduce_axes("Any", tensor != as_tensor(padding, tensor$dtype), inner)
    lengths <- reduce_axes("Max", choose_where(is_real, places + 1L, 0L), 2)
  }
  lengths <- clip_to(as_tensor(lengths %||% width, "int32"), 0, width)
  lengths <- broadcast_to(lengths, sizes_of(tensor, 1))
  list(boolean_mask(tensor, places < add_last_axis(lengths)), splits_from(lengths))
}

ragged_to_tensor <- function(x, default_value = NULL, name = NULL, shape = NULL) {
  default_value <- default_value %||% if (x$dtype == "string") "" else 0
  sizes <- lapply(shape %||% rep(-1, rank_of(x) + 1), function(size) size %||% -1)
  y <- graph_op(
    "RaggedTensorToTensor", as_tensor(as_sizes(sizes), "int64"), x,
    as_tensor(default_value, x$dtype),
    list(x$row_splits), row_partition_types = "ROW_SPLITS"
  )
  with_known_sizes(y, if (is.null(shape)) c(-1, -1, sizes_of(x)[-1]) else sizes)
}

split_strings <- function(x, layer, sep = "", maxsplit = -1) {
  if (rank_of(x) != 1) refuse_argument("input", paste("rank", rank_of(x)))
  tokens <- graph_op("StringSplitV2", x, sep, maxsplit = maxsplit)
  rows <- get_item(tokens[[1]], list(list(), 0))
  new_ragged(layer, list(tokens[[2]], splits_from(bin_counts(rows, 1L, size_of(x, 1)))))
}
