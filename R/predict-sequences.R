# A batch of sequences is a list of arrays, time first, for a user. For the engine it is one array
# (batch, time, ...), and a logical matrix of the steps that are there.

# Gives that `data` and those `steps`. `sample` is the shape of every step.
pad_sequences <- function(sequences, sample, filler, least_steps = 0L) {
  .Call(c_sequences_pad, sequences, sample, filler, least_steps)
}
