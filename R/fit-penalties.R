# What a model adds to the loss of its outputs, and what it does to its weights after each step.
# An importer sets these fields, each of which may be NULL:
#
#   loss_terms     tensors that are added to the loss, such as penalties on a layer's output
#   untrainable    sentences, each a reason why fit() must refuse the model
#   output_masks   by an output's tensor, the tensor of its mask
#   output_logits  by an output's tensor, the input of its final softmax or sigmoid, or NA for none
#
# An element of the first two may be named by a tensor, its anchor. It then applies only if the
# outputs need that tensor, so it is dropped when its layer is cut off. A variable has a
# `regularizer` and a `constraint`. With `is_penalized_frozen = FALSE`, its regularizer applies only
# while it is trained.

# The names of the main graph's nodes that are computed on the way to `fetches`.
computed_nodes <- function(model, fetches, feeds = model$inputs$tensor) {
  nodes <- .Call(c_model_reachable, model_native(model), feeds, fetches, NULL)
  setdiff(nodes$name[nodes$graph == ""], node_of(feeds))
}

# The elements of `loss_terms` or `untrainable` that apply when `fetches` are the outputs.
applicable_items <- function(model, field, fetches, feeds = model$inputs$tensor) {
  items <- model[[field]]
  anchors <- rlang::names2(items)
  if (any(nzchar(anchors))) {
    items <- items[!nzchar(anchors) | node_of(anchors) %in% computed_nodes(model, fetches, feeds)]
  }
  unique(as.character(items))
}

# `moving` are the moving averages that training is to update.
check_statistics_can_update <- function(moving) {
  stuck <- Find(function(statistic) isTRUE(statistic$lacks_update), moving)
  if (!is.null(stuck)) {
    abort_thaw("unsupported", c(
      "An earlier version of thaw stored this model, and its batch normalization can't be trained.",
      i = "Read its file again, or give {.code batch_norm = \"frozen\"}."
    ), arg = "batch_norm", variable = stuck$name)
  }
}

check_trainable <- function(model, fetches) {
  problems <- applicable_items(model, "untrainable", fetches)
  if (length(problems) > 0) {
    shown <- sprintf("{printable(problems[[%d]])}", seq_len(min(length(problems), 5)))
    abort_thaw("unsupported", c(
      "Can't train this model as its own framework would.",
      rlang::set_names(shown, "x")
    ), problems = problems)
  }
}

# A model that computes the sum of the regularizers, or NULL if there are none. `trained` are the
# weights being trained. Variables that `fetches` do not need are left out.
penalty_model <- function(model, trained, fetches) {
  penalized <- Filter(store_variables(model$store), f = function(variable) {
    !is.null(variable$regularizer) &&
      (!isFALSE(variable$is_penalized_frozen) || is_among(variable, trained))
  })
  if (length(penalized) > 0) {
    penalized <- Filter(Negate(cut_off_detector(model, fetches)), penalized)
  }
  penalties <- lapply(penalized, function(variable) {
    penalty <- apply_weight_rule(variable, "regularizer", as_value(variable))
    if (!is.null(penalty)) graph_op("Cast", sum(as_value(penalty)), DstT = "float64")
  })
  penalty <- Reduce(`+`, Filter(Negate(is.null), penalties))
  if (!is.null(penalty)) build_model(list(penalty = penalty))
}

# Gives a function that tells whether a variable is cut off: `fetches` do not need its node.
cut_off_detector <- function(model, fetches) {
  handles <- Filter(function(node) !is.null(node$slot), model$fragment$nodes)
  is_needed <- vapply(handles, `[[`, "", "name") %in% computed_nodes(model, fetches)
  unneeded <- model$slots[vapply(handles[!is_needed], `[[`, "", "slot")]
  function(variable) is_among(variable, unneeded)
}

# A `model` that applies the constraints to the weights that have one, and their `indices` in
# `weights`. NULL if none has.
constraint_model <- function(weights) {
  indices <- which(!vapply(weights, function(weight) is.null(weight$constraint), NA))
  if (length(indices) == 0) {
    return(NULL)
  }
  inputs <- Map(paste0("weight", indices), weights[indices], f = function(name, weight) {
    graph_input(name, weight$shape, weight$dtype)
  })
  outputs <- Map(inputs, weights[indices], f = function(input, weight) {
    value <- as_value(apply_weight_rule(weight, "constraint", input), weight$dtype)
    check_fits(value, input, paste0("The constraint of `", printable(weight$name), "`"))
    value
  })
  model <- built_model(outputs, inputs = unname(inputs))
  list(model = model, indices = indices)
}
