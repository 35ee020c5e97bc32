# The methods of Keras 2's ragged tensors (keras-ragged.R), which are the layers ClassMethod,
# InstanceMethod and InstanceProperty, and the functions that make such tensors.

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
    to_tensor = function(x, default_value = NULL, name = NULL, shape = NULL) {
      ragged_to_tensor(x, default_value, shape)
    },
    value_rowids = function(x) cast_value(value_rows(x), x$row_splits$dtype),
    values = function(x) graph_op("Identity", x)
  )
  class_method <- function(make) {
    function(x, kwargs = list()) {
      kwargs$validate <- NULL
      do.call(new_ragged, call_ragged_method(make, list_items(x), kwargs))
    }
  }
  instance_method <- function(method) {
    function(x, args = list(), kwargs = list()) {
      if (!is_ragged(x)) refuse_argument("input", "a sparse tensor")
      call_ragged_method(method, c(list(x), list_items(args)), kwargs)
    }
  }
  c(
    stats::setNames(lapply(makers, class_method), paste0("RaggedTensor.", names(makers))),
    stats::setNames(lapply(methods, instance_method), paste0("input.", names(methods))),
    list(
      `__operators__.ragged_getitem` = slice_ragged,
      strings.bytes_split = function(x) ragged_tokens(x, "StringSplit", "", skip_empty = FALSE),
      strings.ngrams = function(x, ngram_width, separator = " ") {
        if (!is_ragged(x)) refuse_argument("data", "a dense tensor")
        tokens <- list(values = x, splits = x$row_splits)
        do.call(new_ragged, unname(ragged_ngrams(tokens, c(ngram_width), separator)))
      },
      strings.split = function(x, sep = "", maxsplit = -1) {
        ragged_tokens(x, "StringSplitV2", sep, maxsplit = maxsplit)
      },
      strings.unicode_split = function(x, input_encoding, layer) {
        if (input_encoding != "UTF-8") refuse_argument("input_encoding", input_encoding)
        if (rank_of(x) != 1) refuse_argument("input", paste("rank", rank_of(x)))
        do.call(new_ragged, unname(split_text(x, "character", layer)))
      }
    )
  )
}

call_ragged_method <- function(method, args, kwargs) {
  kwargs <- Filter(Negate(is.null), kwargs[names(kwargs) != "name"])
  unknown <- setdiff(names(kwargs), names(formals(method)))
  if (length(unknown) > 0) refuse_argument(unknown[[1]])
  if (length(args) > length(formals(method))) refuse_argument("args", args[[length(args)]])
  do.call(method, c(args, kwargs))
}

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

# `op` splits a vector of strings into a sparse tensor.
ragged_tokens <- function(x, op, ...) {
  if (rank_of(x) != 1) refuse_argument("input", paste("rank", rank_of(x)))
  tokens <- graph_op(op, x, ...)
  rows <- get_item(tokens[[1]], list(list(), 0))
  new_ragged(tokens[[2]], splits_from(bin_counts(rows, 1L, size_of(x, 1))))
}

# `x[:, start:stop]`, counted from the front.
slice_ragged <- function(x, key) {
  is_slice <- function(item) is.list(item) && !holds_values(item) && all(unlist(item) >= 0)
  if (length(key) != 2 || !all(vapply(key, is_slice, NA)) || length(unlist(key[[1]])) > 0) {
    refuse_argument("key", "other than [:, start:stop]")
  }
  padded <- masked_rows(x)
  ragged_steps(get_item(padded, key), get_item(padded$mask, key))
}
