# Puts what is frozen, and the labels (io-labels.R), into a MetaGraph that was read from a file.
#
# TensorFlow 1 keeps it in the collection `trainable_variables`. TensorFlow 2 keeps it in a list
# whose positions also name the checkpoint's values, so that list has to stay as it is. The flags
# therefore go in `thaw_training` (tensorflow-collections.R) as well.

# By name, the flag of each weight that differs from the file's.
changed_trainable <- function(model) {
  if (model$private$container == "GraphDef") {
    return(logical())
  }
  stated <- model$private$file_trainable
  weights <- adjustable_weights(model)
  firsts <- lapply(weights, function(weight) weight$parts[[1]] %||% weight)
  slots <- match(addresses_of(firsts), addresses_of(model$slots[names(stated)]))
  in_file <- stats::setNames(!stated[slots] %in% c("no", "unlisted"), names(weights))
  noted <- model$private$noted_trainable
  flags <- vapply(weights, `[[`, NA, "trainable")
  flags[!is.na(slots) & flags != c(noted, in_file)[names(weights)]]
}

# The members of `thaw_training` that differ from the file's, as lists for JSON.
changed_members <- function(model) {
  changed <- changed_trainable(model)
  flags <- c(changed, model$private$noted_trainable)
  labels <- if (model$private$container != "GraphDef") labels_to_write(model)
  c(
    if (length(changed) > 0) list(trainable = as.list(flags[!duplicated(names(flags))])),
    if (!identical(labels, model$file_labels)) boxed_labels(labels)
  )
}

with_changed_collections <- function(meta, model) {
  members <- changed_members(model)
  if (length(members) == 0) {
    return(meta)
  }
  entries <- open_messages(meta$collection_def, "CollectionEntry")
  collections <- lapply(entries, function(entry) open_message(entry$value, "CollectionDef"))
  names(collections) <- field_of(entries, "key")
  edited <- list()
  if ("trainable" %in% names(members)) {
    edited$trainable_variables <- trainable_collection(collections, model)
  }
  edited[[training_collection]] <- with_members(collections[[training_collection]], members)
  meta$collection_def <- c(
    entries[!names(collections) %in% names(edited)],
    unname(Map(function(key, value) list(key = key, value = value), names(edited), edited))
  )
  meta
}

collection_bytes <- function(collection) {
  if (length(collection$bytes_list) > 0) open_message(collection$bytes_list, "BytesList")$value
}

# NULL if the file has no definitions of variables.
trainable_collection <- function(collections, model) {
  items <- collection_bytes(collections[["variables"]])
  if (length(items) == 0) {
    return(NULL)
  }
  slot_of <- function(items) {
    input_node(field_of(open_messages(items, "VariableDef"), "variable_name"))
  }
  listed <- slot_of(collection_bytes(collections[["trainable_variables"]]))
  is_trained <- vapply(slot_of(items), FUN.VALUE = NA, function(slot) {
    variable <- model$slots[[slot]]
    is_stated <- !is.null(variable) && is_weight(variable)
    if (is_stated) variable$trainable else slot %in% listed
  })
  # A field that comes twice has its last value, and these bytes are `trainable: true`.
  list(bytes_list = list(value = lapply(items[is_trained], c, as.raw(c(0x38, 1)))))
}

with_members <- function(collection, changed) {
  text <- rawToChar(collection_bytes(collection)[[1]] %||% charToRaw("{}"))
  members <- json_members(text)
  members[names(changed)] <- lapply(changed, jsonlite::toJSON, auto_unbox = TRUE, na = "null")
  list(bytes_list = list(value = list(charToRaw(enc2utf8(json_object(members))))))
}
