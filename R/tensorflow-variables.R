# Gives a TensorFlow graph's slots their variables, with the values of a checkpoint.

# `slots` are columns, as c_tensorflow_open gives them. `reader` may be NULL.
load_variables <- function(model, slots, reader) {
  stated_keys <- vapply(slots$keys, `[`, "", 1)
  slots$key <- stated_keys
  is_unstated <- is.na(stated_keys) & !slots$is_table
  slots$key[is_unstated] <- slots$slot[is_unstated]
  slots$is_stored <- slots$key %in% names(reader)
  if (!is.null(reader)) check_checkpoint_fits(slots, stated_keys, reader, model)

  # Slots share a variable if they are restored from one place, or else have one shared name.
  origin <- paste(slots$key, slots$slice)
  origin[is.na(stated_keys)] <- paste("name", slots$shared_name)[is.na(stated_keys)]
  origin[is.na(stated_keys) & is.na(slots$shared_name)] <- NA
  owner <- match(origin, origin, incomparables = NA)
  owner[is.na(owner)] <- which(is.na(owner))
  is_owner <- owner == seq_along(owner)
  variables <- vector("list", length(owner))
  variables[is_owner] <- lapply(which(is_owner), new_slot_variable, slots)
  # The parts of one tensor are restored together, so that it is read once.
  stored <- which(is_owner & slots$is_stored)
  groups <- split(stored, match(slots$key[stored], slots$key[stored]))
  advance <- local_progress_bar("Reading variables", length(groups), is_watched())
  for (indices in groups) {
    offsets <- lapply(slots$slice[indices], function(slice) parse_slice(slice)$offset)
    restore_slices(variables[indices], reader, slots$key[[indices[[1]]]], offsets)
    advance()
  }
  bind_slots(model, stats::setNames(variables[owner], slots$slot))

  # A variable that a SavedModel does not restore is internal, such as an asset's path, and is not
  # listed.
  is_saved_model <- model$private$container == "SavedModel"
  is_listed <- is_owner & !slots$is_table & (!is_saved_model | !is.na(stated_keys))
  listed_keys <- slots$key[is_listed]
  for (indices in split(which(is_listed), factor(listed_keys, unique(listed_keys)))) {
    list_variable(model$store, variables[indices], slots, indices)
  }
  keys <- stats::setNames(Map(union, slots$key, slots$keys), slots$slot)
  model$private$slot_keys <- keys[!is.na(stated_keys) | (!slots$is_table & !is_saved_model)]
}

check_checkpoint_fits <- function(slots, stated_keys, reader, model) {
  wanted <- !is.na(slots$key) & (model$private$container != "SavedModel" | !is.na(stated_keys))
  # A checkpoint that lacks some variables, such as an optimizer's, harms only runs that need them.
  if (any(wanted) && !any(slots$is_stored)) {
    path <- reader$path
    abort_thaw("format", c(
      "The checkpoint {.file {path}} has none of the graph's variables.",
      i = "The graph has {.code {printable(utils::head(slots$key[wanted], 3))}}.",
      i = "The checkpoint has {.code {printable(utils::head(names(reader), 3))}}."
    ), path = path)
  }
}

new_slot_variable <- function(i, slots) {
  key <- slots$key[[i]]
  name <- if (is.na(key) || !is.na(slots$slice[[i]])) slots$slot[[i]] else key
  dtype <- slots$dtype[[i]]
  trainable <- switch(slots$trainable[[i]],
    unstated = !slots$is_table[[i]] && is_float_dtype(dtype),
    yes = ,
    listed = TRUE,
    FALSE
  )
  new_variable(name, dtype, slots$shape[[i]], trainable = trainable)
}

# "13 4 5,4:0,4" is the full shape, then "start,length" or "-" for each axis.
parse_slice <- function(text) {
  if (is.na(text)) {
    return(NULL)
  }
  if (!grepl("^([0-9]+ )+(-|[0-9]+,[0-9]+)(:(-|[0-9]+,[0-9]+))*$", text, useBytes = TRUE)) {
    abort_thaw("format", "The graph restores a slice {.val {printable(text)}}, which is not valid.")
  }
  words <- strsplit(text, " ", fixed = TRUE)[[1]]
  extents <- strsplit(words[[length(words)]], ":", fixed = TRUE)[[1]]
  starts <- sub("-", "0", sub(",.*", "", extents), fixed = TRUE)
  list(full_shape = as.double(words[-length(words)]), offset = as.double(starts))
}

# Adds the variable of one key to the store. A partitioned one has several `indices` in `slots`.
list_variable <- function(store, variables, slots, indices) {
  key <- slots$key[[indices[[1]]]]
  slices <- lapply(slots$slice[indices], parse_slice)
  variable <- variables[[1]]
  if (!is.null(slices[[1]])) {
    offsets <- lapply(slices, `[[`, "offset")
    in_order <- order(vapply(offsets, sum, 0))
    variable <- new_partitioned_variable(
      key, slices[[1]]$full_shape, variables[in_order], offsets[in_order]
    )
  }
  store_add(store, variable, aliases = stats::na.omit(slots$python_name[indices[[1]]]))
}
