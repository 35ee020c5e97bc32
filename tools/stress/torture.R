# tools/stress/memory adds this file to the package. It collects garbage at every allocation of the
# C code, which shows up an unprotected object. R code is spared, as it would take weeks.

# For each entry point, in each file of tests.
torture_seconds <- 0.5
tortured_seconds <- new.env()

# Makes a function that C calls run at full speed.
spared <- function(f) {
  body(f) <- bquote({
    was_tortured <- gctorture(FALSE)
    on.exit(gctorture(was_tortured))
    .(body(f))
  })
  f
}

abort_from_engine <- spared(abort_from_engine)
abort_in_native <- spared(abort_in_native)
model_native <- spared(model_native)
warn_precision <- spared(warn_precision)
call_forward <- spared(call_forward)
call_backward <- spared(call_backward)

.Call <- function(entry, ...) { # nolint: object_name_linter.
  if (!isNamespaceLoaded("testthat")) {
    return(base::.Call(entry, ...))
  }
  only_keeps <- entry$name == "c_registry_set"
  spare_closure <- function(x) {
    if (is.function(x) && !only_keeps) spared(function(...) x(...)) else x
  }
  arguments <- lapply(list(...), spare_closure)
  key <- paste(entry$name, testthat::get_reporter()$.context)
  spent <- tortured_seconds[[key]] %||% 0
  call <- as.call(c(base::.Call, list(entry), lapply(arguments, enquote)))
  start <- proc.time()[["user.self"]]
  on.exit({
    gctorture(FALSE)
    tortured_seconds[[key]] <- spent + proc.time()[["user.self"]] - start
  })
  gctorture(spent < torture_seconds)
  eval(call)
}
