# What a model adds to the loss of its outputs, and what it does to its weights after each step.
# An importer says so in these fields, each of which may be NULL:
#
#   loss_terms     tensors that are added to the loss, such as penalties on a layer's output
#   untrainable    sentences, each on something that fit() cannot honour
#   output_masks   by an output's tensor, that of the steps which count
#   output_logits  by an output's tensor, the input of its final softmax or sigmoid, or NA for none
#
# An element of the first two may be named by a tensor. It then holds only while the model's outputs
# need that, so it goes when its layer is cut off. A variable has its `regularizer` and its
# `constraint`, and `is_penalized_frozen = FALSE` if the first applies only while it is trained.

# The names of the main graph's nodes that are computed on the way to `fetches`.
computed_nodes <- function(model, fetches, feeds = model$inputs$tensor) {
  nodes <- .Call(c_model_reachable, model_native(model), feeds, fetches, NULL)
  setdiff(nodes$name[nodes$graph == ""], node_of(feeds))
}

# The elements of the model's field that hold when `fetches` are its outputs.
applicable_items <- function(model, field, fetches, feeds = model$inputs$tensor) {
  items <- model[[field]]
  anchors <- rlang::names2(items)
  if (any(nzchar(anchors))) {
    items <- items[!nzchar(anchors) | node_of(anchors) %in% computed_nodes(model, fetches, feeds)]
  }
  unique(as.character(items))
}

# `moving` are the statistics that are to follow the batches.
check_statistics_can_update <- function(moving) {
  stuck <- Find(function(statistic) isTRUE(statistic$lacks_update), moving)
  if (!is.null(stuck)) {
    abort_thaw("unsupported", c(
      "An earlier thaw stored this model without the training form of its batch normalization.",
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

# A model whose output is the sum of the regularizers, or NULL. `trained` are the weights that get a
# step. Those that `fetches` do not need belong to layers that were cut off.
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

# Gives a test of whether a variable has a node that `fetches` do not need.
cut_off_detector <- function(model, fetches) {
  handles <- Filter(function(node) !is.null(node$slot), model$fragment$nodes)
  is_needed <- vapply(handles, `[[`, "", "name") %in% computed_nodes(model, fetches)
  unneeded <- model$slots[vapply(handles[!is_needed], `[[`, "", "slot")]
  function(variable) is_among(variable, unneeded)
}

# A `model` from the values of those weights that have a constraint to their next values, and the
# `indices` of those among `weights`. Or NULL.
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
