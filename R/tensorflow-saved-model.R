# The files of a SavedModel besides its graph and its variables.

keras_metadata_name <- "keras_metadata.pb"

# Reads the rest of the folder into the model, so that it can be written after the folder is gone.
# `assets` are those of the MetaGraph that was read. `path` is the graph's file, or NULL.
load_folder <- function(model, assets, path) {
  if (is.null(path)) {
    model$private$extra_files <- unread_assets(model, "was not in the raw vector that was read")
    return()
  }
  folder <- model$private$folder <- normalizePath(dirname(path), "/")
  blobs <- blob_folder_of(path)
  # An asset's bytes are a variable, which the nodes that fill tables read in place of a file.
  for (name in unique(asset_names(assets))) {
    file <- join_path(folder, paste0("assets/", name))
    if (is_file(file)) {
      check_own_files(c(dirname(file), file), folder, blobs)
      variable <- new_variable(name, "string", integer(), read_bytes(file), trainable = FALSE)
      bind_slots(model, stats::setNames(list(variable), paste0("asset:", name)))
    }
  }
  present <- join_path("assets", list.files(join_path(folder, "assets"), all.files = TRUE))
  held <- c("assets/.", "assets/..", asset_paths(model))
  others <- if (!all(present %in% held)) setdiff(named_assets(model$private$bytes), held)
  model$private$extra_files <- read_carried_files(
    folder, c(keras_metadata_name, others, "assets.extra"), blobs
  )
}

# Only the last part of a name counts, so that it cannot lead out of the model's folder.
asset_names <- function(assets) last_component(assets$file)

asset_slots <- function(model) model$slots[startsWith(as.character(names(model$slots)), "asset:")]

asset_paths <- function(model) sub("^asset:", "assets/", names(asset_slots(model)))

asset_files <- function(model) {
  files <- lapply(asset_slots(model), function(asset) string_bytes(as.array(asset)))
  stats::setNames(files, asset_paths(model))
}

# As carried files, the assets that the model does not hold.
unread_assets <- function(model, reason) {
  names <- setdiff(named_assets(model$private$bytes), asset_paths(model))
  stats::setNames(rep(list(reason), length(names)), names)
}

# The paths in its folder of the assets of every MetaGraph. `bytes` are binary.
named_assets <- function(bytes) {
  names <- character()
  for (meta in open_messages(open_message(bytes, "SavedModel")$meta_graphs, "MetaGraphDef")) {
    change_asset_names(meta, function(name) {
      names[[length(names) + 1]] <<- name
      name
    })
  }
  unique(join_path("assets", names[is_inner_path(names)]))
}

# Replaces the file name of each asset in an opened MetaGraph with `change(name)`.
change_asset_names <- function(meta, change) {
  change_asset <- function(bytes) {
    asset <- open_message(bytes, "AssetFileDef")
    asset$filename <- change(c(asset$filename, "")[[1]])
    close_message(asset, "AssetFileDef")
  }
  meta$asset_file_def <- lapply(meta$asset_file_def, change_asset)
  # Where TensorFlow 1 lists them.
  entries <- open_messages(meta$collection_def, "CollectionEntry")
  for (i in which(field_of(entries, "key") == "saved_model_assets")) {
    items <- open_message(open_message(entries[[i]]$value, "CollectionDef")$any_list, "AnyList")
    items <- lapply(open_messages(items$value, "Any"), function(item) {
      `[[<-`(item, "value", change_asset(item$value))
    })
    entries[[i]]$value <- list(any_list = list(value = items))
    meta$collection_def[[i]] <- entries[[i]]
  }
  meta
}
