# Writes a SavedModel's files to a new folder, or over the SavedModel in an existing one.

# `files` are carried files (file-carrying.R), including the graph. For a model that was read,
# `origin` has its `folder`; its original `graph` file, if that is still equivalent; and that graph
# `with_signatures` for its methods, which a bridge needs in order to be callable.
write_saved_model <- function(path, files, variables, origin = list()) {
  folder <- saved_model_folder(as_path(path))
  is_there <- dir.exists(folder)
  if (!is_there) check_all_carried(files)
  if (!is_there || has_unfinished_write(folder)) {
    replace_files(folder, function(staging) {
      # Another writer may have come first.
      is_there <<- dir.exists(folder)
      if (is_there) {
        return(list())
      }
      new <- join_path(staging, "new")
      write_new_files(files, new)
      if (length(variables) > 0) write_checkpoint_files(variables, saved_model_prefix(new))
      move_steps(new, folder)
    })
  }
  if (is_there) replace_saved_model(normalizePath(folder, "/"), files, variables, origin)
}

saved_model_folder <- function(path) {
  if (basename(path) %in% saved_model_names && is_saved_model_file(path)) path <- dirname(path)
  # In this order, the checks hold even if another writer starts or finishes between them.
  present <- list.files(path, all.files = TRUE, no.. = TRUE)
  is_begun <- has_unfinished_write(saved_model_prefix(path))
  if (is_saved_model_folder(path)) {
    return(path)
  }
  check_extension(path, character(), "a SavedModel, which is a folder with no such extension")
  is_broken_link <- is_symlink(path) && !dir.exists(path)
  if (is_file(path) || (length(present) > 0 && !is_begun) || is_broken_link) {
    problem <- "Can't write a SavedModel at {.file {path}}, which holds something else."
    abort_thaw("file", c(problem, i = "Choose a new folder.", held_model_hint(path)), path = path)
  }
  path
}

replace_saved_model <- function(folder, files, variables, origin) {
  prefix <- saved_model_prefix(folder)
  check_own_files(dirname(prefix), folder)
  is_graph <- names(files) %in% saved_model_names
  new <- list(
    path = join_path(folder, names(files)[is_graph]), bytes = files[is_graph][[1]],
    files = files[!is_graph], variables = variables, with_signatures = origin$with_signatures
  )
  replace_files(prefix, function(staging) {
    old <- find_old_graph(join_path(folder, saved_model_names), new, origin$graph)
    is_in_place <- old$is_same && identical(origin$folder, folder)
    changes <- compare_files(folder, new$files, old, is_in_place)
    fingerprint <- fingerprint_path(folder)
    changed <- join_path(folder, c(changes$added, changes$replaced, changes$removed))
    touched <- c(changed, fingerprint, new$path, old$path, checkpoint_files(prefix))
    check_replaceable(touched, folder, main = c(old$path, new$path)[[1]])

    steps <- stage_saved_model(folder, new, old, changes, staging)
    c(
      removal_steps(fingerprint),
      if (!is.null(steps$graph)) detach_from_blobs(folder, new, old, staging),
      steps$added,
      in_safe_order(steps, old, prefix),
      if (length(variables) == 0) removal_steps(checkpoint_files(prefix))
    )
  })
}

# Gives the steps for in_safe_order(), and those of the files that are only `added`.
stage_saved_model <- function(folder, new, old, changes, staging) {
  prefix <- saved_model_prefix(folder)
  staged <- join_path(staging, "new")
  put <- function(names, like = character()) {
    move_steps(join_path(staged, names), join_path(folder, names), like)
  }
  needs_bridge <- changes$are_coupled || changes_both(old, new$variables, prefix)
  is_needed <- needs_bridge | names(new$files) %in% c(changes$added, changes$replaced)
  graph <- stats::setNames(list(new$bytes), basename(new$path))
  write_new_files(c(Filter(is.raw, new$files[is_needed]), graph), staged)

  steps <- list(
    added = put(changes$added),
    files = c(put(changes$replaced), removal_steps(join_path(folder, changes$removed)))
  )
  if (length(new$variables) > 0) {
    steps$checkpoint <- stage_checkpoint(new$variables, saved_model_prefix(staged), prefix, staging)
  }
  bridge <- if (needs_bridge) join_path(folder, saved_model_names[[1]])
  if (needs_bridge) {
    signed <- new$with_signatures %||% new$bytes
    steps$bridge <- stage_bridge(staged, signed, bridge, prefix, staging)
  }
  if (needs_bridge || !identical(old$bytes, new$bytes)) {
    # A binary graph would hide one in text.
    outdated <- setdiff(c(old$path, bridge), new$path)
    steps$graph <- c(put(names(graph), like = as.character(old$path)), removal_steps(outdated))
  }
  steps
}

# The graph's link identifies the blob folder. Once it is replaced, the other links would be
# refused, so they become copies.
detach_from_blobs <- function(folder, new, old, staging) {
  blobs <- if (!is.null(old$path)) blob_folder_of(old$path)
  if (is.null(blobs)) {
    return(list())
  }
  names <- unique(c(names(new$files), old$assets))
  paths <- c(join_path(folder, as.character(names)), checkpoint_files(saved_model_prefix(folder)))
  paths <- Filter(function(path) is_file(path) && is_within(path, blobs), paths)
  copies <- join_path(staging, paste0("detached-", seq_along(paths), recycle0 = TRUE))
  Map(copy_file, paths, copies)
  move_steps(copies, paths)
}

# The names of the files to be `added`, `replaced` and `removed`. They `are_coupled` if the old and
# new graphs each need their own version of them.
compare_files <- function(folder, files, old, is_in_place) {
  is_extra <- startsWith(as.character(names(files)), "assets.extra")
  is_there <- file.exists(join_path(folder, names(files)))
  is_lost <- vapply(files, is.character, NA)
  # The user may have changed the extras since they were read.
  is_left <- (is_in_place & (is_extra | is_lost)) | (old$is_same & is_lost & is_there)
  check_all_carried(files[!is_left])

  names <- as.character(names(files))
  is_equal <- vapply(seq_along(files), FUN.VALUE = NA, function(i) {
    is_left[[i]] || has_bytes(join_path(folder, names[[i]]), files[[i]])
  })
  replaced <- names[is_there & !is_equal]
  if (is_in_place) check_not_edited(intersect(replaced, old$assets), folder)
  if (!old$is_bridge) check_no_foreign_assets(setdiff(replaced, names[is_extra]), folder, old)
  stale <- if (old$is_same) character() else setdiff(c(keras_metadata_name, old$assets), names)
  # Where the file system ignores case, an old name may lead to a file that is to stay.
  stays <- tolower(valid_text(stale)) %in% tolower(valid_text(names[is_there]))
  stale <- stale[is_file(join_path(folder, stale)) & !stays]
  # Keras's metadata describes one graph, so it must not appear before that graph does.
  is_late <- !is_there & names == keras_metadata_name & !old$is_same
  replaced <- c(replaced, names[is_late])
  coupled <- c(names[!is_extra], keras_metadata_name)
  if (old$is_same) coupled <- setdiff(coupled, keras_metadata_name)
  list(
    added = names[!is_there & !is_equal & !is_late], replaced = replaced, removed = stale,
    are_coupled = !is.null(old$path) && any(c(replaced, stale) %in% coupled)
  )
}

check_not_edited <- function(names, folder) {
  for (path in join_path(folder, names)) {
    abort_thaw("file", c(
      "Can't write the model in place, since {.file {path}} has changed since it was read.",
      i = "Choose a new folder, or read the model again."
    ), path = path)
  }
}

check_no_foreign_assets <- function(replaced, folder, old) {
  for (name in setdiff(replaced, c(keras_metadata_name, old$assets))) {
    # An asset may be a folder.
    if (!is.null(old$path) && !sub("^(assets/[^/]*)/.*", "\\1", name) %in% old$assets) {
      path <- join_path(folder, name)
      abort_thaw("file", c(
        "Can't write the asset {.file {path}}.",
        x = "A file of that name is already there, and the folder's model does not use it.",
        i = "Move it away, or choose a new folder."
      ), path = path)
    }
  }
}
