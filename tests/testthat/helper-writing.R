# Models from tools/fixtures/writing.py, and ways to stop a writer halfway.

# A copy of one of them, in a folder of its own that goes when the caller returns.
local_written <- local({
  originals <- tempfile("writing")
  function(name, frame = parent.frame()) {
    if (!dir.exists(originals)) {
      archive <- testthat::test_path("fixtures", "writing.tar.xz")
      utils::untar(archive, exdir = originals, tar = "internal")
    }
    local_copy(file.path(originals, name), frame)
  }
})

local_copy <- function(path, frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  file.copy(path, folder, recursive = TRUE, copy.mode = FALSE)
  file.path(folder, basename(path))
}

# Their answer for an `x` of 10.
answer_of <- function(model) c(run_model(model, list(x = matrix(10)), "y")$y)

answer_at <- function(path, ...) answer_of(read_model(path, ...))

# The model, with each of its trainable variables doubled.
doubled <- function(model) {
  for (variable in variable_collection(model_variables(model), "trainable")) {
    assign_variable(variable, 2 * as.array(variable))
  }
  model
}

all_files <- function(folder) list.files(folder, recursive = TRUE, all.files = TRUE)

folder_contents <- function(folder) {
  names <- all_files(folder)
  lapply(stats::setNames(file.path(folder, names), names), file_bytes)
}

# Moves a folder's files into a new store, and leaves links to them. Gives the store.
local_download_cache <- function(folder, frame = parent.frame()) {
  testthat::skip_on_os("windows")
  store <- withr::local_tempdir(.local_envir = frame)
  files <- file.path(folder, all_files(folder))
  blobs <- file.path(store, seq_along(files))
  stopifnot(file.rename(files, blobs), file.symlink(blobs, files))
  store
}

# Runs `write()` in a copy of this process, which is killed just before its `turn`th step.
# Gives whether it was.
is_killed_at <- function(turn, write) {
  job <- parallel::mcparallel(silent = TRUE, {
    lapply(c("take_step", "clear_staging"), function(name) {
      original <- utils::getFromNamespace(name, "thaw")
      utils::assignInNamespace(name, ns = "thaw", value = function(...) {
        turn <<- turn - 1
        if (turn == 0) tools::pskill(Sys.getpid(), tools::SIGKILL)
        original(...)
      })
    })
    write()
    TRUE
  })
  outcome <- suppressWarnings(parallel::mccollect(job))[[1]]
  if (inherits(outcome, "try-error")) stop(outcome)
  is.null(outcome)
}

# `set_up()` makes a new folder with the old model, and gives the path to write and to read. At each
# step, `write(path)` is killed, and `read(path)` must give what it does before or after a whole
# write. The user's files must not change, and the next write must leave what an unbroken one does.
expect_old_or_new <- function(set_up, write, read) {
  testthat::skip_on_os("windows")
  testthat::skip_on_cran()
  start <- function() {
    path <- set_up()
    folder <- if (dir.exists(path)) path else dirname(path)
    mine <- file.path(folder, c("notes.txt", "assets/labels.txt", "variables/codebook.csv"))
    mine <- if (file.exists(file.path(folder, "config.json"))) mine[1] else mine
    for (file in mine) write_bytes(charToRaw("mine"), file)
    list(path = path, folder = folder, mine = mine)
  }
  whole <- start()
  old <- read(whole$path)
  write(whole$path)
  new <- read(whole$path)
  testthat::expect_false(identical(old, new))

  seen <- character()
  repeat {
    trial <- start()
    is_killed <- is_killed_at(length(seen) + 1, function() write(trial$path))
    found <- read(trial$path)
    kind <- if (identical(found, old)) "old" else if (identical(found, new)) "new" else "mix"
    seen <- c(seen, kind)
    write(trial$path)
    is_mended <- identical(read(trial$path), new) && !any(grepl("thaw-", all_files(trial$folder)))
    is_untouched <- all(vapply(trial$mine, has_bytes, NA, charToRaw("mine")))
    if (!is_killed || !is_mended || !is_untouched) break
  }
  testthat::expect_identical(rle(seen)$values, c("old", "new"))
  testthat::expect_true(is_mended)
  testthat::expect_true(is_untouched)
  testthat::expect_identical(all_files(trial$folder), all_files(whole$folder))
}

read_back <- function(model, extension = ".keras") {
  read_model(write_model(model, withr::local_tempfile(fileext = extension)))
}
