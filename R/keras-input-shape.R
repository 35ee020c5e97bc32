# A Sequential model that was built by its first call may record no input shape. The first layer
# that needs a certain rank tells the rank, and the first weights tell the number of channels.

# NULL if any rank will do, as for a model that starts by flattening.
implied_input_shape <- function(model) {
  layers <- layers_in_sequence(model)
  keeps_rank <- vapply(layers, FUN.VALUE = NA, function(layer) {
    layer$class %in% c("Masking", "Rescaling") || identical(layer$kind$masks, "keeps")
  })
  count <- match(FALSE, keeps_rank, nomatch = length(layers))
  leading <- unlist(lapply(layers[seq_len(count)], flatten_layers))
  first <- Find(function(layer) !is.na(input_channels(layer)), leading)
  rank <- if (all(keeps_rank)) 2 else needed_rank(layers[[count]])
  if (is.null(rank) && !is.null(first)) rank <- rank_before_flattening(layers, count)
  if (!is.null(rank) && !is.null(first)) {
    axis <- if (is_channels_first(first$config[["data_format"]] %||% "channels_last")) 2 else rank
    replace(rep(NA, rank), axis, input_channels(first))
  } else if (!is.null(rank)) {
    rep(NA, rank)
  }
}

layers_in_sequence <- function(layer) {
  if (layer$class != "Sequential") {
    return(list(layer))
  }
  unlist(lapply(Filter(Negate(is_input_layer), unname(layer$children)), layers_in_sequence))
}

needed_rank <- function(layer) {
  switch(layer$class,
    Embedding = 2,
    TextVectorization = 1,
    RNN = 3,
    Bidirectional = needed_rank(layer$children[[1]]),
    TimeDistributed = 1 + (needed_rank(layers_in_sequence(layer$children[[1]])[[1]]) %||% 2),
    layer$kind$rank
  )
}

# NA unless the layer's weights tell it.
input_channels <- function(layer) {
  kernel <- (layer$weights[["kernel"]] %||% layer$weights[["depthwise_kernel"]])$shape
  mean <- layer$weights[["moving_mean"]]$shape
  if (length(kernel) >= 2 && grepl("^Conv[1-3]DTranspose$", layer$class)) {
    kernel[[length(kernel)]]
  } else if (length(kernel) >= 2 && grepl("^Dense$|Conv[1-3]D$|Cell$", layer$class)) {
    kernel[[length(kernel) - 1]] * (layer$config[["groups"]] %||% 1)
  } else if (length(mean) == 1 && isTRUE(unlist(layer$config[["axis"]]) == -1)) {
    mean
  } else {
    NA
  }
}

# The layer at `index` takes any rank. Its input is a matrix if the next weights fit that.
rank_before_flattening <- function(layers, index) {
  weighted <- which(!is.na(vapply(layers, input_channels, 0)))
  before <- layers[utils::tail(weighted[weighted < index], 1)]
  after <- layers[utils::head(weighted[weighted > index], 1)]
  if (length(before) == 0 || length(after) == 0) {
    return(2)
  }
  width <- before[[1]]$config[["units"]] %||% input_channels(before[[1]])
  if (width == input_channels(after[[1]])) 2 else 3
}
