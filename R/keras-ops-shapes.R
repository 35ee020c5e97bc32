# Keras 3's operations that make, reshape, join and split arrays.

shape_ops <- function() {
  filled_like <- function(value) function(x, dtype = NULL) full_like(x, value, dtype)
  flip <- function(x, axis = NULL) graph_op("ReverseV2", x, axes_vector(reduced_axes(x, axis)))
  list(
    BroadcastTo = broadcast_to,
    EmptyLike = filled_like(FALSE),
    ExpandDims = function(x, axis) add_axes(x, python_axes(axis, rank_of(x) + length(axis))),
    Flip = flip,
    Fliplr = function(x) flip(x, 1),
    Flipud = function(x) flip(x, 0),
    Full = function(fill_value, shape, dtype = NULL) {
      broadcast_to(as_tensor(fill_value, dtype %||% "float32"), shape)
    },
    FullLike = full_like,
    Geomspace = function(start, stop, num = 50, endpoint = TRUE, dtype = NULL, axis = 0) {
      ends <- lapply(list(start, stop), as_tensor, dtype %||% "float32")
      powers <- lapply(ends, function(x) log10(abs(x)))
      sign(ends[[1]]) * log_space(powers[[1]], powers[[2]], num, endpoint, 10, dtype, axis)
    },
    Linspace = linear_space,
    Logspace = log_space,
    Meshgrid = function(..., indexing = "xy") mesh_grid(list(...), indexing),
    Moveaxis = function(x, source, destination) {
      places <- axis_of(x, destination)
      axes <- replace(integer(rank_of(x)), places, axis_of(x, source))
      permute_axes(x, replace(axes, axes == 0, setdiff(seq_along(axes), axes)))
    },
    Ndim = function(x) as_tensor(rank_of(x)),
    OnesLike = filled_like(TRUE),
    Pad = function(x, constant_values = NULL, pad_width, mode = "constant") {
      if (length(pad_width) <= 2) pad_width <- matrix(pad_width, rank_of(x), 2, byrow = TRUE)
      pad_with(x, pad_width, mode, constant_values %||% 0)
    },
    Ravel = ravel,
    Rearrange = rearrange,
    Repeat = repeat_elements,
    Reshape = function(x, newshape) reshape_as(x, newshape),
    Roll = roll_elements,
    Rot90 = rotate_quarters,
    Size = function(x) graph_op("Size", x),
    Squeeze = squeeze_some,
    Swapaxes = function(x, axis1, axis2) swap_axes(x, axis_of(x, c(axis1, axis2))),
    Tile = function(x, repeats) {
      x <- add_axes(x, seq_len(max(0, length(repeats) - rank_of(x))))
      graph_op("Tile", x, as_sizes(c(rep(1, rank_of(x) - length(repeats)), repeats)))
    },
    Transpose = function(x, axes = NULL) transpose_axes(x, axes),
    ZerosLike = filled_like(FALSE)
  )
}

joining_ops <- function() {
  join <- function(xs, axis = 0) {
    xs <- promote(list_items(xs))
    concat_along(xs, axis_of(xs[[1]], axis))
  }
  across <- function(x) min(1, rank_of(as_tensor(x)) - 1)
  list(
    Append = function(x1, x2, axis = NULL) {
      xs <- promote(list(x1, x2))
      if (is.null(axis)) join(lapply(xs, ravel)) else join(xs, axis)
    },
    ArraySplit = function(x, indices_or_sections, axis = 0) {
      count <- unrolled_count(indices_or_sections)
      size <- size_of(x, axis_of(x, axis))
      split_by_sizes(x, lapply(seq_len(count), function(i) (size + count - i) %/% count), axis)
    },
    Concatenate = join,
    Dsplit = function(x, indices_or_sections) split_at(x, indices_or_sections, 2),
    Dstack = function(xs) {
      added <- list(1:3, c(1, 3), 3, NULL)
      join(axis = 2, lapply(promote(list_items(xs)), function(x) {
        add_axes(x, added[[min(rank_of(x), 3) + 1]])
      }))
    },
    Hsplit = function(x, indices_or_sections) split_at(x, indices_or_sections, across(x)),
    Hstack = function(xs) join(xs, across(xs[[1]])),
    Split = split_at,
    Stack = function(x, axis = 0) {
      graph_op("Pack", promote(list_items(x), is_weak = TRUE), axis = axis)
    },
    Unstack = unstack_along,
    Vsplit = function(x, indices_or_sections) split_at(x, indices_or_sections),
    Vstack = function(xs) join(xs)
  )
}

# `shape` is one tensor, or numbers and scalars.
with_stated_sizes <- function(x, shape) {
  if (is_value(shape)) x else with_known_sizes(x, as.list(shape))
}

reshape_as <- function(x, shape) {
  with_stated_sizes(graph_op("Reshape", as_tensor(x), as_sizes(shape)), as_shape(shape))
}

# One scalar stands for a list of it.
as_shape <- function(shape) {
  if (is_value(shape) && identical(shape$shape, integer())) list(shape) else shape
}

broadcast_to <- function(x, shape) {
  with_stated_sizes(graph_op("BroadcastTo", as_tensor(x), as_sizes(shape)), as_shape(shape))
}

full_like <- function(x, fill_value, dtype = NULL) {
  x <- as_tensor(x)
  broadcast_to(as_tensor(fill_value, dtype %||% x$dtype), sizes_of(x))
}

transpose_axes <- function(x, axes = NULL) {
  permute_axes(x, if (length(axes) == 0) rev(seq_len(rank_of(x))) else axis_of(x, axes))
}

swap_axes <- function(x, axes) permute_axes(x, replace(seq_len(rank_of(x)), axes, rev(axes)))

squeeze_some <- function(x, axis = NULL) {
  if (length(axis) == 0) graph_op("Squeeze", x) else squeeze_axes(x, axis_of(x, axis))
}

pad_with <- function(x, paddings, mode = "constant", value = 0) {
  paddings <- as_ids(paddings)
  modes <- stats::setNames(nm = c("CONSTANT", "REFLECT", "SYMMETRIC"))
  mode <- chosen(modes, upper_ascii(mode), "mode")
  if (mode != "CONSTANT") {
    graph_op("MirrorPad", x, paddings, mode = mode)
  } else if (is_number(value) && value == 0) {
    graph_op("Pad", x, paddings)
  } else {
    graph_op("PadV2", x, paddings, as_tensor(value, x$dtype))
  }
}

repeat_elements <- function(x, repeats, axis = NULL) {
  along_or_flat(as_tensor(x), axis, function(x, axis) {
    if (!holds_values(repeats) && length(repeats) == 1) {
      return(repeat_along(x, axis, c(repeats)))
    }
    ends <- cumsum(broadcast_to(as_sizes(repeats), sizes_of(x, axis)))
    sources <- search_sorted(ends, count_up_to(greater(max(ends), 0)), "right")
    total <- if (holds_values(repeats)) -1 else sum(repeats)
    with_known_sizes(graph_op("GatherV2", x, sources, axis - 1), replace(sizes_of(x), axis, total))
  })
}

roll_elements <- function(x, shift, axis = NULL) {
  if (is.null(axis)) {
    return(reshape_to(graph_op("Roll", ravel(x), as_ids(shift), 0), sizes_of(x)))
  }
  graph_op("Roll", x, as_ids(shift), axis)
}

rotate_quarters <- function(x, k = 1, axes = c(0, 1)) {
  axes <- axis_of(x, axes)
  order <- c(setdiff(seq_len(rank_of(x)), axes), axes)
  last <- rank_of(x) - 1:0
  turn <- function(x) swap_axes(graph_op("ReverseV2", x, axes_vector(last[[2]])), last)
  x <- permute_axes(x, order)
  # Keras reshapes after each quarter of a half turn, which shuffles a plane that is not square.
  turn_in_place <- function(x) reshape_to(turn(x), sizes_of(x))
  y <- switch(k %% 4 + 1, x, turn(x), turn_in_place(turn_in_place(x)), turn(turn(turn(x))))
  permute_axes(y, order(order))
}

# The lengths of the axes that `pattern` names come by name.
rearrange <- function(...) {
  arguments <- list(...)
  x <- arguments[[1]]
  sides <- strsplit(arguments[[2]], "->", fixed = TRUE)[[1]]
  groups <- lapply(regmatches(sides, gregexpr("\\w+|\\([^)]*\\)", sides)), function(side) {
    regmatches(side, gregexpr("\\w+", side))
  })
  sizes <- list()
  for (axis in seq_along(groups[[1]])) {
    names <- groups[[1]][[axis]]
    given <- if (length(names) > 1) arguments[intersect(names, names(arguments))]
    sizes[names(given)] <- given
    sizes[[c(setdiff(names, names(given)), "")[[1]]]] <- size_of(x, axis) %/% product_of(given)
  }
  from <- unlist(groups[[1]])
  y <- permute_axes(reshape_to(x, unname(sizes[from])), match(unlist(groups[[2]]), from))
  reshape_to(y, lapply(groups[[2]], function(names) product_of(sizes[names])))
}

# `limits` are the start, the end and the step.
range_of <- function(limits, dtype = NULL) {
  dtype <- dtype %||% limits[[1]]$dtype
  counted <- if (dtype %in% c("int32", "int64", "float64")) dtype else "float32"
  cast_value(graph_op("Range", lapply(limits, cast_value, counted)), dtype)
}

# `count` values from `start` to `stop`, along a new axis.
evenly_spaced <- function(start, stop, count, axis = 0) {
  span <- stop - start
  axis <- python_axes(axis, rank_of(span) + 1)
  to_axis <- function(x) add_axis(broadcast_to(x, sizes_of(span)), axis)
  places <- add_axes(cast_value(count_up_to(count), span$dtype), seq_len(rank_of(span) + 1)[-axis])
  last <- greater(as_tensor(count, span$dtype) - 1, 1)
  choose_where(places == last, to_axis(stop), to_axis(start) + to_axis(span / last) * places)
}

linear_space <- function(start, stop, num = 50, endpoint = TRUE, retstep = FALSE, dtype = NULL,
                         axis = 0) {
  ends <- promote(list(start, stop), "float", is_weak = TRUE)
  dtype <- dtype %||% ends[[1]]$dtype
  ends <- lapply(ends, cast_value, dtype)
  if (!is_float_dtype(dtype)) ends <- lapply(ends, cast_value, "float64")
  step <- (ends[[2]] - ends[[1]]) / if (num > endpoint) num - endpoint else NaN
  y <- evenly_spaced(ends[[1]], if (endpoint) ends[[2]] else ends[[2]] - step, num, axis)
  if (!is_float_dtype(dtype)) y <- cast_value(floor(y), dtype)
  if (retstep) list(y, step) else y
}

log_space <- function(start, stop, num = 50, endpoint = TRUE, base = 10, dtype = NULL, axis = 0) {
  graph_op("Pow", base, linear_space(start, stop, num, endpoint, FALSE, dtype, axis))
}

mesh_grid <- function(vectors, indexing) {
  vectors <- lapply(vectors, function(x) ravel(as_tensor(x)))
  axes <- seq_along(vectors)
  if (chosen(c(xy = TRUE, ij = FALSE), indexing) && length(axes) > 1) axes[1:2] <- 2:1
  sizes <- lapply(vectors, size_of, 1)[axes]
  Map(function(x, axis) broadcast_to(add_axes(x, setdiff(axes, axis)), sizes), vectors, axes)
}

split_by_sizes <- function(x, sizes, axis, count = length(sizes)) {
  graph_op("SplitV", x, as_sizes(sizes), axis, num_split = count)
}

split_at <- function(x, indices_or_sections, axis = 0) {
  if (is.null(dim(indices_or_sections))) {
    return(split_evenly(x, unrolled_count(indices_or_sections), axis_of(x, axis)))
  }
  split_by_sizes(x, c(diff(c(0, indices_or_sections)), -1), axis)
}

unstack_along <- function(x, num = NULL, axis = 0) {
  num <- num %||% known_size(x, axis_of(x, axis))
  graph_op("Unpack", x, num = unrolled_count(num), axis = axis)
}
