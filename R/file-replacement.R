# The one way in which thaw changes a user's files. See docs/writing.md.
#
# A writer makes all its new files in a staging folder, and gives a list of steps. Each step is one
# rename. The writer orders them so that a whole model is on disk after every step.

# The suffixes of a write's temporary files. If it is killed, the next write removes them.
work_suffixes <- c(lock = ".thaw-lock", staging = ".thaw-staging", pending = ".thaw-pending")

work_path <- function(stem, kind) paste0(stem, work_suffixes[[kind]])

has_unfinished_write <- function(stem) any(file.exists(paste0(stem, work_suffixes)))

# Calls `stage(folder)`, and takes the steps that it gives. `stem` is the path that is locked, so
# that writers of one model take turns.
replace_files <- function(stem, stage) {
  new_folders <- create_folder(dirname(stem))
  # If the write fails, this removes the folders that it created, which are then empty.
  on.exit(suppressWarnings(file.remove(new_folders)))
  lock <- wait_for_lock(stem)
  on.exit(.Call(c_lock_release, lock), add = TRUE, after = FALSE)
  on.exit(clear_staging(stem), add = TRUE, after = FALSE)
  staging <- new_staging_folder(stem)

  with_stem_in_errors(stem, {
    steps <- stage(staging)
    for (step in steps) prepare_step(step)
    discarded <- join_path(staging, paste0("discarded-", seq_along(steps)))
    suspendInterrupts(for (i in seq_along(steps)) take_step(steps[[i]], discarded[[i]]))
  })
}

# `write(staged)` writes one file in the staging folder, which then replaces `path`.
replace_file <- function(path, write) {
  path <- file_to_replace(path)
  replace_files(path, function(staging) {
    staged <- join_path(staging, "new")
    write(staged)
    move_steps(staged, path)
  })
}

# Each file gets the permissions of the one that it replaces, or else of the first of `like`.
move_steps <- function(from, to, like = character()) {
  like <- utils::head(like[is_file(like)], 1)
  unname(Map(from, to, f = function(from, to) {
    list(from = from, to = to, like = if (is_file(to)) to else like)
  }))
}

removal_steps <- function(paths) lapply(paths, function(path) list(to = path))

# Does everything that can fail, before any file is changed.
prepare_step <- function(step) {
  if (!is.null(step$from) && dir.exists(step$to)) abort_folder_in_the_way(step$to)
  folder <- dirname(step$to)
  is_change <- !is.null(step$from) || file.exists(step$to)
  if (is_change && is_read_only_folder(folder)) {
    problem <- "Can't write {.file {step$to}}, which is in a read-only folder."
    abort_thaw("file", problem, path = step$to)
  }
  if (length(step$like) > 0) .Call(c_file_copy_permissions, step$like, step$from)
  .Call(c_files_hold, step$to)
}

# On Windows, R's answer is not to be trusted for a network drive.
is_read_only_folder <- function(folder) {
  !is_windows() && dir.exists(folder) && file.access(folder, 2) != 0
}

# A file is removed by moving it away, which Windows allows even while it is open.
take_step <- function(step, discarded) {
  if (!is.null(step$from)) {
    create_folder(dirname(step$to))
    .Call(c_file_move, step$from, step$to)
  } else if (file.exists(step$to)) {
    .Call(c_file_move, step$to, discarded)
  }
}

abort_folder_in_the_way <- function(path, hint = NULL) {
  problem <- "Can't write a file at {.file {path}}, which is a folder."
  abort_thaw("file", c(problem, hint), path = path)
}

# Errors name the user's path, not the staging folder.
with_stem_in_errors <- function(stem, code) {
  withCallingHandlers(code, thaw_file_error = function(error) {
    staged <- error[["path"]]
    if (isTRUE(grepl(work_suffixes[["staging"]], staged, fixed = TRUE, useBytes = TRUE))) {
      error$message <- gsub(printable(staged), printable(stem), error$message, fixed = TRUE)
      error$path <- stem
      rlang::cnd_signal(error)
    }
  })
}

wait_for_lock <- function(stem) {
  path <- work_path(stem, "lock")
  pause <- 0.02
  for (attempt in seq_len(limit_on("lock_seconds") / pause)) {
    # A writer that failed may have removed the folder, and Windows denies access to a lock file for
    # a moment while it is being removed.
    create_folder(dirname(path))
    lock <- tryCatch(.Call(c_lock_try, path), thaw_file_error = function(error) {
      if (attempt < 5) {
        return(NULL)
      }
      abort_thaw("file", "Can't write {.file {stem}}.", path = stem, parent = error)
    })
    if (!is.null(lock)) {
      return(lock)
    }
    Sys.sleep(pause)
  }
  abort_thaw("file", c(
    "Can't write {.file {stem}}, which another process is still writing.",
    i = "If none is, remove {.file {path}}."
  ), path = stem)
}

# The folder is private, since its files do not have their final permissions yet. Each write gets
# its own subfolder, because Windows cannot delete a discarded file that a variable store still has
# open.
new_staging_folder <- function(stem) {
  clear_staging(stem)
  folder <- join_path(work_path(stem, "staging"), basename(tempfile("w")))
  check_file_change(dir.create(folder, recursive = TRUE, mode = "0700"), stem)
  folder
}

clear_staging <- function(stem) {
  # With `force`, Windows removes read-only files. Elsewhere it would change a file's other links.
  unlink(work_path(stem, "staging"), recursive = TRUE, force = is_windows(), expand = FALSE)
}

# `bytes` is a raw vector, or extents (file-extents.R).
write_bytes <- function(bytes, path) {
  extents <- if (is.raw(bytes)) raw_extents(list(bytes)) else bytes
  replace_file(path, function(staged) .Call(c_extents_write, staged, extents))
}

# Where to write a model of one file. A link to a neighbour is followed, and one in a download cache
# is replaced.
file_to_replace <- function(path) {
  if (dir.exists(path)) abort_folder_in_the_way(path)
  folder <- dirname(path)
  if (!leads_out(path, folder)) {
    return(if (is_symlink(path)) normalizePath(path, "/") else path)
  }
  if (!is_in_download_cache(path)) {
    real <- if (file.exists(path)) normalizePath(path, "/") # nolint: object_usage_linter.
    abort_thaw("file", c(
      "Can't write {.file {path}}, which is a link that leads out of its folder.",
      i = if (!is.null(real)) "To replace what it leads to, write to {.file {real}}."
    ), path = path)
  }
  path
}

# A cache names its blobs by hash, with no extension. A folder whose files all link into one blob
# folder also counts.
is_in_download_cache <- function(path) {
  blobs <- blob_folder_of(path)
  if (is.null(blobs)) {
    return(FALSE)
  }
  is_blob <- !is.null(file_extension(path)) && is.null(file_extension(normalizePath(path)))
  names <- setdiff(list.files(dirname(path), all.files = TRUE), work_path(basename(path), "lock"))
  files <- Filter(is_file, join_path(dirname(path), names))
  is_blob || (length(files) > 1 && all(vapply(files, is_within, NA, blobs)))
}
