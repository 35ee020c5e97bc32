# Turns the values that a user gives a CNTK model into the graph's, and its results back.

#' @export
plan_request.thaw_cntk_model <- function(model, inputs, outputs) {
  request <- NextMethod()
  fed <- value_facts(model, request$ports$tensor)
  fetched <- value_facts(model, request$fetches)
  if (!all(is.na(fed$loop))) check_loops_not_needed(model, request, fed)
  forms <- lapply(seq_along(inputs), function(i) {
    input_form(inputs[[i]], input_facts(model, select_ports(request$ports, i)))
  })
  fed_steps <- unique(stats::na.omit(fed$steps))
  ragged_steps <- fed$steps[!vapply(forms, `[[`, NA, "is_plain")]
  is_plain <- fetched$axes == 2 & fetched$steps %in% setdiff(fed_steps, ragged_steps)
  fetched_steps <- unique(fetched$steps[fetched$axes == 2 & !is_plain])
  step_fetches <- length(outputs) + match(fetched$steps, fetched_steps)
  list(
    ports = join_ports(encoded_ports(request$ports, fed, forms), steps_ports(fed_steps)),
    fetches = c(padded_tensors(fetched), node_tensor(fetched_steps)),
    encode = cntk_encoder(forms, fed, names(inputs)),
    decode = cntk_decoder(outputs, which(is_plain), step_fetches),
    unpadded = request$fetches,
    step_ports = length(inputs) + match(fetched$steps, fed_steps),
    step_fetches = step_fetches
  )
}

# NULL if the inputs are fed as they are.
cntk_encoder <- function(forms, fed, names) {
  encoders <- lapply(forms, `[[`, "encode")
  encoded <- which(lengths(encoders) > 0)
  batched <- which(fed$axes > 0)
  force(names)
  # The first input on each sequence axis gives its steps.
  leaders <- match(fed$steps, fed$steps, incomparables = NA)
  step_ports <- length(forms) + match(leaders, unique(stats::na.omit(leaders)))
  if (length(encoded) == 0 && length(batched) < 2) {
    return(NULL)
  }
  function(values) {
    if (length(batched) > 1) check_batch_sizes(values[batched], names[batched])
    for (i in encoded) {
      parts <- encoders[[i]](values[[i]])
      values[[i]] <- parts$data
      if (is.na(leaders[[i]])) next
      if (leaders[[i]] == i) {
        values[[step_ports[[i]]]] <- parts$steps
      } else if (!identical(parts$steps, values[[step_ports[[i]]]])) {
        abort_unequal_sequences(names[c(leaders[[i]], i)])
      }
    }
    values
  }
}

# `plain` are the outputs whose sequences came as a plain batch.
cntk_decoder <- function(outputs, plain, step_fetches) {
  force(plain)
  ragged <- which(!is.na(step_fetches))
  if (length(c(plain, ragged)) == 0) {
    return(NULL)
  }
  kept <- seq_along(outputs)
  function(arrays) {
    for (i in plain) dim(arrays[[i]]) <- dim(arrays[[i]])[-2]
    for (i in ragged) {
      arrays[[i]] <- .Call(c_sequences_split, arrays[[i]], arrays[[step_fetches[[i]]]])
    }
    arrays[kept]
  }
}

# The fields of one port, and of its row of values.
input_facts <- function(model, port) lapply(c(port, value_facts(model, port$tensor)), `[[`, 1)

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

encoded_ports <- function(ports, fed, forms) {
  for (i in which(vapply(forms, `[[`, NA, "are_indices"))) {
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

# How values of the layout of `x` are fed: whether they `are_indices`, whether sequences come as a
# plain batch (`is_plain`), and a function (`encode`) that gives their `data`, and for sequences
# their `steps`. It is NULL if they are fed as they are.
input_form <- function(x, input) {
  if (input$axes == 2 && is_sequence_list(x)) sequences_form(x, input) else array_form(x, input)
}

is_sequence_list <- function(x) is.list(x) && !is.data.frame(x) && length(dim(x)) < 2

# The rank of one sample. For an input that the file leaves open, `fallback`.
sample_rank <- function(input, fallback) {
  if (is.null(input$shape)) fallback else length(input$shape) - input$axes
}

array_form <- function(x, input) {
  are_indices <- input$takes_indices && length(dim(x)) <= 1
  is_plain <- FALSE
  if (input$axes == 2) {
    if (!are_indices) check_numbers(x, input)
    sizes <- dim(x) %||% length(x)
    is_plain <- are_indices || length(sizes) != sample_rank(input, length(sizes) - 1) + 2
    if (is_plain && !are_indices) check_samples(sizes[-1], input, "A batch", sizes)
  }
  encode <- if (are_indices || input$axes == 2) array_encoder(input, are_indices, is_plain)
  list(are_indices = are_indices, is_plain = is_plain, encode = encode)
}

array_encoder <- function(input, are_indices, is_plain) {
  force(are_indices)
  force(is_plain)
  has_steps <- input$axes == 2
  function(x) {
    if (are_indices) x <- as_indices(x, input) - 1L
    sizes <- dim(x) %||% length(x)
    if (is_plain) dim(x) <- sizes <- c(sizes[[1]], 1L, sizes[-1])
    list(data = x, steps = if (has_steps) `dim<-`(rep(TRUE, sizes[[1]] * sizes[[2]]), sizes[1:2]))
  }
}

sequences_form <- function(sequences, input) {
  is_vector <- lengths(lapply(sequences, dim)) <= 1
  are_indices <- input$takes_indices && all(is_vector)
  shapes <- if (!are_indices) unique(lapply(sequences, step_shape, input))
  if (length(shapes) > 1) {
    abort_input("shape", input, "The steps of all its sequences must have one shape.")
  }
  sample <- if (length(shapes) == 1) shapes[[1]] else if (!are_indices) known_sample(input)
  has_indices <- input$takes_indices && any(is_vector)
  longest <- max(vapply(sequences, NROW, 0L), 0L)
  encode <- sequences_encoder(input, are_indices, has_indices, sample, longest)
  list(are_indices = are_indices, is_plain = FALSE, encode = encode)
}

# A graph that unpacks sequences sees their padding, so every batch gets that of the whole input.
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
  if (input$takes_indices && is_vector) {
    return(class_count(input))
  }
  check_numbers(x, input)
  is_single <- is_vector && all(known_sample(input) == 1)
  sizes <- if (is_vector) c(length(x), if (is_single) known_sample(input)) else dim(x)
  check_samples(sizes[-1], input, "A sequence", sizes)
  sizes[-1]
}

as_one_hot <- function(x, input) {
  if (length(dim(x)) > 1) x else outer(c(as_indices(x, input)), seq_len(class_count(input)), `==`)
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

#' @export
input_converter.thaw_cntk_model <- function(model, x, port) {
  is_foreign <- function(x) is.data.frame(x) || (isS4(x) && inherits(x, "Matrix"))
  is_list <- is_sequence_list(x)
  if (if (is_list) any(vapply(x, is_foreign, NA)) else is_foreign(x)) {
    input <- input_facts(model, port)
    # Indices would lose the names by which columns are matched.
    if (!is.null(model$features[[port$name]])) input$takes_indices <- FALSE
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
  is_one_hot <- input$takes_indices && ncol(x) == class_count(input) &&
    isTRUE(all(Matrix::rowSums(x != 0) == 1 & Matrix::rowSums(x) == 1))
  if (is_one_hot) array(as.vector(x %*% seq_len(ncol(x))), nrow(x)) else Matrix::as.matrix(x)
}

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

# Otherwise a batch of one would be broadcast against the others.
check_batch_sizes <- function(inputs, names) {
  sizes <- vapply(inputs, NROW, 0)
  if (any(sizes != sizes[1])) {
    counts <- paste0("`", printable(names), "` has ", sizes)
    abort_thaw("shape", c("The inputs must have one number of samples.", x = "{counts}."))
  }
}

abort_unequal_sequences <- function(names) {
  abort_thaw("shape", c(
    "Inputs {.code {printable(names)}} share a sequence axis.",
    x = "Their sequences must have the same lengths."
  ), input = names[[2]])
}
