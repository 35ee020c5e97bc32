# The R side of turning tensors into arrays.

check_int64 <- function(int64) {
  check_choice(int64, c("double", "character", "integer64"))
  if (int64 == "integer64" && !requireNamespace("bit64", quietly = TRUE)) {
    abort_thaw("argument", '{.code int64 = "integer64"} needs the package {.pkg bit64}.')
  }
}

# The engine calls this. `form` is what the integers were turned into.
warn_precision <- function(form) {
  problem <- switch(form,
    double = "Some 64-bit integers were rounded, as a double can't hold them.",
    integer64 = "Some 64-bit integers became `NA`, as an integer64 can't hold them."
  )
  advice <- 'To read a tensor exactly, use `get_tensor(int64 = "character")`.'
  rlang::warn(c(problem, i = advice), class = "thaw_precision_warning")
}
