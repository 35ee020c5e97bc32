# A trainer runs steps in C, on the batches of a source (fit-sources.R). It is made from a list of:
#
#   model, penalty   subgraphs: a model's `native` side, and its `feeds` and `fetches`
#   constraint       a subgraph, with the `indices` of its variables
#   objectives       for each, its `factor` and `reduction`, the columns of its `target` and
#                    `weights`, the fetches of its `mask` and `logits`, whether it `finds_logits`,
#                    and a `loss` or else a `custom` subgraph
#   metrics          as metric_specs() gives them
#   variables        the weights to train. None, to evaluate
#   moving           the moving averages to update
#   optimizer        as plan_optimizer() gives it
#   batch_size, fills_batches, size_power, own_gradient_count, skips_other_dense_gradients
#
# src/training/step.h says what they mean. Indices count from 1 here.

# `task` is from new_task().
# `updates`, from plan_updates(), is NULL for a trainer that only evaluates.
local_trainer <- function(task, source, updates = NULL, frame = parent.frame()) {
  model <- task$model
  request <- source$request
  outputs <- vapply(task$objectives, `[[`, "", "output")
  # Fetch the outputs before their padding is zeroed, so that the loss can find their logits. Padded
  # steps get a weight of 0.
  fetches <- (if (!task$is_own_loss) request$unpadded) %||% request$fetches
  fetches <- c(fetches[seq_along(outputs)], task$terms)
  tensors <- vapply(task$objectives, `[[`, "", "tensor")
  extras <- c(model$output_masks[tensors], model$output_logits[tensors])
  fetches <- c(fetches, unname(extras[!is.na(extras)]))
  # Keras also runs the outputs that have no loss, which updates their moving averages.
  if (length(updates$moving) > 0 && all(model$inputs$tensor %in% request$ports$tensor)) {
    fetches <- c(fetches, setdiff(intersect(model$compile$outputs, model$outputs$tensor), tensors))
  }
  request$fetches <- c(fetches, updates$own_gradients)
  check_ops_known(model, request$ports$tensor, request$fetches)
  specs <- lapply(seq_along(outputs), function(i) {
    objective_specs(model, task$objectives[[i]], i, source$targets[[i]], source$weights[[i]])
  })
  metrics <- as.list(unlist(lapply(specs, `[[`, "metrics"), recursive = FALSE))
  is_measured <- lengths(metrics) > 0
  objectives <- lapply(seq_along(outputs), function(i) {
    spec <- specs[[i]]$objective
    spec$mask <- match(model$output_masks[tensors[[i]]] %||% NA, fetches)
    spec$logits <- match(model$output_logits[tensors[[i]]] %||% NA, fetches)
    c(spec, finds_logits = !tensors[[i]] %in% names(model$output_logits))
  })
  # For a loss term that is not a scalar, Keras trains on its sum and reports its mean.
  objectives <- c(objectives, rep(list(list(factor = 1, reduction = "none")), length(task$terms)))

  spec <- list(
    model = subgraph(model, request$ports$tensor, request$fetches),
    penalty = if (!is.null(task$penalty)) subgraph(task$penalty),
    constraint = updates$constraint,
    objectives = objectives,
    metrics = metrics[is_measured],
    variables = updates$variables,
    moving = updates$moving,
    optimizer = updates$optimizer,
    batch_size = source$batch_size,
    fills_batches = source$fills_batches,
    size_power = size_power(task),
    own_gradient_count = length(updates$own_gradients),
    skips_other_dense_gradients = isTRUE(updates$skips_other_dense_gradients)
  )
  pointer <- .Call(c_trainer_create, spec)
  defer(function() .Call(c_training_close, pointer), frame)
  c(spec[c("batch_size", "size_power")], list(
    pointer = pointer, source = source, count = length(source$rows), run = sum_batches,
    is_training = !is.null(updates), metrics = task$metrics[is_measured],
    left_out = names(task$metrics)[!is_measured]
  ))
}

# An epoch's loss is a mean in which each batch is weighted by its size to this power. Keras 3 uses
# 1. Keras 2 multiplies by the size once if there are targets, and once more for a loss with no
# reduction.
size_power <- function(task) {
  if (!isTRUE(task$model$compile$follows_keras2)) {
    return(1)
  }
  is_unreduced <- function(objective) is.list(objective$loss) && objective$loss$reduction == "none"
  (length(task$objectives) > 0) + any(vapply(task$objectives, is_unreduced, NA))
}

# `model` is kept to protect the closures that its native side borrows.
subgraph <- function(model, feeds = model$inputs$tensor, fetches = model$outputs$tensor) {
  list(model = model, native = model_native(model), feeds = feeds, fetches = fetches)
}

# The specs of the `index`th `objective`, and of its `metrics`. `target` and `weights` say which
# columns it has (fit-columns.R).
objective_specs <- function(model, objective, index, target, weights) {
  loss <- objective$loss
  spec <- list(
    factor = objective$factor,
    reduction = if (is.list(loss)) loss$reduction else "sum_over_batch_size",
    target = target$column, weights = weights$loss, loss = if (is.list(loss)) loss,
    custom = if (is.function(loss)) subgraph(custom_loss_model(objective, target$sizes))
  )
  metrics <- if (length(objective$metrics) > 0) {
    metric_specs(model, objective, index, target$sizes, weights)
  }
  list(objective = spec[lengths(spec) > 0], metrics = metrics)
}

# Plans which weights and statistics a step updates, and how. It also creates the optimizer's state
# in `model`. `rate` is as for plan_optimizer().
plan_updates <- function(model, trainable, uses_own_gradients, batch_norm, rate = NULL) {
  weights <- weights_to_train(model, trainable)
  moving <- if (batch_norm == "auto") moving_statistics(model, weights, trainable)
  # A graph's own gradient nodes assume batch statistics, so they are wrong if a normalization layer
  # is frozen.
  pairs <- if (uses_own_gradients && !freezes_layers(model, moving)) assign_grads(model$context)
  own <- pairs$gradient[match_variables(weights, pairs$variable, model)]
  weights <- weights[order(is.na(own %||% seq_along(weights)))]
  constraint <- constraint_model(weights)
  list(
    variables = unname(weights),
    constraint = if (!is.null(constraint)) c(subgraph(constraint$model), constraint["indices"]),
    optimizer = plan_optimizer(model, weights, rate),
    moving = moving,
    own_gradients = find_tensors(model, as.character(own[!is.na(own)]), "outputs"),
    skips_other_dense_gradients = !is.null(pairs) && is.null(trainable)
  )
}

# The variables to train, by name. A partitioned variable is replaced by its parts.
weights_to_train <- function(model, pattern) {
  check_something_to_train(model, pattern)
  variables <- trainable_variables(model, pattern)
  weights <- do.call(c, lapply(names(variables), function(name) {
    parts <- variables[[name]]$parts
    part_names <- paste0(name, "/part_", seq_along(parts) - 1)
    if (is.null(parts)) variables[name] else stats::setNames(parts, part_names)
  }))
  weights <- distinct_objects(weights)
  # Use the framework's order, on which Keras 2's Nadam depends.
  weights[order(match(addresses_of(weights), addresses_of(model$slots[model$weight_order])))]
}

# For each weight, its index in `names`, which are those of variables or their parts. NULL if
# `names` is.
match_variables <- function(weights, names, model) {
  if (is.null(names)) {
    return(NULL)
  }
  own_names <- vapply(model$slots, `[[`, "", "name")
  addresses <- vapply(names, FUN.VALUE = "", function(name) {
    variable <- store_get(model$store, name) %||% model$slots[match(name, own_names)][[1]]
    if (is.null(variable)) {
      problem <- "{.fn assign_grads} names {.code {printable(name)}}, which is not a variable."
      hint <- nearest_names_hint(name, names(model$store))
      abort_thaw("argument", c(problem, hint), variable = name)
    }
    addresses_of(list(variable))
  })
  match(addresses_of(weights), addresses)
}

# The mean `loss` and the metrics over the source's rows, as a named vector. `on_progress` is told
# how many batches have just been run, and the same vector so far.
run_trainer <- function(trainer, shuffle = FALSE, on_progress = function(...) NULL) {
  results <- function(sums) {
    c(loss = sums[[2]] / sums[[1]], metric_results(trainer$metrics, sums[-(1:2)]))
  }
  on_sums <- function(batches, sums) on_progress(batches, results(sums))
  results(trainer$run(trainer, shuffle, on_sums))
}

# A local trainer's `run`. It gives sums that add up over any rows: the batches' weight, their
# weighted loss, and then the metrics'.
sum_batches <- function(trainer, shuffle, on_progress = function(...) NULL) {
  source <- trainer$source
  rows <- if (shuffle) source$rows[sample.int(trainer$count)] else source$rows
  totals <- NULL
  done <- weight <- 0
  for (end in block_ends(trainer$count, source$block_size)) {
    totals <- source$with_block(rows[(done + 1):end], function(block, indices) {
      .Call(c_trainer_run, trainer$pointer, block, indices - 1L, totals)
    })
    sizes <- tabulate(ceiling(seq_len(end - done) / trainer$batch_size))
    weight <- weight + sum(sizes^trainer$size_power)
    done <- end
    if (trainer$is_training && !is.finite(totals[[1]])) break
    on_progress(length(sizes), c(weight, totals))
  }
  c(weight, totals)
}

# The moving averages to update: those of the layers whose `weights` are trained. A layer with no
# weights counts as trained if `pattern` is NULL or matches its statistics.
moving_statistics <- function(model, weights, pattern = NULL) {
  trained <- addresses_of(weights)
  is_statistic <- function(variable) identical(variable$role, "statistic")
  statistics <- distinct_objects(Filter(is_statistic, c(store_variables(model$store), model$slots)))
  matched <- addresses_of(store_variables(model$store)[matches_name(model$store, pattern %||% "")])
  unname(Filter(statistics, f = function(statistic) {
    if (length(statistic$follows) > 0) {
      any(addresses_of(statistic$follows) %in% trained)
    } else {
      is.null(pattern) || addresses_of(list(statistic)) %in% matched
    }
  }))
}

# Whether this fit freezes a normalization layer that the file would train.
freezes_layers <- function(model, moving) {
  isTRUE(model$has_training_form) &&
    length(moving) < length(moving_statistics(model, trainable_variables(model)))
}
