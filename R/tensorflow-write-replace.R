# Atomically replaces a graph and its checkpoint, which are several files.
#
# Usually only one of the two changes. When both do, the whole new model first goes into a *pending*
# folder, and the graph is replaced by a *bridge*: the new graph, changed to read from that folder.

# Describes the existing graph, at the first of `paths` that exists. `is_same` means that it has the
# bytes of the `new` graph, or of `origin`, the equivalent file that the model was read from.
find_old_graph <- function(paths, new, origin) {
  path <- Find(is_file, paths)
  if (is.null(path)) {
    return(list(is_same = FALSE, is_bridge = FALSE))
  }
  bytes <- read_bytes(path)
  found <- if (basename(path) %in% saved_model_names) identify_graph(bytes)
  list(
    path = path, bytes = bytes,
    is_same = identical(bytes, new$bytes) || identical(bytes, origin),
    is_bridge = !is.null(pending_folder(path, bytes)),
    assets = if (identical(found$format, "SavedModel")) {
      tryCatch(named_assets(found$bytes), thaw_format_error = function(error) NULL)
    }
  )
}

changes_both <- function(old, variables, prefix) {
  !is.null(old$path) && !old$is_same && length(variables) > 0 && reads_checkpoint(old, prefix)
}

reads_checkpoint <- function(old, prefix) {
  length(checkpoint_files(prefix)) > 0 || is_estimator_graph(old$path)
}

# Orders `steps`, which has entries for the `graph`, the `checkpoint`, other `files` and perhaps a
# `bridge`, so that a whole model is on disk after each.
in_safe_order <- function(steps, old, prefix) {
  order <- if (is.null(old$path) || !reads_checkpoint(old, prefix)) {
    # The checkpoint goes first, since loaders check that an index exists before they restore.
    c("checkpoint", "bridge", "files", "graph")
  } else if (!is.null(steps$bridge)) {
    c("bridge", "files", "checkpoint", "graph")
  } else if (old$is_same) {
    c("graph", "checkpoint", "files")
  } else {
    c("checkpoint", "graph", "files")
  }
  c(do.call(c, unname(steps[order])), removal_steps(work_path(prefix, "pending")))
}

# `staged` is a folder with the whole new model, whose graph is `bytes`. Gives the steps that put
# the bridge at `path`.
stage_bridge <- function(staged, bytes, path, prefix, staging) {
  name <- paste0("pending-", substr(rlang::hash(c(staging, format(Sys.time(), "%s%OS6"))), 1, 12))
  names <- list.files(staged, recursive = TRUE, all.files = TRUE)
  pending <- join_path(staging, name)
  link_files(join_path(staged, names), join_path(pending, names))
  bridge <- join_path(staging, "bridge")
  suffix <- paste0(work_suffixes[["pending"]], "/", name)
  .Call(c_file_write, bridge, bridge_bytes(bytes, suffix, length(v1_shards(prefix)) > 0))
  c(
    move_steps(pending, join_path(work_path(prefix, "pending"), name)),
    move_steps(bridge, path)
  )
}

# `suffix`, appended to the checkpoint's prefix, gives the pending folder. If the old checkpoint
# `has_v1_shards`, a loader passes their pattern instead of the prefix.
bridge_bytes <- function(bytes, suffix, has_v1_shards) {
  found <- identify_graph(bytes)
  if (found$format == "SavedModel") {
    file <- open_message(found$bytes, "SavedModel")
    file$meta_graphs <- lapply(open_messages(file$meta_graphs, "MetaGraphDef"), function(meta) {
      # With an object graph, TensorFlow's Python loader would ignore the graph's restore ops.
      meta <- without_object_graph(meta)
      assets <- paste0("../", saved_model_prefix("."), suffix, "/assets/")
      meta <- change_asset_names(meta, function(name) paste0(assets, name))
      restoring_from(meta, saved_model_prefix(suffix), has_v1_shards)
    })
    return(close_message(file, "SavedModel"))
  }
  meta <- open_meta_graph(found$bytes, found$format)
  meta <- restoring_from(meta, join_path(suffix, "model"), has_v1_shards)
  close_meta_graph(meta, found$format, found$is_text)
}

# Makes an opened MetaGraph add `suffix` to the prefix that it is asked to restore from.
restoring_from <- function(meta, suffix, has_v1_shards) {
  graph <- open_message(meta$graph_def, "GraphDef")
  nodes <- open_messages(graph$node, "NodeDef")
  ops <- field_of(nodes, "op")
  restore_op <- input_node(open_message(meta$saver_def, "SaverDef")$restore_op_name)
  # TensorFlow 2 restores in a function.
  is_call <- field_of(nodes, "name") %in% restore_op & endsWith(ops, "PartitionedCall")
  added <- new_node_list(field_of(nodes, "name"))
  ending <- append_node(added, constant_node("pending/suffix", suffix, "string"))
  for (i in which(ops == "RestoreV2" | is_call)) {
    prefix <- nodes[[i]]$input[[1]]
    if (has_v1_shards) {
      prefix <- append_node(added, new_node(
        "pending/stem", "StaticRegexReplace", prefix,
        attrs = list(pattern = shard_suffix, rewrite = ""), kinds = c("string", "string")
      ))
    }
    nodes[[i]]$input[[1]] <- append_node(added, new_node(
      "pending/prefix", "StringJoin", c(prefix, ending),
      attrs = list(N = 2L), kinds = "int"
    ))
  }
  graph$node <- c(nodes, added$all)
  meta$graph_def <- graph
  meta
}

# Writes a graph or a MetaGraph at `new$path`, and its checkpoint. See find_old_graph() for
# `origin`.
replace_graph <- function(new, variables, prefix, origin) {
  replace_files(prefix, function(staging) {
    old <- find_old_graph(new$path, new, origin)
    if (length(variables) > 0) {
      check_replaceable(c(new$path, checkpoint_files(prefix)), dirname(new$path), new$path)
    }
    staged <- join_path(staging, "new")
    graph <- write_new_files(list(model.meta = new$bytes), staged)
    steps <- list(
      checkpoint = if (length(variables) > 0) {
        stage_checkpoint(variables, join_path(staged, "model"), prefix, staging)
      },
      graph = if (!identical(old$bytes, new$bytes)) move_steps(graph, new$path)
    )
    if (changes_both(old, variables, prefix)) {
      steps$bridge <- stage_bridge(staged, new$bytes, new$path, prefix, staging)
    }
    in_safe_order(steps, old, prefix)
  })
}
