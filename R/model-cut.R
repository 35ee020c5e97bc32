# Cuts a model's graph at other inputs and outputs.

# Changes the model in place. `inputs` and `outputs` are names, or NULL to keep them. Original
# inputs that are still needed follow the named ones.
cut_model <- function(model, inputs, outputs) {
  if (is.null(inputs) && is.null(outputs)) {
    return()
  }
  model$overloads <- NULL
  if (!is.null(outputs)) {
    ports <- find_ports(model, outputs, "outputs")
    # predict() must return an output that the user names, even if it is a loss.
    if (knows_losses(model)) ports$is_loss[] <- FALSE
    model$outputs <- ports
    model$has_guessed_outputs <- FALSE
  }
  named <- infer_ports(model, find_ports(model, as.character(inputs), "inputs"), model$inputs)
  model$inputs <- join_ports(named, needed_inputs(model, named))
  if (!setequal(model$input_order, model$inputs$name)) model$input_order <- inputs
}

# The model's inputs, and the other placeholders, that its outputs need when `fed` are given.
needed_inputs <- function(model, fed = new_ports()) {
  nodes <- reached_nodes(model, join_ports(fed, model$inputs), model$outputs)
  placeholders <- nodes$name[nodes$op %in% c("Placeholder", "PlaceholderV2")]
  join_ports(
    needed_among(model$inputs, model, model$outputs, fed),
    infer_ports(model, new_ports(placeholders))
  )
}

# Those of `inputs` that `fetched` need when `fed` are given. An input is also needed if only the
# mask of its sequences is read.
needed_among <- function(inputs, model, fetched, fed = new_ports()) {
  reached <- reached_nodes(model, fed, fetched)$name
  is_read <- node_of(inputs$tensor) %in% reached & !inputs$tensor %in% fed$tensor
  masks <- masks_of(inputs)
  lacking <- setdiff(masks[node_of(masks) %in% reached], inputs$mask[is_read])
  select_ports(inputs, sort(c(which(is_read), match(lacking, inputs$mask))))
}

# The main graph's nodes between two sets of ports, in the file's order.
reached_nodes <- function(model, fed, fetched) {
  feeds <- unique(c(fed$tensor, masks_of(fed)))
  fetches <- c(fetched$tensor, masks_of(fetched))
  nodes <- .Call(c_model_reachable, model_native(model), feeds, fetches, NULL)
  lapply(nodes, `[`, intersect(order(nodes$id), which(nodes$graph == "")))
}

knows_losses <- function(model) !all(is.na(model$outputs$is_loss))

# The outputs that are not losses. If all are losses, the predictions that they are computed from.
prediction_ports <- function(model) {
  is_loss <- model$outputs$is_loss %in% TRUE
  if (all(is_loss)) model$scored_ports %||% model$outputs else select_ports(model$outputs, !is_loss)
}

# The model without its loss outputs, and without the label inputs that only those need. If
# `newdata` is a list that names every input, the whole model.
predicting_part <- function(model, newdata = NULL, outputs = NULL) {
  check_stored_form(model)
  if (!knows_losses(model)) {
    return(model)
  }
  part <- memoized(model, list("predicting", model$inputs, model$outputs, outputs), {
    ports <- prediction_ports(model)
    if (!is.null(outputs)) ports <- find_ports(model, outputs, "outputs")
    list(
      inputs = needed_among(model$inputs, model, ports),
      outputs = if (is.null(outputs)) infer_ports(model, ports, model$inputs) else model$outputs
    )
  })
  names_all <- !is.data.frame(newdata) && all(model$inputs$name %in% names(newdata))
  is_whole <- identical(part$inputs$name, model$inputs$name) &&
    identical(part$outputs$name, model$outputs$name)
  if (names_all || is_whole) model else copy_model(model, c(part, native = model_native(model)))
}
