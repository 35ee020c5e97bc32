# Runs a library that a damaged file can crash or hang in a copy of this process.

# Gives the value of `work(note_progress)`, or signals its error. It gives NULL if the copy dies, or
# goes `patience` seconds without calling `note_progress()`. Where R cannot fork, as on Windows, the
# work is done in this process.
isolate <- function(work, patience) {
  progress <- tempfile("thaw")
  on.exit(unlink(progress))
  job <- tryCatch(start_fork(work, progress), error = function(error) NULL)
  if (is.null(job)) {
    return(work(function() NULL))
  }
  answer <- NULL
  on.exit(if (is.null(answer)) stop_fork(job), add = TRUE, after = FALSE)
  answer <- await_fork(job, progress, patience)
  outcome <- answer[[1]]
  if (inherits(outcome, "error")) stop(outcome)
  if (is.list(outcome)) outcome$value
}

start_fork <- function(work, progress) {
  # By name, since the package has no such function on Windows.
  fork <- getExportedValue("parallel", "mcparallel")
  fork(mc.set.seed = FALSE, silent = TRUE, {
    .Call(c_forget_crash_handlers)
    note_progress <- function() cat(".", file = progress, append = TRUE)
    tryCatch(list(value = work(note_progress)), error = identity)
  })
}

# A list of the fork's value, which is NULL if it died. NULL if it is still running.
collect_fork <- function(job, ...) {
  suppressWarnings(getExportedValue("parallel", "mccollect")(job, ...))
}

# It counts waits and not the clock, which goes on while a laptop sleeps.
await_fork <- function(job, progress, patience) {
  steps <- NA_real_
  idle <- 0
  while (idle < patience) {
    answer <- collect_fork(job, wait = FALSE, timeout = 1)
    if (!is.null(answer)) {
      return(answer)
    }
    latest <- file.size(progress)
    idle <- if (identical(latest, steps)) idle + 1 else 0
    steps <- latest
  }
}

stop_fork <- function(job) {
  tools::pskill(job$pid, tools::SIGKILL)
  collect_fork(job)
}
