#!/usr/bin/env Rscript
# Truncates and flips bytes in each file of a corpus. Using the damaged model must
# give a result or a thaw_error within seconds. Each case runs in a fork, under a cap of 4 GB. It
# uses the installed thaw, and needs Linux's `prlimit`.
#
# Usage: tools/damage.R [--root=FOLDER] CORPUS [TRIALS-PER-FILE [PATTERN [SEED]]]
#
# A corpus holds `values.R` and `udfs.R`, and folders with a model and a `case.json`. With --root,
# those come from another folder. PATTERN is a regular expression on them. Damaged files that fail
# are kept in build/damaged.

library(thaw)

arguments <- commandArgs(trailingOnly = TRUE)
root <- sub("^--root=", "", grep("^--root=", arguments, value = TRUE))
arguments <- arguments[!startsWith(arguments, "--root=")]
argument <- function(position, default) {
  if (length(arguments) < position) default else arguments[[position]]
}
corpus <- normalizePath(arguments[[1]], mustWork = TRUE)
root <- normalizePath(c(root, corpus)[[1]], mustWork = TRUE)
trials <- as.integer(argument(2, 9))
seed <- as.integer(argument(4, 1))
seconds_per_trial <- 10

helpers <- new.env()
for (name in c("values.R", "udfs.R")) sys.source(file.path(corpus, name), helpers)

# Half of the flips fall near an end, where formats keep their structure.
damage <- function(bytes, trial) {
  size <- length(bytes)
  if (trial %% 3 == 2) {
    return(bytes[seq_len(sample.int(size, 1) - 1)])
  }
  reach <- if (trial %% 3 == 0) min(size, 4096) else size
  places <- sample.int(reach, sample(c(1, 1, 2, 8), 1), replace = TRUE)
  if (stats::runif(1) < 0.5) places <- size + 1 - places
  bytes[places] <- xor(bytes[places], as.raw(sample(c(2^(0:7), 255), length(places), TRUE)))
  bytes
}

# Gives a function that uses the copy of the case in `folder`.
case_user <- function(case, folder) {
  inside <- function(path) if (!is.null(path)) file.path(folder, path)
  run <- if (length(case$runs) > 0) case$runs[[1]]
  inputs <- lapply(lapply(run$inputs, helpers$read_value, case$folder), helpers$exact_input)
  helpers$register_udfs(case)
  function() {
    if (startsWith(case$format, "tf-checkpoint")) {
      return(read_checkpoint(inside(case$path)))
    }
    model <- read_model(
      inside(case$path),
      signature = run$signature, checkpoint = inside(case$checkpoint)
    )
    utils::capture.output(print(model), type = "output")
    # Only then does the HDF5 library change a damaged file.
    if (startsWith(case$format, "keras")) {
      write_model(model, inside(if (case$format == "keras-h5") "copy.h5" else "copy.keras"))
    }
    if (!is.null(run)) run_model(model, inputs, outputs = names(run$outputs))
  }
}

# Time is the processor's, so that a busy machine makes no difference.
outcome <- function(use) {
  seconds <- function() sum(proc.time()[-3])
  setTimeLimit(cpu = seconds_per_trial, transient = TRUE)
  start <- seconds()
  problem <- tryCatch(
    {
      suppressWarnings(suppressMessages(use()))
      "result"
    },
    thaw_error = function(error) "thaw_error",
    error = function(error) paste(conditionMessage(error), "in", deparse(conditionCall(error))[[1]])
  )
  setTimeLimit()
  if (seconds() - start > seconds_per_trial) "too slow" else problem
}

keep_copy <- function(folder, id) {
  kept <- tempfile(paste0(basename(id), "-"), "build/damaged")
  dir.create(kept, recursive = TRUE)
  file.copy(dir(folder, full.names = TRUE), kept, recursive = TRUE)
  kept
}

damage_case <- function(id, folder, files) {
  system2("prlimit", c("--as=4000000000", "--pid", Sys.getpid()))
  set.seed(seed)
  case <- c(jsonlite::read_json(file.path(root, id, "case.json")), folder = file.path(root, id))
  use <- case_user(case, folder)
  unlist(lapply(file.path(folder, files), function(path) {
    original <- readBin(path, "raw", file.size(path))
    on.exit(writeBin(original, path))
    vapply(seq_len(if (length(original) > 0) trials else 0), function(trial) {
      writeBin(damage(original, trial), path)
      got <- outcome(use)
      if (got %in% c("result", "thaw_error")) got else paste0(got, " (", keep_copy(folder, id), ")")
    }, "")
  }))
}

check_case <- function(id) {
  files <- dir(file.path(root, id), recursive = TRUE)
  files <- files[!grepl("^(case[.]json|values/)", files)]
  folder <- tempfile()
  on.exit(unlink(folder, recursive = TRUE))
  lapply(file.path(folder, dirname(files)), dir.create, showWarnings = FALSE, recursive = TRUE)
  file.copy(file.path(root, id, files), file.path(folder, files), copy.mode = FALSE)
  job <- parallel::mcparallel(damage_case(id, folder, files))
  patience <- seconds_per_trial * (3 + trials * length(files))
  got <- suppressWarnings(parallel::mccollect(job, wait = FALSE, timeout = patience))
  if (is.null(got)) tools::pskill(job$pid, tools::SIGKILL)
  if (is.null(got[[1]])) paste0("R died or hung (", keep_copy(folder, id), ")") else got[[1]]
}

# The forks would each load these.
for (package in c("cli", "jsonlite", "rlang")) loadNamespace(package)
try(read_model(raw(1)), silent = TRUE)
invisible(compiler::enableJIT(0)) # Each fork would compile the same functions again.

outcomes <- character()
ids <- dirname(dir(root, "^case[.]json$", recursive = TRUE))
for (id in grep(argument(3, ""), ids, value = TRUE)) {
  got <- check_case(id)
  fine <- got %in% c("result", "thaw_error")
  cat(sprintf("%s: %d of %d fine\n", id, sum(fine), length(got)))
  cat(sprintf("  %s\n", gsub("\\s+", " ", got[!fine])), sep = "")
  outcomes <- c(outcomes, ifelse(fine, got, "failure"))
}
print(table(outcomes))
quit(status = as.integer("failure" %in% outcomes))
