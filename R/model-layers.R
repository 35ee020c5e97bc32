# Groups a model's operators into the layers that summary() and plot() show. A layer is the
# operators that share a name scope. Its name also refers to its result, so it can be given as
# `outputs`.

# Parallel vectors, in the order that they run: the `layer`, the `tensor` and `shape` of its result,
# its `ops`, its count of `parameters`, and the indices of its `inputs`.
model_layers <- function(model, depth = 1) {
  layers_by_depth(model, depth)[[1]]
}

# The tensors of the layers that have these names at any depth, or else of the nodes inside called
# functions that have them; NA for other names.
layer_tensors <- function(model, names) {
  layers <- all_layer_tensors(model)
  tensors <- unname(layers[match(names, names(layers))])
  if (anyNA(tensors)) tensors[is.na(tensors)] <- inner_node_tensors(model, names[is.na(tensors)])
  tensors
}

# By a node's own name, as profile_model() shows it. NA if several calls have a node of that name.
inner_node_tensors <- function(model, names) {
  tensors <- unique(model_steps(model)$values$tensor)
  own <- sub("^.*[|]", "", tensors)
  tensors[match(as_tensor_name(names), replace(own, own %in% own[duplicated(own)], NA))]
}

all_layer_tensors <- function(model) {
  key <- list("layers", model$inputs, model$outputs$tensor, length(model$edits))
  memoized(model, key, {
    unlist(lapply(layers_by_depth(model, Inf), function(x) stats::setNames(x$tensor, x$layer)))
  })
}

# The layers at each depth of scope, the deepest first. A name must mean the same tensor at every
# depth, so each level is told which names the shallower ones have taken.
layers_by_depth <- function(model, depth) {
  steps <- model_steps(model)
  paths <- scope_paths(steps, names(model[["layers"]]))
  steps$name <- join_scopes(paths)
  levels <- list()
  named <- character()
  for (level in seq_len(min(depth, max(lengths(paths) - 1, 1)))) {
    layers <- group_steps(model, steps, scopes_at(paths, level), named)
    named <- c(named, stats::setNames(layers$tensor, layers$layer))
    levels <- c(list(layers), levels)
  }
  levels
}

# Steps --------------------------------------------------------------------------------------------

# A step is an operator on the path from the inputs to the outputs. Gives columns: `name`, `op`,
# `is_input`, the indices of each step's `inputs`, and the count of `parameters` that it is the
# first to use. The model's inputs come first.
#
# `values` lists the results that can be fetched: `tensor`, `dtype`, `shape`, the `step` that makes
# each, and the steps that are its `users`. User 0 means that it is an output of the model.
model_steps <- function(model) {
  model <- predicting_part(model)
  variables <- unname(distinct_objects(model$slots))
  ports <- model$inputs
  outline <- .Call(c_model_outline, model_native(model), ports, model$outputs$tensor, variables)
  nodes <- outline$nodes
  count <- length(nodes$name)
  maker <- rep(seq_len(count), nodes$output_count)
  inputs <- lapply(nodes$operands, function(values) maker[values])
  is_input <- seq_len(count) <= length(ports$name)
  # With an unknown operator the outputs cannot be traced back, so every node that was built is
  # kept.
  is_needed <- seq_len(count) %in% maker[outline$results] | length(unsupported_ops(model)) > 0
  for (i in rev(seq_len(count))) if (is_needed[[i]]) is_needed[inputs[[i]]] <- TRUE
  # An operator may end in a transpose back to the file's layout, which the next operator bypasses.
  # Keep that node, since it gives the result that users can fetch.
  is_bypassed <- !is_needed & nodes$name %in% nodes$name[is_needed] &
    seq_len(count) %in% maker[outline$fetchable$value] & lengths(inputs) == 1
  is_needed <- is_needed | is_bypassed

  # A node that depends only on weights is not a step. Its weights count towards the step that uses
  # it.
  is_step <- is_input
  reads <- nodes$reads
  for (i in which(is_needed & !is_input)) {
    is_step[[i]] <- any(is_step[inputs[[i]]])
    reads[[i]] <- unique(unlist(reads[c(i, inputs[[i]][!is_step[inputs[[i]]]])]))
  }
  step_of <- replace(cumsum(is_step), !is_step, NA)
  steps <- list(
    name = valid_text(replace(nodes$name, is_input, ports$name)[is_step]),
    op = replace(nodes$op, is_input, "input")[is_step],
    is_input = is_input[is_step],
    inputs = lapply(inputs[is_step], function(nodes) step_of[nodes[is_step[nodes]]]),
    parameters = first_use_sizes(reads[is_step], variables),
    values = step_values(
      outline, ports, step_of[maker], nodes$operands[is_step], is_bypassed[is_step]
    )
  )
  name_steps(model, steps)
}

first_use_sizes <- function(reads, variables) {
  sizes <- vapply(variables, function(variable) prod(variable$shape %||% NA), 0)
  counted <- replace(sizes[unlist(reads)], duplicated(unlist(reads)), 0)
  unname(vapply(split(counted, owners_of(reads)), sum, 0, na.rm = TRUE))
}

# For each element of unlist(lists), the index of its list, as a factor.
owners_of <- function(lists) factor(rep(seq_along(lists), lengths(lists)), seq_along(lists))

# `maker` is the step of each value, or NA. A bypassed value has the users of its operand.
step_values <- function(outline, ports, maker, operands, is_bypassed) {
  fed <- c(ports, list(value = seq_along(ports$name)))
  values <- join_ports(fed, outline$fetchable)
  values$step <- maker[values$value]
  used <- factor(c(unlist(operands), outline$results), seq_along(maker))
  users <- c(as.integer(owners_of(operands)), integer(length(outline$results)))
  stands_for <- values$value
  bypassed <- which(is_bypassed[values$step])
  stands_for[bypassed] <- unlist(operands[values$step[bypassed]])
  values$users <- unname(split(users, used))[stands_for]
  select_ports(values, !is.na(values$step))
}

# Scopes -------------------------------------------------------------------------------------------

# Splits each step's name at "/". An outer scope that holds most of the model is dropped, as long as
# there are scopes inside it. A `declared` layer is dropped only if it is itself a model.
scope_paths <- function(steps, declared) {
  whole <- name_leaf(setdiff(declared, name_scope(declared)))
  paths <- strsplit(steps$name[!steps$is_input], "/", fixed = TRUE)
  while (length(paths) > 0) {
    heads <- vapply(paths, `[`, "", 1)
    commonest <- names(which.max(table(heads)))
    is_inside <- heads %in% commonest
    if (mean(is_inside & lengths(paths) > 2) < 0.7 || any(commonest %in% whole)) break
    is_inside <- is_inside & lengths(paths) > 1
    paths[is_inside] <- lapply(paths[is_inside], `[`, -1)
  }
  c(as.list(steps$name[steps$is_input]), paths)
}

# Each step's scope, down to `depth`. A node that has a scope's own name belongs to it, as
# TensorFlow often names a scope's last node that way.
scopes_at <- function(paths, depth) {
  scopes <- join_scopes(Map(utils::head, paths, pmax(1, pmin(depth, lengths(paths) - 1))))
  names <- join_scopes(paths)
  replace(scopes, names %in% scopes, names[names %in% scopes])
}

join_scopes <- function(paths) vapply(paths, paste, "", collapse = "/")

# Layers -------------------------------------------------------------------------------------------

# `named` has the tensors of the names that shallower layers have taken.
group_steps <- function(model, steps, scopes, named) {
  groups <- with_fetchable_results(steps, paste(steps$is_input, scopes))
  leaders <- match(unique(groups), paste(steps$is_input, scopes))
  groups <- match(groups, unique(groups))
  results <- name_results(model, steps, groups, scopes[leaders], named)
  ranks <- order(results$step)
  groups <- match(groups, ranks)
  members <- unname(split(seq_along(groups), groups))
  c(select_ports(results[c("layer", "tensor", "shape")], ranks), list(
    is_input = steps$is_input[leaders][ranks],
    ops = lapply(members, function(i) unique(steps$op[i])),
    parameters = vapply(members, function(i) sum(steps$parameters[i]), 0),
    inputs = Map(members, seq_along(members), f = function(i, own) {
      setdiff(groups[unlist(steps$inputs[i])], own)
    })
  ))
}

# A group with no result that R can hold, such as one that gives only a tensor list, is merged into
# the next group that has one.
with_fetchable_results <- function(steps, groups) {
  kept <- which(groups %in% groups[steps$values$step])
  others <- setdiff(seq_along(groups), kept)
  replace(groups, others, groups[kept[pmin(findInterval(others, kept) + 1, length(kept))]])
}

# Gives each group's name as `layer`, and the `tensor`, `shape` and `step` of its result. That is
# the last value used outside the group, with floats preferred to masks. If the name already refers
# to some other tensor, the group is named after its last node instead.
name_results <- function(model, steps, groups, names, named) {
  values <- steps$values
  group <- groups[values$step]
  leaves <- as.logical(Map(function(users, own) any(c(0, groups)[users + 1] != own),
                           values$users, group))
  ranking <- order(!leaves, !is_float_dtype(values$dtype), -values$step)
  rows <- ranking[match(seq_along(names), group[ranking])]
  declared <- match(names, names(model[["layers"]]))
  open <- which(!steps$is_input[values$step[rows]] & is.na(declared))
  while (length(open) > 0) {
    taken <- named_tensors(model, names[open], "outputs")
    taken[is.na(taken)] <- named[match(names[open][is.na(taken)], names(named))]
    row <- match(taken, values$tensor)
    is_own <- !is.na(row) & group[row] == open & leaves[row] >= leaves[rows[open]]
    rows[open[is_own]] <- row[is_own]
    open <- open[!is.na(taken) & !is_own]
    longer <- steps$name[values$step[rows[open]]]
    is_free <- nchar(longer) > nchar(names[open]) & !longer %in% names
    names[open] <- ifelse(is_free, longer, paste0(names[open], "/output"))
  }
  results <- c(list(layer = names), select_ports(values[c("tensor", "shape", "step")], rows))
  with_declared_results(model, results, which(!is.na(declared)), values)
}

# A result that the file declares for a layer overrides the one that was inferred.
with_declared_results <- function(model, results, indices, values) {
  if (length(indices) == 0) {
    return(results)
  }
  tensors <- named_tensors(model, results$layer[indices], "outputs")
  ports <- infer_ports(model, new_ports(results$layer[indices], tensors), model$inputs)
  results$tensor[indices] <- tensors
  results$shape[indices] <- ports$shape
  steps <- values$step[match(tensors, values$tensor)]
  results$step[indices[!is.na(steps)]] <- steps[!is.na(steps)]
  results
}
