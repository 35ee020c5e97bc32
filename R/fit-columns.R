# Turns examples (fit-data.R) into the columns of a block of rows: one for each feed of the model,
# and then each objective's target and weights. The `parts` of the examples (split_rows()) share all
# but the weights.

# Gives the columns' `ports` and `values`, and what a trainer needs to know of them:
#
#   request     as plan_request() gives it
#   fixed_size  the only batch size that the graph takes, or NULL
#   targets     for each objective, its target's `column` and `sizes`, if it has one
#   weights     for each part, for each objective, what add_weight_columns() gives
example_columns <- function(task, examples, parts) {
  model <- task$model
  inputs <- examples$inputs
  outputs <- vapply(task$objectives, `[[`, "", "output")
  request <- prepare_request(model, inputs, c(outputs, task$terms))
  is_batched <- lengths(lapply(request$values, dim)) > 0
  columns <- new_columns(request, is_batched)
  targets <- lapply(seq_along(outputs), function(i) {
    add_target(columns, model, task$objectives[[i]], request$masks[[i]], examples)
  })
  weights <- lapply(parts, function(part) {
    Map(task$objectives, targets, f = function(objective, target) {
      given <- examples$weights[[objective$output]]
      all <- with_class_weights(given, part$class_weight, target$values, objective, model$classes)
      add_weight_columns(columns, all, target$steps, part$rows, objective)
    })
  })
  request$values <- request$masks <- NULL
  list(
    ports = columns$ports, values = columns$values, request = request,
    fixed_size = fixed_batch_size(model, names(inputs)[is_batched[seq_along(inputs)]]),
    targets = lapply(targets, function(x) list(column = x$column, sizes = dim(x$values))),
    weights = weights
  )
}

new_columns <- function(request, is_batched) {
  ports <- request$ports
  any_rows <- function(shape) if (length(shape) > 0) replace(shape, 1, NA) else shape
  ports$shape[is_batched] <- lapply(ports$shape[is_batched], any_rows)
  list2env(list(ports = ports, values = unname(request$values)), parent = emptyenv())
}

# Gives the new column's index.
add_column <- function(columns, name, value, dtype) {
  columns$ports <- join_ports(columns$ports, new_ports(name, dtype = dtype))
  columns$values <- c(columns$values, list(value))
  length(columns$values)
}

loss_dtype <- function(objective) if (isTRUE(objective$dtype == "float64")) "float64" else "float32"

# A loss that is a function takes its target in the output's own dtype.
target_dtype <- function(objective) {
  is_own <- is.function(objective$loss) && !is.na(objective$dtype)
  if (is_own) objective$dtype else loss_dtype(objective)
}

# Gives the target's `values` and their `column`, if there is one, and the mask of the `steps` that
# are not padding. The argument `steps` is the output's own mask, or NULL.
add_target <- function(columns, model, objective, steps, examples) {
  if (is.null(objective$loss)) {
    return(list(steps = steps))
  }
  target <- encode_target(examples$y[[objective$output]], objective)
  check_targets(target$values, objective, function() counted_steps(model, objective, examples))
  list(
    values = target$values, steps = common_steps(steps, target$steps),
    column = add_column(columns, "y", target$values, target_dtype(objective))
  )
}

# Gives the columns that weight the `loss`, the weighted `metrics`, and the others, which only leave
# out the `padding`. Each is NULL if it would be all ones.
add_weight_columns <- function(columns, weights, steps, rows, objective) {
  add <- function(x) add_column(columns, "sample_weight", as.array(x), loss_dtype(objective))
  if (all(steps)) {
    column <- if (!is.null(weights)) add(weights)
    return(list(loss = column, metrics = column))
  }
  unpadded <- steps * (weights %||% 1)
  # These weights make the loss a mean over the steps that are not padding.
  loss <- add(unpadded / mean(steps[rows, ]))
  c(list(loss = loss), if (length(objective$metrics) > 0) {
    list(metrics = add(unpadded), padding = add(steps))
  })
}

# Whether each row or step contributes to the loss, or NULL if all do.
counted_steps <- function(model, objective, examples) {
  mask <- unname(model$output_masks[objective$tensor])
  weights <- examples$weights[[objective$output]]
  kept <- if (isTRUE(!is.na(mask))) run_model(model, examples$inputs, outputs = mask)[[1]]
  if (is.null(weights)) kept else as.vector(weights != 0) & as.vector(kept %||% TRUE)
}

# The mask that an output and its target share. Either may be NULL.
common_steps <- function(of_output, of_target) {
  if (!is.null(of_output) && !is.null(of_target) && !identical(of_output, of_target)) {
    abort_thaw("shape", "Each sequence in {.arg y} must be as long as its input.", arg = "y")
  }
  of_output %||% of_target
}
