# Turns the values that a user gives a CNTK model into the graph's, and its results back.

#' @export
prepare_request.thaw_cntk_model <- function(model, inputs, outputs) {
  request <- NextMethod()
  fed <- value_facts(model, request$ports$tensor)
  fetched <- value_facts(model, request$fetches)
  if (!all(is.na(fed$loop))) check_loops_not_needed(model, request, fed)
  encoded <- lapply(seq_along(inputs), function(i) {
    encode_input(inputs[[i]], lapply(c(request$ports, fed), `[[`, i))
  })
  check_batch_sizes(encoded, fed$axes, names(inputs))
  steps <- shared_steps(encoded, fed$steps, names(inputs))

  is_sequence <- fetched$axes == 2
  wanted_steps <- unique(fetched$steps[is_sequence])
  is_plain <- fetched$steps %in% names(Filter(function(x) x$is_plain, steps))
  list(
    ports = join_ports(encoded_ports(request$ports, fed, encoded), steps_ports(names(steps))),
    values = unname(c(lapply(encoded, `[[`, "data"), lapply(steps, `[[`, "steps"))),
    fetches = c(padded_tensors(fetched), node_tensor(wanted_steps)),
    unpadded = request$fetches,
    steps = unname(lapply(steps, `[[`, "steps")[fetched$steps]),
    decode = function(arrays) {
      results <- stats::setNames(arrays[seq_along(outputs)], outputs)
      for (i in which(is_sequence)) {
        marks <- arrays[[length(outputs) + match(fetched$steps[[i]], wanted_steps)]]
        data <- results[[i]]
        results[[i]] <- if (is_plain[[i]]) drop_time(data) else split_sequences(data, marks)
      }
      results
    }
  )
}

# The tensors of these values, with zeros in the gaps of sequences.
padded_tensors <- function(facts) node_tensor(facts$node, c("", "/padded")[(facts$axes == 2) + 1])

# Inside another model a batch of sequences is one value, which tells what steps there are.
#' @export
inner_ends.thaw_cntk_model <- function(model, values, feeds, fetches) {
  steps <- value_facts(model, feeds)$steps
  is_first <- !is.na(steps) & !duplicated(steps)
  list(
    values = c(values, lapply(values[is_first], present_steps)),
    feeds = c(feeds, node_tensor(steps[is_first])),
    fetches = padded_tensors(value_facts(model, fetches))
  )
}

check_loops_not_needed <- function(model, request, fed) {
  reached <- remembered(
    model, list("reached", request$ports$tensor, request$fetches),
    reached_nodes(model, request$ports$tensor, request$fetches)
  )
  for (name in printable(request$ports$name[fed$loop %in% reached])) {
    abort_thaw("argument", c(
      "Can't feed {.code {name}}, since this run also needs the recurrence that it is inside.",
      i = "Take the recurrence apart with {.code read_model(inputs = )}."
    ), input = name)
  }
}

encoded_ports <- function(ports, fed, encoded) {
  for (i in which(vapply(encoded, `[[`, NA, "are_indices"))) {
    ports$tensor[[i]] <- node_tensor(fed$node[[i]], "/indices")
    ports$dtype[[i]] <- "int32"
    ports$shape[[i]] <- rep(NA_integer_, fed$axes[[i]])
  }
  ports
}

steps_ports <- function(nodes) {
  ports <- new_ports(as.character(nodes), node_tensor(nodes))
  ports$dtype[] <- "bool"
  ports$shape[] <- list(c(NA_integer_, NA_integer_))
  ports
}

abort_input <- function(kind, input, problem, advice = NULL, frame = parent.frame()) {
  problem <- cli::format_inline(problem, .envir = frame)
  heading <- "Can't use input {.code {printable(input$name)}}."
  abort_thaw(kind, c(heading, x = "{problem}", i = advice), input = input$name)
}

# Gives the `data`, whether they `are_indices`, and for a sequence its `steps` and whether it came
# as a plain batch. `input` has the fields of its port and of its row of values.
encode_input <- function(x, input) {
  encoded <- if (input$axes == 2 && is_sequence_list(x)) {
    encode_sequences(x, input)
  } else {
    encode_array(as_plain_array(x, input), input)
  }
  if (encoded$are_indices) encoded$data <- encoded$data - 1L
  encoded
}

is_sequence_list <- function(x) is.list(x) && !is.data.frame(x) && is.null(dim(x))

# The rank of one sample. For an input that the file leaves open, `fallback`.
sample_rank <- function(input, fallback) {
  if (is.null(input$shape)) fallback else length(input$shape) - input$axes
}

encode_array <- function(x, input) {
  are_indices <- input$takes_indices && length(dim(x)) <= 1
  if (are_indices) x <- as_indices(x, input)
  if (input$axes < 2) {
    return(list(data = x, are_indices = are_indices))
  }
  check_numbers(x, input)
  sizes <- dim(x) %||% length(x)
  is_plain <- are_indices || length(sizes) != sample_rank(input, length(sizes) - 1) + 2
  if (is_plain) {
    if (!are_indices) check_samples(sizes[-1], input, "A batch", sizes)
    dim(x) <- c(sizes[[1]], 1, sizes[-1])
  }
  list(data = x, are_indices = are_indices, steps = array(TRUE, dim(x)[1:2]), is_plain = is_plain)
}

encode_sequences <- function(sequences, input) {
  sequences <- lapply(unname(sequences), as_plain_array, input)
  is_vector <- lengths(lapply(sequences, dim)) <= 1
  are_indices <- input$takes_indices && all(is_vector)
  sequences <- lapply(sequences, if (are_indices) as_indices else as_dense_sequence, input)
  shapes <- unique(lapply(sequences, function(x) dim(x)[-1]))
  if (length(shapes) > 1) {
    abort_input("shape", input, "The steps of all its sequences must have one shape.")
  }
  sample <- if (length(shapes) == 1) shapes[[1]] else if (!are_indices) known_sample(input)
  padded <- pad_sequences(sequences, sample, filler = if (are_indices) 1L else 0)
  c(padded, list(are_indices = are_indices, is_plain = FALSE))
}

known_sample <- function(input) replace(input$shape, is.na(input$shape), 1L)[-(1:2)]

# A vector is a sequence of single numbers.
as_dense_sequence <- function(x, input) {
  if (input$takes_indices && length(dim(x)) <= 1) {
    return(outer(c(as_indices(x, input)), seq_len(class_count(input)), `==`) + 0)
  }
  check_numbers(x, input)
  if (length(dim(x)) <= 1) {
    is_single <- all(known_sample(input) == 1)
    dim(x) <- c(length(x), if (is_single) known_sample(input))
  }
  check_samples(dim(x)[-1], input, "A sequence", dim(x))
  x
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

# A Matrix object whose rows are one-hot becomes indices, so that it is never made dense.
as_plain_array <- function(x, input) {
  if (is.data.frame(x)) {
    return(frame_matrix(x))
  }
  if (!isS4(x) || !inherits(x, "Matrix")) {
    return(x)
  }
  is_one_hot <- input$takes_indices && ncol(x) == class_count(input) &&
    isTRUE(all(Matrix::rowSums(x != 0) == 1 & Matrix::rowSums(x) == 1))
  if (is_one_hot) array(as.vector(x %*% seq_len(ncol(x))), nrow(x)) else Matrix::as.matrix(x)
}

class_count <- function(input) utils::tail(input$shape, 1)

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
  array(as.integer(x), length(x))
}

# Otherwise a batch of one would be broadcast against the others.
check_batch_sizes <- function(encoded, axes, names) {
  sizes <- vapply(encoded[axes > 0], function(x) NROW(x$data), 0)
  if (any(sizes != sizes[1])) {
    counts <- paste0("`", printable(names[axes > 0]), "` has ", sizes)
    abort_thaw("shape", c("The inputs must have one number of samples.", x = "{counts}."))
  }
}

# The first encoded input on each sequence axis, named by the node of its steps.
shared_steps <- function(encoded, nodes, names) {
  first <- match(nodes, nodes)
  for (i in which(!is.na(nodes) & first != seq_along(nodes))) {
    if (!identical(encoded[[i]]$steps, encoded[[first[[i]]]]$steps)) {
      pair <- printable(names[c(first[[i]], i)]) # nolint: object_usage_linter.
      abort_thaw("shape", c(
        "Inputs {.code {pair}} share a sequence axis.",
        x = "Their sequences must have the same lengths."
      ), input = names[[i]])
    }
    encoded[[first[[i]]]]$is_plain <- encoded[[first[[i]]]]$is_plain && encoded[[i]]$is_plain
  }
  kept <- !is.na(nodes) & !duplicated(nodes)
  stats::setNames(encoded[kept], nodes[kept])
}
