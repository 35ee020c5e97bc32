# A batch of sequences is a list of arrays, time first, for a user. For the engine it is one array
# (batch, time, ...), and a logical matrix of the steps that are there.

# The rows that each sequence takes once the batch and time axes are merged, one after another.
sequence_rows <- function(lengths) {
  rep(seq_along(lengths), lengths) + length(lengths) * (sequence(lengths) - 1)
}

# `sample` is the shape of every step.
pad_sequences <- function(sequences, sample, filler) {
  lengths <- vapply(sequences, nrow, 0L)
  steps <- outer(lengths, seq_len(max(lengths, 0)), `>=`)
  data <- matrix(filler, length(steps), prod(sample))
  data[sequence_rows(lengths), ] <- do.call(rbind, lapply(sequences, flat_rows)) %||% filler
  dim(data) <- c(dim(steps), sample)
  list(data = data, steps = steps)
}

split_sequences <- function(data, steps) {
  sample <- dim(data)[-(1:2)]
  lengths <- rowSums(steps)
  dim(data) <- c(prod(dim(data)[1:2]), prod(sample))
  lapply(seq_along(lengths), function(i) {
    rows <- i + length(lengths) * (seq_len(lengths[[i]]) - 1)
    array(data[rows, ], c(lengths[[i]], sample))
  })
}

# Sequences of one step as a plain batch.
drop_time <- function(data) `dim<-`(data, dim(data)[-2])

# The graph value of the steps that a batch has: all of them, unless it knows its `lengths`.
present_steps <- function(x) {
  if (is.null(x$lengths)) {
    return(filled_with(TRUE, sizes_of(x, 1:2), "bool"))
  }
  graph_op("Range", 0L, size_of(x, 2), 1L) < add_last_axis(x$lengths)
}
