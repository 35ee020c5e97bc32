# Puts how a model was last fitted into a copy of its Keras file (keras-write.R), so that Keras goes
# on from there. A model that has not been fitted leaves the file's as it is.

# The `edits` for the HDF5 file, and the text of a new `config` for a `.keras` archive, if any.
keras_training_changes <- function(model, archive, form) {
  if (!all(c("state", "file") %in% names(model[["optimizer"]]))) {
    return(list())
  }
  optimizer <- writable_optimizer(model$optimizer)
  if (is.null(optimizer) && form != "weights") abort_unwritable_optimizer(model$optimizer)
  compile <- if (form == "HDF5") compile_json(archive$compile, model, optimizer, is_archive = FALSE)
  is_listed <- !has_archive_layout(model$private$file)
  has_place <- if (is_listed) form == "HDF5" else optimizer$dialect != "legacy"
  list(
    edits = c(
      if (!is.null(compile)) set_hdf5_text("/", "training_config", compile),
      optimizer_state_edits(model, if (isTRUE(has_place)) optimizer, is_listed)
    ),
    config = if (form %in% c("archive", "folder")) changed_config(archive$config, model, optimizer)
  )
}

abort_unwritable_optimizer <- function(optimizer) {
  abort_thaw("unsupported", c(
    "A Keras 2 file can't hold the optimizer {.val {optimizer$name}} with these settings.",
    i = 'Give the model another first: {.code fit(model, x, y, optimizer = "adam", epochs = 0)}.',
    i = "Or keep it with {.fn saveRDS}."
  ))
}

changed_config <- function(text, model, optimizer) {
  members <- json_members(text)
  old <- members[["compile_config"]]
  members$compile_config <- compile_json(old, model, optimizer, is_archive = TRUE)
  if (!identical(members[["compile_config"]], old)) json_object(members)
}

# The compile settings as JSON. What has not changed keeps its `text`.
compile_json <- function(text, model, optimizer, is_archive) {
  changes <- keras_compile_entries(model)
  if (!identical(described_optimizer(optimizer), optimizer$file$as_read)) {
    key <- if (is_archive) "optimizer" else "optimizer_config"
    changes[[key]] <- optimizer_entry(optimizer, is_archive)
  }
  if (length(changes) == 0) {
    return(text)
  }
  # Some versions of Keras look for each of these.
  required <- c("loss", "loss_weights", "metrics", "weighted_metrics")
  if (!is_archive && optimizer$file$is_old) required <- c(required, "sample_weight_mode")
  members <- json_members(text %||% "{}")
  members[setdiff(required, names(members))] <- "null"
  members[names(changes)] <- lapply(changes, function(x) {
    jsonlite::toJSON(x, auto_unbox = TRUE, null = "null", digits = NA, always_decimal = TRUE)
  })
  json_object(members)
}

# With no `optimizer`, it only removes the state that was there.
optimizer_state_edits <- function(model, optimizer, is_listed) {
  own <- if (!is.null(optimizer)) state_datasets(optimizer, model)
  is_wrapped <- isTRUE(optimizer$file$is_wrapped)
  all <- c(if (is_wrapped) loss_scale_state(optimizer$file[["wrapper"]]), own)
  numbered <- function(x, group) {
    stats::setNames(as.list(x), paste0(group, "/vars/", seq_along(x) - 1, recycle0 = TRUE))
  }
  if (is_listed) {
    replace_hdf5_group("optimizer_weights", all, is_listed = TRUE)
  } else {
    inner <- if (is_wrapped) numbered(own, "/inner_optimizer")
    replace_hdf5_group("optimizer", c(numbered(all, ""), inner))
  }
}

# The text of each member of a JSON object, by its key. Parsing it would not keep Python's numbers.
json_members <- function(text) {
  Encoding(text) <- "bytes"
  outside_strings <- '"(?:[^"\\\\]++|\\\\.)*+"(*SKIP)(*FAIL)|[][{},:]'
  found <- gregexpr(outside_strings, text, perl = TRUE, useBytes = TRUE)[[1]]
  marks <- substring(text, found, found)
  depth <- cumsum((marks %in% c("{", "[")) - (marks %in% c("}", "]")))
  colons <- found[marks == ":" & depth == 1]
  if (length(colons) == 0) {
    return(list())
  }
  borders <- c(found[[1]], found[marks == "," & depth == 1], found[[match(0, depth)]])
  between <- function(from, to) trimws(`Encoding<-`(substring(text, from + 1, to - 1), "UTF-8"))
  keys <- between(utils::head(borders, -1), colons)
  stats::setNames(as.list(between(colons, borders[-1])), substr(keys, 2, nchar(keys) - 1))
}

json_object <- function(members) {
  paste0("{", paste0('"', names(members), '": ', unlist(members), collapse = ", "), "}")
}
