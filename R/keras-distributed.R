# TimeDistributed. Keras 2 calls the inner layer once, with every step as a row. Keras 3 calls it
# once for each step. Only training can tell the difference, so while the inner layer is built,
# `import$distribution` has:
#
#   rows    the number by which to divide an activity penalty
#   passes  how many times Keras runs the inner layer

keras_time_distributed <- function(x, layer, mask = NULL, training = NA) {
  inner <- layer$children$layer
  import <- layer$import
  around <- import$distribution
  on.exit(import$distribution <- around)
  leading <- sizes_of(flatten_nest(x, is_value)[[1]], 1:2)
  import$distribution <- if (import$is_keras3) {
    list(rows = around$rows %||% leading[[1]], passes = 1)
  } else {
    # To find the mask of an inner model, Keras 2 runs it again.
    list(rows = leading[[1]] * leading[[2]], passes = 1 + inner$class %in% keras_model_classes)
  }
  # Keras 3 calls the inner layer's call() directly, which skips its activity penalty.
  inner$skips_activity <- import$is_keras3
  if (inner$class == "Dense" && !is.null(inner$kind)) {
    with_logits(call_wrapped(inner, x, list(mask = mask), training)[[1]], NULL)
  } else if (import$is_keras3 && is_value(x) && has_batch_normalization(inner)) {
    distribute_by_step(x, layer, mask, training)
  } else {
    distribute_at_once(x, layer, mask, training)
  }
}

# Whether the mask says which of the inner layer's rows enter its batch moments.
masks_rows <- function(mask, x, inner) {
  is_value(mask) && is_value(x) && rank_of(mask) == rank_of(x) - 1 && has_batch_normalization(inner)
}

# In training, each step is normalized by its own moments, and moves the averages.
distribute_by_step <- function(x, layer, mask, training) {
  inner <- layer$children$layer
  import <- layer$import
  notes <- import$notes
  by_step <- function() {
    step <- function(state, slices) {
      list(output = call_wrapped(inner, slices$x, list(mask = slices$mask), training))
    }
    graph_scan(c(x = x, mask = if (masks_rows(mask, x, inner)) mask), NULL, step, axis = 2)$output
  }
  at_once <- function() distribute_at_once(x, layer, mask, FALSE)
  outputs <- lapply(when_training(layer, training, by_step, at_once), with_mask, mask)
  # What was noted inside a branch can't be reached from outside it.
  if (length(import$notes) > length(notes)) {
    import$notes <- notes
    problem <- "holds batch normalization along with an activity penalty."
    note_untrainable(layer, outputs, problem)
  }
  outputs
}

# Each step goes through the inner layer as a row of its own.
distribute_at_once <- function(x, layer, mask, training) {
  inner <- layer$children$layer
  leading <- sizes_of(flatten_nest(x, is_value)[[1]], 1:2)
  join <- function(x) reshape_to(x, c(leading[[1]] * leading[[2]], sizes_of(x)[-(1:2)]))
  part <- function(x) reshape_to(x, c(leading, sizes_of(x)[-1]))
  is_deep <- is_value(mask) && rank_of(mask) > 2
  joined <- one_or_several(lapply(flatten_nest(x, is_value), join))
  kwargs <- list(mask = if (is_deep || masks_rows(mask, x, inner)) join(mask))
  lapply(call_wrapped(inner, joined, kwargs, training), function(y) {
    if (!layer$import$is_keras3 && !is.null(y$mask)) {
      mask <- part(y$mask)
    } else if (!layer$import$is_keras3 && is_deep) {
      mask <- reduce_axes("Any", mask, 3:rank_of(mask))
    }
    with_mask(part(y), if (is_value(mask)) mask)
  })
}
