# Pooling, in one to three dimensions.

pooling_kinds <- function() {
  kinds <- function(name, build) kinds_by_rank(paste0(name, "Pooling%dD"), 1:3, keras_kind(build))
  c(
    kinds("Max", keras_pooling("MaxPool")),
    kinds("Average", keras_pooling("AvgPool")),
    kinds("GlobalMax", keras_global_pooling("Max")),
    kinds("GlobalAverage", keras_global_pooling("Mean")),
    kinds("AdaptiveMax", keras_adaptive_pooling("Max")),
    kinds("AdaptiveAverage", keras_adaptive_pooling("Mean"))
  )
}

keras_pooling <- function(op) {
  function(x, pool_size = 2, strides = pool_size, padding = "valid",
           data_format = "channels_last") {
    with_channels_last(x, data_format, function(x) {
      windowed_op(c(op, paste0(op, "3D")), x, list(ksize = pool_size, strides = strides), padding)
    })
  }
}

keras_global_pooling <- function(op) {
  function(x, layer, data_format = "channels_last", keepdims = FALSE, mask = NULL) {
    axes <- spatial_axes(x, data_format)
    if (is.null(mask) || op == "Max" || length(axes) > 1) {
      return(reduce_axes(op, x, axes, keepdims))
    }
    is_keras3 <- layer$import$is_keras3
    mask <- add_axis(if (is_keras3) mask else mask_numbers(mask, x$dtype), if (axes == 2) 3 else 2)
    reduce_axes("Sum", if (is_keras3) choose_where(mask, x, 0) else x * mask, axes, keepdims) /
      reduce_axes("Sum", cast_value(mask, x$dtype), axes, keepdims)
  }
}

keras_adaptive_pooling <- function(op) {
  function(x, output_size, data_format = "channels_last") {
    axes <- spatial_axes(x, data_format)
    counts <- rep_len(output_size, length(axes))
    for (i in seq_along(axes)) x <- pool_adaptively(op, x, axes[[i]], counts[[i]])
    x
  }
}

# Cuts an axis into `count` equal parts, and reduces the elements that each part touches.
pool_adaptively <- function(op, x, axis, count) {
  sizes <- replace(sizes_of(x), axis, count)
  size <- as_value(size_of(x, axis), "int32")
  parts <- add_last_axis(graph_op("Range", 0L, as.integer(count), 1L))
  starts <- (parts * size) %/% count
  lasts <- ((parts + 1L) * size - 1L) %/% count
  # Each window gets the greatest length that any can have, by repeating its last element.
  indices <- starts + graph_op("Range", 0L, (size + count - 2L) %/% count + 1L, 1L)
  windows <- graph_op("GatherV2", x, graph_op("Minimum", indices, lasts), axis - 1)
  y <- if (op == "Max") {
    reduce_axes("Max", windows, axis + 1)
  } else {
    is_inside <- indices <= lasts
    for (i in seq_len(rank_of(x) - axis)) is_inside <- add_last_axis(is_inside)
    lengths <- reduce_axes("Sum", cast_value(is_inside, x$dtype), 2)
    reduce_axes("Sum", choose_where(is_inside, windows, 0), axis + 1) / lengths
  }
  with_known_sizes(y, sizes)
}
