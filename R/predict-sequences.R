# A batch of sequences is a list of arrays, time first, for a user. For the engine it is one array
# (batch, time, ...), and a logical matrix of the steps that are there.

# Gives that `data` and those `steps`. `sample` is the shape of every step.
pad_sequences <- function(sequences, sample, filler, least_steps = 0L) {
  .Call(c_sequences_pad, sequences, sample, filler, least_steps)
}

# The graph value of the steps that a batch has: all of them, unless it knows its `lengths`.
present_steps <- function(x) {
  if (is.null(x$lengths)) {
    return(filled_with(TRUE, sizes_of(x, 1:2), "bool"))
  }
  graph_op("Range", 0L, size_of(x, 2), 1L) < add_last_axis(x$lengths)
}
