# What callbacks and converters do to a model while it is read. The model keeps it, so that the
# native side can be rebuilt without calling them again:
#
#   edits      for each node that was replaced, its `graph` and `name`, the `fragment` that takes its
#              place, the tensors that are that fragment's `inputs`, and the nodes that are `bypassed`
#   file_axes  by slot, the permutation (from 0) that undoes the transposes of a constant's weight
#
# A site is a node of the file, as src/bridge/sites.h describes it.

replay_edits <- function(model, native) {
  .Call(c_model_swap_back, native, model$file_axes)
  for (edit in model$edits) .Call(c_model_edit, native, edit)
}

# The state of one load, which gives the model its context. If the caller fails, the context loses
# the entries that the load added.
local_editor <- function(model, context, frame = parent.frame()) {
  editor <- new.env(parent = emptyenv())
  editor$model <- model
  editor$context <- model$context <- context
  keys <- names(context)
  undo <- function() {
    failed <- new.env()
    if (identical(returnValue(failed), failed)) drop_entries(context, setdiff(names(context), keys))
  }
  do.call(on.exit, list(as.call(list(undo)), TRUE), envir = frame)

  share_variables(model, context)
  editor$slots <- utils::hashtab("address")
  for (i in rev(seq_along(model$slots))) {
    utils::sethash(editor$slots, model$slots[[i]], names(model$slots)[[i]])
  }
  editor
}

# Binds a slot, and lists the variable under `name` or, if another has that, a name like it.
add_weight <- function(editor, slot, variable, name) {
  model <- editor$model
  bind_slots(model, rlang::set_names(list(variable), slot))
  utils::sethash(editor$slots, variable, slot)
  listed <- store_get(model$store, name)
  if (!identical(listed, variable)) {
    if (!is.null(listed)) name <- unused_name(name, names(model$store))
    store_add(model$store, variable, name = name)
  }
  meet_weight(editor$context, name, variable)
}

unused_name <- function(name, taken) make.unique(c(taken, name), sep = "_")[[length(taken) + 1]]

# The slot of a variable that a fragment uses. A new one cannot be mistaken for a node's.
slot_of <- function(editor, variable) {
  slot <- utils::gethash(editor$slots, variable)
  if (is.null(slot)) {
    slot <- paste0("variable:", length(editor$model$slots) + 1)
    add_weight(editor, slot, variable, variable$name)
  }
  slot
}

# The graph value that stands for one of a site's inputs. Nothing is known after an unknown op.
site_input <- function(input, editor, site) {
  type <- input$type
  if (is.na(type$dtype)) type$dtype <- stated_dtype(editor, site)
  value <- new_parameter(type, sub(":0$", "", input$tensor))
  value$tensor <- input$tensor
  value
}

stated_dtype <- function(editor, site) {
  dtype <- site_attrs(editor$model, site)[["T"]]
  if (rlang::is_string(dtype)) dtype else "float32"
}

site_attrs <- function(model, site) .Call(c_site_attrs, model_native(model), site)

# Puts `values` in the place of a node's outputs. They may depend on `inputs`, from site_input().
replace_node <- function(editor, site, values, inputs, bypassed = character()) {
  flat <- flatten_values(
    values,
    is_parameter = function(value) !is.na(place_among(value, inputs)),
    slot_of = function(variable) slot_of(editor, variable)
  )
  edit <- list(
    graph = site$graph,
    name = site$name,
    fragment = name_after_node(flat$fragment, site$name),
    inputs = vapply(flat$parameters, .subset2, "", "tensor"),
    bypassed = bypassed
  )
  model <- editor$model
  model$edits[[length(model$edits) + 1]] <- edit
  .Call(c_model_edit, model_native(model), edit)
}

# Errors name nodes, and users know those of the file. The node that gives the result has its name.
name_after_node <- function(fragment, name) {
  for (i in seq_along(fragment$nodes)) {
    suffix <- if (i != fragment$results[[1]]) paste0("/", fragment$nodes[[i]]$op, "_", i)
    fragment$nodes[[i]]$name <- paste0(name, suffix)
  }
  fragment
}

# What a callback or a converter returned, as a list of graph values.
returned_values <- function(result, dtypes = character()) {
  if (!is_several(result)) result <- list(result)
  is_tensor <- vapply(result, function(x) has_dtype(x) || (is.atomic(x) && !is.null(x)), NA)
  if (length(result) == 0 || !all(is_tensor)) {
    given <- describe_type(c(result[!is_tensor], list(list()))[[1]]) # nolint: object_usage_linter.
    abort_thaw("argument", "It must return a graph value or a list of them, not {given}.")
  }
  lapply(seq_along(result), function(i) as_value(result[[i]], if (!is.na(dtypes[i])) dtypes[[i]]))
}
