# Layers that change images at random in training.
#
# Each has a `draw` function, whose formals are the entries that it honours. It gets a batch `x` of
# images with their channels last, draws what is random, and gives the function that changes such a
# batch. The draws are per image, or for the whole batch, as they are in Keras.

augmentation_kinds <- function() {
  older <- list(
    RandomBrightness = draw_brightness, RandomContrast = draw_contrast, RandomFlip = draw_flip,
    RandomHeight = draw_stretch(2), RandomRotation = draw_rotation,
    RandomTranslation = draw_translation, RandomWidth = draw_stretch(3), RandomZoom = draw_zoom
  )
  newer <- list(
    AugMix = draw_aug_mix, CutMix = draw_cut_mix, Equalization = draw_equalization,
    MixUp = draw_mix_up, RandAugment = draw_rand_augment,
    RandomColorDegeneration = draw_degeneration, RandomColorJitter = draw_color_jitter,
    RandomElasticTransform = draw_elastic, RandomErasing = draw_erasing,
    RandomGaussianBlur = draw_blur, RandomGrayscale = draw_grayscale, RandomHue = draw_hue,
    RandomInvert = draw_inversion, RandomPerspective = draw_perspective,
    RandomPosterization = draw_posterization, RandomSaturation = draw_saturation,
    RandomSharpness = draw_sharpness, RandomShear = draw_shear, Solarization = draw_solarization
  )
  kind <- function(build, ...) {
    keras_kind(build, ..., ignores = "bounding_box_format", rounds = "inputs")
  }
  drawing <- function(draw) c(kind(keras_augmentation, masks = "keeps"), draw = draw)
  c(
    lapply(older, drawing), new_in_keras3(lapply(newer, drawing)),
    list(RandomCrop = kind(keras_random_crop, rank = 4))
  )
}

keras_augmentation <- function(x, layer, data_format = "channels_last", training = NA) {
  check_plain_images(x, layer)
  draw <- layer$kind$draw
  given <- Filter(Negate(is.null), c(list(layer = layer), layer$settings))
  given <- given[names(given) %in% names(formals(draw))]
  augmented <- function() {
    with_image_batch(x, layer, data_format, function(x) do.call(draw, c(list(x), given))(x))
  }
  when_training(layer, training, augmented, function() x)
}

# Draws --------------------------------------------------------------------------------------------

# A pair is its own range. A number `f` stands for -f to f, but not below `least`.
factor_range <- function(factor, least = -Inf) {
  if (length(factor) == 2) sort(factor) else c(max(-abs(factor), least), abs(factor))
}

random_values <- function(op, sizes, dtype) {
  with_known_sizes(graph_op(op, sizes_vector(sizes), dtype = dtype), sizes)
}

draw_uniform <- function(sizes, dtype, range = c(0, 1)) {
  range[[1]] + random_values("RandomUniform", sizes, dtype) * (range[[2]] - range[[1]])
}

# From 0 to `count` - 1.
draw_indices <- function(sizes, count) {
  cast_value(draw_uniform(sizes, "float64") * cast_value(count, "float64"), "int32")
}

# Never 0, so that draws can be divided by their sum.
draw_gamma <- function(sizes, shape, dtype) {
  drawn <- graph_op("RandomGamma", sizes_vector(sizes), as_value(shape, dtype))
  graph_op("Maximum", with_known_sizes(drawn, sizes), 2^-126)
}

# With both parameters `shape`.
draw_beta <- function(sizes, shape, dtype) {
  first <- draw_gamma(sizes, shape, dtype)
  first / (first + draw_gamma(sizes, shape, dtype))
}

draw_order <- function(count) graph_op("RandomShuffle", count_up_to(count))

# The sizes of one number for each image.
image_scalars <- function(x) list(size_of(x, 1), 1, 1, 1)

draw_per_image <- function(x, range = c(0, 1)) draw_uniform(image_scalars(x), x$dtype, range)

draw_signs <- function(x) 1 - 2 * cast_value(draw_per_image(x) > 0.5, x$dtype)

# Which images to change, where the chance of that is itself drawn from the range of `factor`.
draw_chosen <- function(x, factor) draw_per_image(x) < draw_per_image(x, factor_range(factor, 0))

# Layers that combine others -----------------------------------------------------------------------

# For RandAugment and AugMix: by name, functions of `x` that draw each of their changes.
policy_draws <- function(layer, factor, value_range, interpolation) {
  factor <- factor_range(factor, 0)
  warp <- function(draw, ...) function(x) draw(x, layer, ..., interpolation = interpolation)
  color <- function(draw, ...) function(x) draw(x, ..., value_range = value_range)
  # See keras_auto_contrast().
  axes <- if (identical(layer$settings[["data_format"]], "channels_first")) c(2, 4) else 2:3
  list(
    shear = warp(draw_shear, factor, factor),
    translation = warp(draw_translation, factor, factor),
    rotation = warp(draw_rotation, factor),
    brightness = color(draw_brightness, factor),
    degeneration = color(draw_degeneration, factor),
    contrast = color(draw_contrast, layer, factor),
    sharpness = color(draw_sharpness, factor),
    posterization = color(draw_posterization, max(1, floor(8 * factor[[2]]))),
    solarization = color(draw_solarization, factor, factor),
    auto_contrast = function(x) function(x) stretch_levels(x, sort(value_range), axes),
    equalization = color(draw_equalization)
  )
}

# Applies to `x`, in turn, the one of `changes` that each of `indices` picks.
apply_in_turn <- function(x, indices, changes) {
  apply_one <- function(x, index, first, last) {
    if (first == last) {
      return(with_known_sizes(changes[[first]](x), known_or_free(x)))
    }
    middle <- (first + last) %/% 2
    earlier <- function() apply_one(x, index, first, middle)
    graph_if(index < middle, earlier, function() apply_one(x, index, middle + 1, last))
  }
  step <- function(x, index) list(state = apply_one(x, index, 1, length(changes)))
  graph_scan(indices, x, step)$state
}

# A change that is picked twice has the same draws both times.
draw_rand_augment <- function(x, layer, value_range = byte_range, num_ops = 2, factor = 0.5,
                              interpolation = "bilinear") {
  changes <- lapply(policy_draws(layer, factor, value_range, interpolation), function(draw) draw(x))
  indices <- draw_indices(num_ops, length(changes))
  function(x) apply_in_turn(x, indices, changes)
}

draw_aug_mix <- function(x, layer, value_range = byte_range, num_chains = 3, chain_depth = 3,
                         factor = 0.3, alpha = 1, all_ops = TRUE, interpolation = "bilinear") {
  draws <- policy_draws(layer, factor, value_range, interpolation)
  optional <- c("brightness", "degeneration", "contrast", "sharpness")
  draws <- c(draws[!names(draws) %in% optional], if (all_ops) draws[optional])
  changes <- c(lapply(draws, function(draw) function(x) draw(x)(x)), identity)
  shares <- draw_gamma(num_chains, alpha, x$dtype)
  chains <- list(shares / sum(shares), draw_indices(c(num_chains, chain_depth), length(changes)))
  kept <- draw_beta(list(), alpha, x$dtype)
  function(x) {
    mixed <- graph_scan(chains, graph_op("ZerosLike", x), function(total, chain) {
      list(state = total + apply_in_turn(x, chain[[2]], changes) * chain[[1]])
    })
    clip_to_range(kept * x + (1 - kept) * mixed$state, value_range)
  }
}

# Layers that cover a part of an image, or mix it with another -------------------------------------

# Whether each pixel is in a box at a random place, whose sides have these shares of the image's.
draw_box <- function(x, height_share, width_share) {
  within <- function(axis, share) {
    size <- cast_value(size_of(x, axis), x$dtype)
    start <- draw_per_image(x) * (size - share * size)
    positions <- pixel_positions(x, axis)
    positions >= start & positions < start + share * size
  }
  within(2, height_share) & within(3, width_share)
}

draw_erasing <- function(x, factor = 1, scale = c(0.02, 0.33), fill_value = NULL,
                         value_range = byte_range) {
  areas <- draw_uniform(list(size_of(x, 1), 1, 1, 2), x$dtype, factor_range(scale, 0))
  shares <- split_evenly(sqrt(areas), 2)
  erased <- draw_box(x, shares[[2]], shares[[1]]) & draw_chosen(x, factor)
  fill <- if (is.null(fill_value)) {
    random_values("RandomStandardNormal", sizes_of(x), x$dtype) * value_range[[2]]
  } else {
    as_value(array(fill_value), x$dtype)
  }
  function(x) choose_where(erased, clip_to_range(fill, value_range), x)
}

# Inside a model these two mix only the images, and not the targets, as in Keras.
draw_cut_mix <- function(x, factor = 1) {
  shape <- draw_uniform(list(), x$dtype, factor_range(factor, 0)) + 1e-6
  share <- sqrt(1 - draw_beta(image_scalars(x), shape, x$dtype))
  box <- draw_box(x, share, share)
  order <- draw_order(size_of(x, 1))
  function(x) choose_where(box, graph_op("GatherV2", x, order, 0), x)
}

draw_mix_up <- function(x, alpha = 0.2) {
  kept <- draw_beta(image_scalars(x), alpha, x$dtype)
  order <- draw_order(size_of(x, 1))
  function(x) kept * x + (1 - kept) * graph_op("GatherV2", x, order, 0)
}
