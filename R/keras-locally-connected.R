# Keras 2's locally connected layers: convolutions with a kernel of their own at each position.
# Indices count from 0 here, in row-major order.

locally_connected_kinds <- function() {
  kinds_by_rank("LocallyConnected%dD", 1:2, keras_kind(keras_locally_connected, and_bias("kernel")))
}

keras_locally_connected <- function(x, layer, filters, kernel_size, strides = 1, padding = "valid",
                                    data_format = "channels_last", activation = "linear",
                                    use_bias = TRUE, implementation = 1) {
  if (!isTRUE(implementation %in% 1:3)) refuse_setting(layer, "implementation", implementation)
  check_choice(padding, c("valid", "same"))
  is_first <- is_channels_first(data_format)
  windows <- local_windows(x, kernel_size, strides, padding, data_format)
  count <- prod(x$shape[-1])
  rows <- sizes_of(x, 1)
  patches <- gather_or_zero(reshape_to(x, c(rows, count)), windows$indices)
  kernel <- local_kernel(layer, windows$indices, count, filters, is_first, implementation)
  labels <- list(c("b", "p", "w"), c("p", "w", "f"))
  y <- einsum_of(list(patches, kernel), labels, c("b", if (is_first) c("f", "p") else c("p", "f")))
  sizes <- append(windows$sizes, filters, after = if (is_first) 0 else length(windows$sizes))
  y <- reshape_to(y, c(rows, sizes))
  bias <- layer_weight(layer, "bias", c(windows$sizes, filters))
  # With channels first, Keras reshapes the bias, and does not transpose it.
  activate(if (is.null(bias)) y else y + reshape_to(bias, sizes), activation, layer)
}

# The output's spatial `sizes`, and a matrix with a row for each of its positions: the `indices` of
# that window's elements in a flat example, in rising order, with NA beyond the edge.
local_windows <- function(x, kernel_size, strides, padding, data_format) {
  sizes <- x$shape[-1]
  if (anyNA(sizes)) abort_thaw("shape", "The sizes of its input must be fixed.")
  spatial <- spatial_axes(x, data_format) - 1
  along <- function(values, channels) replace(rep(channels, length(sizes)), spatial, values)
  spans <- replace(sizes, spatial, kernel_size)
  steps <- along(strides, 1)
  shifts <- along(kernel_size %/% 2 * (padding == "same"), 0)
  needed <- along(if (padding == "same") 1 else kernel_size, sizes[-spatial])
  counts <- (sizes - needed) %/% steps + 1
  indices <- matrix(0)
  for (axis in seq_along(sizes)) {
    starts <- (seq_len(counts[[axis]]) - 1) * steps[[axis]] - shifts[[axis]]
    own <- outer(starts, seq_len(spans[[axis]]) - 1, `+`)
    own[own < 0 | own >= sizes[[axis]]] <- NA
    indices <- kronecker(indices * sizes[[axis]], own, `+`)
  }
  list(sizes = counts[spatial], indices = indices)
}

# The kernel as the first `implementation` stores it: (position, element of its window, filter). The
# second stores a matrix from all inputs to all outputs, and the third that matrix's used elements.
local_kernel <- function(layer, indices, count, filters, is_first, implementation) {
  shape <- c(dim(indices), filters)
  if (implementation == 1) {
    return(layer_weight(layer, "kernel", shape))
  }
  total <- nrow(indices) * filters
  outputs <- matrix(seq_len(total) - 1, ncol = filters, byrow = !is_first)
  by_element <- function(by_output) array(by_output[, rep(1:filters, each = shape[[2]])], shape)
  if (implementation == 2) {
    chosen <- c(indices) * total + by_element(outputs)
    stored <- count * total
  } else {
    is_used <- !is.na(indices)
    lengths <- rep(rowSums(is_used), filters)[order(outputs)]
    starts <- matrix((cumsum(lengths) - lengths)[outputs + 1], ncol = filters)
    earlier <- is_used %*% upper.tri(diag(shape[[2]]))
    chosen <- c(ifelse(is_used, earlier, NA)) + by_element(starts)
    stored <- sum(lengths)
  }
  gather_or_zero(reshape_to(layer_weight(layer, "kernel"), stored), chosen)
}

# Takes `indices` on the last axis, with zero for NA.
gather_or_zero <- function(x, indices) {
  rank <- rank_of(x)
  if (anyNA(indices)) {
    indices[is.na(indices)] <- last_size(x)
    x <- graph_op("Pad", x, cbind(0, seq_len(rank) == rank))
  }
  graph_op("GatherV2", x, indices, rank - 1)
}
