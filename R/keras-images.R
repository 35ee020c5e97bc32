# Layers that prepare images in the same way in every mode. Except in a layer's own function, `x` is
# a batch of images with their channels last.

image_kinds <- function() {
  kind <- function(build, ...) {
    keras_kind(build, ignores = c("bounding_box_format", ...), rank = 4, rounds = "inputs")
  }
  newer <- list(
    AutoContrast = kind(keras_auto_contrast, "data_format"),
    ContrastLimitedAdaptiveHistogramEqualization = kind(keras_adaptive_equalization),
    MaxNumBoundingBoxes = kind(keras_max_boxes, "max_number", "fill_value", "data_format"),
    Pipeline = keras_kind(
      keras_sequential,
      masks = "own", ignores = "layers", casts_inputs = FALSE,
      children = function(layer) listed_layers(layer$config[["layers"]], layer, "layers")
    )
  )
  c(new_in_keras3(newer), list(
    CenterCrop = kind(keras_center_crop),
    Rescaling = keras_kind(keras_rescaling, masks = "own"),
    Resizing = kind(keras_resizing)
  ))
}

# Applies `f` to a layer's input. Keras takes one of rank 3 for a single image.
with_image_batch <- function(x, layer, data_format, f) {
  check_plain_images(x, layer)
  if (!rank_of(x) %in% 3:4) {
    abort_thaw("shape", "It takes images, not shape {format_shape(x$shape)}.")
  }
  on_images(x, data_format, f)
}

# Applies `f`, which takes a batch with its channels last, to a batch or to one image.
on_images <- function(x, data_format, f, rank = 4) {
  x <- as_tensor(x)
  if (rank_of(x) >= rank) {
    return(in_layout(x, data_format, f))
  }
  squeeze_axes(in_layout(add_axis(x, 1), data_format, f), 1)
}

check_plain_images <- function(x, layer) {
  if (!is_value(x)) refuse_setting(layer, "a dictionary of", names(x), "input")
}

keras_max_boxes <- function(x, layer) {
  check_plain_images(x, layer)
  x
}

keras_rescaling <- function(x, layer, scale, offset = 0, mask = NULL) {
  scale <- nested_array(layer$config[["scale"]])
  if (layer$import$is_keras3 && scales_first_channels(scale, x)) {
    dim(scale) <- c(length(scale), 1, 1)
  }
  y <- x * scale + nested_array(layer$config[["offset"]] %||% 0)
  with_mask(y, if (layer$import$is_keras3) mask)
}

# Keras 3 goes by a global setting that the file lacks, so only the sizes tell.
scales_first_channels <- function(scale, x) {
  fits <- rev(x$shape)[1:3] %in% length(scale)
  length(dim(scale)) == 1 && length(scale) > 1 && fits[[3]] && !fits[[1]]
}

# Sizes --------------------------------------------------------------------------------------------

# A branch on the sizes of a value, which only the run may tell.
if_sizes <- function(condition, then, otherwise) {
  if (is_value(condition)) {
    return(graph_if(condition, then, otherwise))
  }
  if (condition) then() else otherwise()
}

crop_images <- function(x, starts, sizes) {
  cropped <- slice_block(x, c(0, starts, 0), c(-1, sizes, -1))
  with_known_sizes(cropped, c(-1, -1, -1, sizes_of(x, 4)))
}

# Where a crop of `sizes` starts, if it is in the middle.
centred_starts <- function(x, sizes) {
  Map(function(all, kept) (all - kept) %/% 2, sizes_of(x, 2:3), sizes)
}

crop_centre <- function(x, sizes) crop_images(x, centred_starts(x, sizes), sizes)

# The height that goes with the images' width in the proportions of `target`, and the reverse.
proportional_sizes <- function(x, target) {
  Map(function(other, a, b) (other * a) %/% b, sizes_of(x, 3:2), target, rev(target))
}

# The largest that fit in the images.
inscribed_sizes <- function(x, target) {
  lapply(Map(lesser, proportional_sizes(x, target), sizes_of(x, 2:3)), greater, 1)
}

crop_and_resize_to <- function(x, target, layer) {
  resize_images(crop_centre(x, inscribed_sizes(x, target)), as.list(target), "bilinear", layer)
}

holds_crop <- function(x, sizes) size_of(x, 2) >= sizes[[1]] & size_of(x, 3) >= sizes[[2]]

keras_center_crop <- function(x, layer, height, width, data_format = "channels_last") {
  sizes <- c(height, width)
  with_image_batch(x, layer, data_format, function(x) {
    resized <- function() crop_and_resize_to(x, sizes, layer)
    if_sizes(holds_crop(x, sizes), function() crop_centre(x, sizes), resized)
  })
}

keras_resizing <- function(x, layer, height, width, interpolation = "bilinear", antialias = FALSE,
                           crop_to_aspect_ratio = FALSE, pad_to_aspect_ratio = FALSE,
                           fill_mode = "constant", fill_value = 0, data_format = "channels_last") {
  if (fill_mode != "constant") refuse_setting(layer, "fill_mode", fill_mode)
  target <- c(height, width)
  with_image_batch(x, layer, data_format, function(x) {
    if (crop_to_aspect_ratio) {
      x <- crop_centre(x, inscribed_sizes(x, target))
    } else if (pad_to_aspect_ratio) {
      margin <- function(wanted, size) greater(wanted - size, 0) %/% 2
      margins <- Map(margin, proportional_sizes(x, target), sizes_of(x, 2:3))
      margins <- as_value(sizes_vector(c(0, margins, 0)))
      x <- graph_op("PadV2", x, graph_op("Pack", list(margins, margins), axis = 1), fill_value)
    }
    resize_images(x, as.list(target), lower_ascii(interpolation), layer, antialias)
  })
}

# Levels -------------------------------------------------------------------------------------------

byte_range <- c(0, 255)

change_range <- function(x, from, to) {
  if (all(from == to)) x else (x - from[[1]]) / diff(from) * diff(to) + to[[1]]
}

clip_to_range <- function(x, range) clip_to(x, range[[1]], range[[2]])

# Keras takes the second and third axes for the image's, whatever its `data_format`.
keras_auto_contrast <- function(x, layer, value_range = byte_range) {
  with_image_batch(x, layer, "channels_last", function(x) stretch_levels(x, sort(value_range), 2:3))
}

stretch_levels <- function(x, value_range, axes) {
  levels <- change_range(x, value_range, byte_range)
  low <- reduce_axes("Min", levels, axes, keep = TRUE)
  spread <- reduce_axes("Max", levels, axes, keep = TRUE) - low
  scale <- 255 / spread
  stretched <- clip_to_range(levels * scale - low * scale, byte_range)
  choose_where(spread > 0, change_range(stretched, byte_range, value_range), x)
}

# Each pixel blends what the four nearest tiles make of its level.
keras_adaptive_equalization <- function(x, layer, value_range = byte_range, clip_limit = 4,
                                        tile_grid_size = c(8, 8), data_format = "channels_last") {
  with_image_batch(x, layer, data_format, function(x) {
    levels <- clip_to_range(change_range(x, value_range, byte_range), byte_range)
    levels <- cast_value(levels, "int32")
    grid <- tile_grid_size
    tile <- Map(function(size, count) (size + count - 1) %/% count, sizes_of(x, 2:3), grid)
    tables <- tile_tables(levels, grid, tile, clip_limit)
    channels <- size_of(x, 4)
    cells <- levels + count_up_to(channels) * 256
    rows <- nearest_tiles(x, 2, tile[[1]], grid[[1]])
    columns <- nearest_tiles(x, 3, tile[[2]], grid[[2]])
    y <- blend_corners(list(rows, columns), function(corner) {
      at <- cells + (corner[[1]] * grid[[2]] + corner[[2]]) * (channels * 256)
      graph_op("GatherV2", tables, at, 1, batch_dims = 1)
    })
    change_range(cast_value(y, x$dtype), byte_range, value_range)
  })
}

# A row for each image, with the new value of each of the 256 levels, by tile and channel.
tile_tables <- function(levels, grid, tile, clip_limit) {
  spare <- Map(function(count, size, all) count * size - all, grid, tile, sizes_of(levels, 2:3))
  paddings <- graph_op("Pack", list(array(integer(4)), sizes_vector(c(0, spare, 0))), axis = 1)
  padded <- graph_op("MirrorPad", levels, paddings, mode = "SYMMETRIC")
  channels <- size_of(levels, 4)
  tiled <- reshape_to(padded, list(-1, grid[[1]], tile[[1]], grid[[2]], tile[[2]], channels))
  area <- tile[[1]] * tile[[2]]
  pixels <- reshape_to(graph_op("Transpose", tiled, c(0, 1, 3, 5, 2, 4)), list(-1, area))
  counts <- count_indices(pixels, 256, "float32")
  area <- as_float(area)
  if (clip_limit > 0) {
    clipped <- graph_op("Minimum", counts, clip_limit * area / 256)
    counts <- clipped + reduce_axes("Sum", counts - clipped, 2, keep = TRUE) / 256
  }
  totals <- graph_op("Cumsum", counts, 1)
  least <- reduce_axes("Min", totals, 2, keep = TRUE)
  tables <- (totals - least) * 255 / choose_where(least == area, 1, area - least)
  reshape_to(clip_to_range(tables, byte_range), list(-1, prod(grid) * 256 * channels))
}

nearest_tiles <- function(x, axis, size, count) {
  neighbours <- grid_neighbours(pixel_positions(x, axis, "float32") / as_float(size) - 0.5)
  lapply(neighbours, function(one) replace(one, "index", list(clip_to(one$index, 0, count - 1))))
}

# 0, 1, ... along an axis of the images, shaped to broadcast with them.
pixel_positions <- function(x, axis, dtype = x$dtype) {
  positions <- cast_value(count_up_to(size_of(x, axis)), dtype)
  reshape_to(positions, replace(rep(1, 4), axis, -1))
}

# The `index` and the `weight` of the whole number on each side of `positions`.
grid_neighbours <- function(positions) {
  below <- floor(positions)
  index <- cast_value(below, "int32")
  share <- positions - below
  list(list(index = index, weight = 1 - share), list(index = index + 1, weight = share))
}

# The weighted sum of `read(indices)` over all ways to take one of each axis's `neighbours`.
blend_corners <- function(neighbours, read, indices = list()) {
  if (length(neighbours) == 0) {
    return(read(indices))
  }
  Reduce(`+`, lapply(neighbours[[1]], function(one) {
    part <- blend_corners(neighbours[-1], read, c(indices, one$index))
    part * add_axes(one$weight, setdiff(seq_len(rank_of(part)), seq_len(rank_of(one$weight))))
  }))
}
