# Users give a batch of sequences as a list of arrays, time first. The engine takes one padded array
# (batch, time, ...), and a mask: a logical matrix that is FALSE for padding.

# Gives the padded `data`, and the mask as `steps`. `sample` is the shape of one step.
pad_sequences <- function(sequences, sample, filler, min_steps = 0L) {
  .Call(c_sequences_pad, sequences, sample, filler, min_steps)
}

# How to feed values with the layout of `x`: whether they `are_indices`, whether they lack a time
# axis (`is_plain`), and an `encode` function that gives their `data` and, for sequences, `steps`.
# `encode` is NULL if they are fed as they are.
input_form <- function(x, input) {
  if (is_sequence(input) && is_sequence_list(x)) sequences_form(x, input) else array_form(x, input)
}

# The rank of one sample. For an input that the file leaves open, `fallback`.
sample_rank <- function(input, fallback) {
  if (is.null(input$shape)) fallback else length(input$shape) - input$dynamic_axes
}

array_form <- function(x, input) {
  are_indices <- takes_indices(input) && length(dim(x)) <= 1
  is_plain <- FALSE
  if (is_sequence(input)) {
    if (!are_indices) check_numbers(x, input)
    sizes <- dim(x) %||% length(x)
    is_plain <- are_indices || length(sizes) != sample_rank(input, length(sizes) - 1) + 2
    if (is_plain && !are_indices) check_samples(sizes[-1], input, "A batch", sizes)
  }
  encode <- if (are_indices || is_sequence(input)) array_encoder(input, are_indices, is_plain)
  list(are_indices = are_indices, is_plain = is_plain, encode = encode)
}

array_encoder <- function(input, are_indices, is_plain) {
  force(are_indices)
  force(is_plain)
  has_steps <- is_sequence(input)
  function(x) {
    if (are_indices) x <- as_indices(x, input) - 1L
    sizes <- dim(x) %||% length(x)
    if (is_plain) dim(x) <- sizes <- c(sizes[[1]], 1L, sizes[-1])
    list(data = x, steps = if (has_steps) `dim<-`(rep(TRUE, sizes[[1]] * sizes[[2]]), sizes[1:2]))
  }
}

sequences_form <- function(sequences, input) {
  is_vector <- lengths(lapply(sequences, dim)) <= 1
  are_indices <- takes_indices(input) && all(is_vector)
  shapes <- if (!are_indices) unique(lapply(sequences, step_shape, input))
  if (length(shapes) > 1) {
    abort_input("shape", input, "The steps of all its sequences must have one shape.")
  }
  sample <- if (length(shapes) == 1) shapes[[1]] else if (!are_indices) known_sample(input)
  has_indices <- takes_indices(input) && any(is_vector)
  longest <- max(vapply(sequences, NROW, 0L), 0L)
  encode <- sequences_encoder(input, are_indices, has_indices, sample, longest)
  list(are_indices = are_indices, is_plain = FALSE, encode = encode)
}

# A graph that unpacks sequences can see their padding, so every batch is padded to the `longest` of
# the whole input.
sequences_encoder <- function(input, are_indices, has_indices, sample, longest) {
  force(longest)
  force(input)
  force(has_indices)
  force(sample)
  convert <- if (are_indices) function(x, input) as_indices(x, input) - 1L else as_one_hot
  function(sequences) {
    if (has_indices) sequences <- lapply(sequences, convert, input)
    pad_sequences(sequences, sample, filler = 0, longest)
  }
}

known_sample <- function(input) replace(input$shape, is.na(input$shape), 1L)[-(1:2)]

# A vector is a sequence of indices, or of single numbers.
step_shape <- function(x, input) {
  is_vector <- length(dim(x)) <= 1
  if (takes_indices(input) && is_vector) {
    return(class_count(input))
  }
  check_numbers(x, input)
  is_single <- is_vector && all(known_sample(input) == 1)
  sizes <- if (is_vector) c(length(x), if (is_single) known_sample(input)) else dim(x)
  check_samples(sizes[-1], input, "A sequence", sizes)
  sizes[-1]
}

check_numbers <- function(x, input) {
  if (!is_numeric_column(x)) {
    abort_input("dtype", input, "It must hold numbers, not {describe_type(x)}.")
  }
}

check_samples <- function(sizes, input, what, whole) {
  if (!is.null(input$shape) && !shapes_compatible(sizes, input$shape[-(1:2)])) {
    abort_input(
      "shape", input,
      "{what} must have shape {format_shape(input$shape[-1])}, not {format_shape(whole)}.",
      "Give a list of arrays, time first; or one array for a batch of single steps."
    )
  }
}
