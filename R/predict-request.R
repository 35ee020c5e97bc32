# A request maps a user's names and values to the graph's feeds and fetches, and the results back.
# It works for any rows of inputs with one layout, and is a list of:
#
#   ports     those that are fed: one for each input, and then the masks of sequences
#   fetches   a tensor for each output, and then the masks of sequences
#   encode    a function from a list of inputs to a value for each port; NULL if unchanged
#   decode    a function from an array for each fetch to a list of outputs; NULL if unchanged
#
# Unless all are plain arrays, it also has for each output its tensor before the padding is zeroed
# (`unpadded`), and the indices of its mask among the ports (`mask_ports`) and among the fetches
# (`mask_fetches`), or NA.

plan_request <- function(model, inputs, outputs) {
  fed <- feed_ports(model, as.character(names(inputs)))
  fetched <- find_ports(model, outputs, "outputs")
  check_run(model, fed, fetched)
  if (all(is.na(c(fed$dynamic_axes, fetched$dynamic_axes)))) {
    return(list(ports = fed, fetches = fetched$tensor))
  }
  forms <- lapply(seq_along(inputs), function(i) input_form(inputs[[i]], port_at(fed, i)))
  fed_masks <- masks_of(fed)
  ragged_masks <- fed$mask[!vapply(forms, `[[`, NA, "is_plain")]
  is_plain <- fetched$mask %in% setdiff(fed_masks, ragged_masks)
  fetched_masks <- masks_of(select_ports(fetched, !is_plain))
  mask_fetches <- length(outputs) + match(fetched$mask, fetched_masks)
  list(
    ports = join_ports(encoded_ports(fed, forms), mask_ports(fed_masks)),
    fetches = c(padded_tensors(fetched), fetched_masks),
    encode = request_encoder(forms, fed),
    decode = request_decoder(outputs, which(is_plain), mask_fetches),
    unpadded = fetched$tensor,
    mask_ports = length(inputs) + match(fetched$mask, fed_masks),
    mask_fetches = mask_fetches
  )
}

encoded_ports <- function(ports, forms) {
  for (i in which(vapply(forms, `[[`, NA, "are_indices"))) {
    ports$tensor[[i]] <- ports$indices[[i]]
    ports$dtype[[i]] <- "int32"
    ports$shape[[i]] <- rep(NA_integer_, ports$dynamic_axes[[i]])
  }
  ports
}

mask_ports <- function(masks) {
  new_ports(node_of(masks), masks, dtype = "bool", shape = list(c(NA_integer_, NA_integer_)))
}

request_encoder <- function(forms, fed) {
  encoders <- lapply(forms, `[[`, "encode")
  encoded <- which(lengths(encoders) > 0)
  batched <- which(fed$dynamic_axes > 0)
  # The first input on each sequence axis gives its mask.
  leaders <- match(fed$mask, fed$mask, incomparables = NA)
  mask_indices <- length(forms) + match(fed$mask, masks_of(fed))
  if (length(encoded) == 0 && length(batched) < 2) {
    return(NULL)
  }
  function(values) {
    if (length(batched) > 1) check_batch_sizes(values[batched], fed$name[batched])
    for (i in encoded) {
      parts <- encoders[[i]](values[[i]])
      values[[i]] <- parts$data
      if (is.na(leaders[[i]])) next
      if (leaders[[i]] == i) {
        values[[mask_indices[[i]]]] <- parts$steps
      } else if (!identical(parts$steps, values[[mask_indices[[i]]]])) {
        abort_unequal_sequences(fed$name[c(leaders[[i]], i)])
      }
    }
    values
  }
}

# `plain` are the outputs whose sequences came as a plain batch.
request_decoder <- function(outputs, plain, mask_fetches) {
  force(plain)
  ragged <- which(!is.na(mask_fetches))
  if (length(c(plain, ragged)) == 0) {
    return(NULL)
  }
  kept <- seq_along(outputs)
  function(arrays) {
    for (i in plain) dim(arrays[[i]]) <- dim(arrays[[i]])[-2]
    for (i in ragged) {
      arrays[[i]] <- .Call(c_sequences_split, arrays[[i]], arrays[[mask_fetches[[i]]]])
    }
    arrays[kept]
  }
}

# Without this check, a batch of one row would be broadcast against the others.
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
