# Puts what is frozen into a MetaGraph that was read from a file.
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

with_trainable_collections <- function(meta, model) {
  changed <- changed_trainable(model)
  if (length(changed) == 0) {
    return(meta)
  }
  entries <- open_messages(meta$collection_def, "CollectionEntry")
  collections <- lapply(entries, function(entry) open_message(entry$value, "CollectionDef"))
  names(collections) <- field_of(entries, "key")
  flags <- c(changed, model$private$noted_trainable)
  edited <- list(
    trainable_variables = trainable_collection(collections, model),
    noting_trainable(collections[[training_collection]], flags[!duplicated(names(flags))])
  )
  names(edited)[[2]] <- training_collection
  edited <- Filter(Negate(is.null), edited)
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

noting_trainable <- function(collection, flags) {
  text <- rawToChar(collection_bytes(collection)[[1]] %||% charToRaw("{}"))
  members <- json_members(text)
  members$trainable <- jsonlite::toJSON(as.list(flags), auto_unbox = TRUE)
  list(bytes_list = list(value = list(charToRaw(enc2utf8(json_object(members))))))
}
