# The edits that callbacks and converters make while a model is read. The model keeps them, so its
# native side can be rebuilt without calling them again:
#
#   edits      for each node that was replaced, its `graph` and `name`, the `fragment` in its place,
#              the tensors that are that fragment's `inputs`, and the nodes that are `bypassed`
#   file_axes  by slot, the permutation (from 0) that undoes the transposes of a constant's weight
#
# A site is a node of the file, as src/bridge/building/sites.h describes it.

# An editor holds the state of one read_model() call, and attaches the context to the model. Edits
# reach the native side at once, but the model's lists only in save_edits(), so each takes constant
# time. If the caller fails before close_editor(), the entries that it added to the context are
# removed.
local_editor <- function(model, context, frame = parent.frame()) {
  editor <- new.env(parent = emptyenv())
  editor$model <- model
  editor$context <- model$context <- context
  editor$edits <- growing_list()
  editor$bindings <- growing_list()
  editor$is_closed <- FALSE
  keys <- names(context)
  undo <- function() if (!editor$is_closed) drop_entries(context, setdiff(names(context), keys))
  defer(undo, frame)

  share_variables(model, context)
  editor$slots <- utils::hashtab("address")
  Map(utils::sethash, list(editor$slots), model$slots, names(model$slots))
  editor
}

save_edits <- function(editor) {
  model <- editor$model
  bindings <- editor$bindings$items()
  names(bindings) <- vapply(bindings, `[[`, "", "slot")
  model$slots <- c(model$slots, lapply(bindings, `[[`, "variable"))
  axes <- Filter(Negate(is.null), lapply(bindings, `[[`, "file_axes"))
  model$file_axes <- c(model$file_axes, axes)
  model$edits <- c(model$edits, editor$edits$items())
  editor$edits <- growing_list()
  editor$bindings <- growing_list()
}

# A user's closure may capture the editor, so drop its large fields.
close_editor <- function(editor) {
  save_edits(editor)
  rm("edits", "bindings", "slots", envir = editor)
  editor$is_closed <- TRUE
}

# Binds new slots, and adds each variable to the store. A name that is taken gets a numeric suffix.
# `file_axes` is named by slot.
add_weights <- function(editor, slots, variables, names, file_axes = NULL) {
  model <- editor$model
  native <- model_native(model)
  .Call(c_model_bind, native, stats::setNames(variables, slots))
  if (!is.null(file_axes)) .Call(c_model_swap_back, native, file_axes)
  store <- model$store
  bindings <- editor$bindings
  for (i in seq_along(slots)) {
    slot <- slots[[i]]
    bindings$add(list(slot = slot, variable = variables[[i]], file_axes = file_axes[[slot]]))
    utils::sethash(editor$slots, variables[[i]], slot)
    while (!is.null(store_get(store, names[[i]]))) {
      names[[i]] <- paste0(names[[i]], "_", bindings$count())
    }
    store_add(store, variables[[i]], name = names[[i]])
  }
  attach_weights(editor$context, names, variables)
}

# The slot of a variable that a fragment uses.
slot_of <- function(editor, variable) {
  slot <- utils::gethash(editor$slots, variable)
  if (is.null(slot)) {
    slot <- variable_slot(length(editor$model$slots) + editor$bindings$count() + 1)
    add_weights(editor, slot, list(variable), variable$name)
  }
  slot
}

# The graph value for one of a site's inputs. After an unknown op its dtype cannot be inferred, so
# the node's `T` attribute is used.
site_input <- function(input, editor, site) {
  type <- input$type
  if (is.na(type$dtype)) type$dtype <- stated_dtype(editor, site)
  value <- new_parameter(type, sub(":0$", "", input$tensor))
  value$tensor <- input$tensor
  value
}

stated_dtype <- function(editor, site) {
  dtype <- site_attrs(editor$model, site)[["T"]]
  if (is_string(dtype)) dtype else "float32"
}

site_attrs <- function(model, site) .Call(c_site_attrs, model_native(model), site)

# Replaces a node's outputs with `values`, which may depend on `inputs` from site_input().
replace_node <- function(editor, site, values, inputs, bypassed = character()) {
  flat <- values_to_fragment(
    values,
    is_parameter = function(value) is_among(value, inputs),
    slot_of = function(variable) slot_of(editor, variable)
  )
  edit <- list(
    graph = site$graph,
    name = site$name,
    fragment = rename_edit_nodes(flat$fragment, site$name),
    inputs = vapply(flat$parameters, .subset2, "", "tensor"),
    bypassed = bypassed
  )
  editor$edits$add(edit)
  .Call(c_model_edit, model_native(editor$model), edit)
}

# Names the fragment's nodes after the node that they replace, so that errors use a name that the
# user knows.
rename_edit_nodes <- function(fragment, name) {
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
