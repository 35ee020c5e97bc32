# A sparse input takes one-hot rows, or the index of each row's 1. Here `input` is one port.

takes_indices <- function(input) !is.na(input$indices)

class_count <- function(input) input$shape[length(input$shape)]

as_indices <- function(x, input) {
  count <- class_count(input)
  if (is.factor(x) && nlevels(x) == count) x <- as.integer(x)
  if (!is.numeric(x) || any(x < 1 | x > count | x != round(x), na.rm = TRUE)) {
    abort_input(
      "argument", input,
      "A vector must hold indices from 1 to {count}, or be a factor with as many levels.",
      "Give dense values as a matrix."
    )
  }
  `dim<-`(as.integer(x), length(x))
}

as_one_hot <- function(x, input) {
  if (length(dim(x)) > 1) x else outer(c(as_indices(x, input)), seq_len(class_count(input)), `==`)
}

# Indices start at 1, so a vector with a smaller number is taken as one dense example.
sparse_vector_converter <- function(input, may_be_dense) {
  force(input)
  force(may_be_dense)
  function(x) {
    if (may_be_dense && is.numeric(x) && any(x < 1, na.rm = TRUE)) {
      return(matrix(x, 1))
    }
    `dimnames<-`(as_indices(x, input), if (!is.null(names(x))) list(names(x)))
  }
}

# For a data frame or a Matrix object, or a list with one, a function that makes arrays of them.
# Otherwise NULL. Only an input that states its dynamic axes takes these.
input_converter <- function(model, x, port) {
  is_foreign <- function(x) is.data.frame(x) || (isS4(x) && inherits(x, "Matrix"))
  is_list <- is_sequence_list(x)
  if (!is.na(port$dynamic_axes) && any(vapply(if (is_list) x else list(x), is_foreign, NA))) {
    input <- port_at(port)
    # Columns are to be matched by name, so a one-hot matrix must not be turned into indices.
    if (!is.null(model$features[[port$name]])) input$indices <- NA_character_
    plain_array_converter(input, is_list)
  }
}

plain_array_converter <- function(input, is_list) {
  force(input)
  force(is_list)
  function(x) if (is_list) lapply(x, as_plain_array, input) else as_plain_array(x, input)
}

# A Matrix object whose rows are one-hot becomes indices, so that it is never made dense.
as_plain_array <- function(x, input) {
  if (is.data.frame(x)) {
    return(frame_matrix(x))
  }
  if (!isS4(x) || !inherits(x, "Matrix")) {
    return(x)
  }
  is_one_hot <- takes_indices(input) && ncol(x) == class_count(input) &&
    isTRUE(all(Matrix::rowSums(x != 0) == 1 & Matrix::rowSums(x) == 1))
  if (is_one_hot) array(as.vector(x %*% seq_len(ncol(x))), nrow(x)) else Matrix::as.matrix(x)
}
