# Checks thaw against the answers of TensorFlow that tools/fixtures/op_cases.py has kept.

# `matching` is a regular expression for the labels of the cases to check, which start with the op.
expect_op_cases <- function(name, matching = "") {
  path <- testthat::test_path("fixtures", "ops", paste0(name, ".pb.xz"))
  bytes <- memDecompress(readBin(path, "raw", file.size(path)), "xz")
  model <- read_model(bytes, outputs = "cases")
  cases <- op_cases(model, matching)
  kept <- unique(unlist(lapply(cases, `[`, c("values", "wanted"))))
  values <- run_model(model, outputs = kept, int64 = "character")
  outputs <- unlist(lapply(cases, `[[`, "outputs"))
  described <- model_outputs(read_model(bytes, outputs = c(kept, outputs)))
  problems <- unlist(lapply(cases, function(case) {
    problem <- op_case_problem(case, model, values) %||% op_description_problem(case, described)
    if (!is.null(problem)) paste0(case$label, "\n  ", problem)
  }))
  testthat::expect(length(problems) == 0, paste(problems, collapse = "\n"))
}

op_cases <- function(model, matching) {
  table <- run_model(model)$cases
  rows <- grep(matching, sub("^case[0-9]+: ", "", table[, 1]))
  stopifnot(length(rows) > 0)
  lapply(rows, function(row) {
    names <- strsplit(table[row, 3:6], " ", fixed = TRUE)
    names(names) <- c("inputs", "values", "outputs", "wanted")
    c(list(label = table[row, 1], tolerance = as.numeric(table[row, 2])), names)
  })
}

op_case_problem <- function(case, model, values) {
  inputs <- stats::setNames(values[case$values], case$inputs)
  run <- function() run_model(model, inputs, case$outputs, int64 = "character")
  got <- tryCatch(run(), thaw_error = identity)
  is_refused <- inherits(got, "thaw_error")
  if (length(case$wanted) == 0) {
    if (!is_refused) "TensorFlow refuses it, and thaw does not."
  } else if (is_refused) {
    conditionMessage(got)
  } else {
    unlist(Map(array_problem, got, values[case$wanted], case$tolerance))[1]
  }
}

# What is told of the outputs before a run must agree with TensorFlow's results too.
op_description_problem <- function(case, described) {
  for (i in seq_along(case$wanted)) {
    got <- match(case$outputs[[i]], described$name)
    want <- match(case$wanted[[i]], described$name)
    if (!identical(described$dtype[[got]], described$dtype[[want]])) {
      return(paste0("The dtype is ", described$dtype[[got]], ", not ", described$dtype[[want]]))
    }
    told <- described$shape[[got]]
    shape <- described$shape[[want]]
    if (!is.null(told) && (length(told) != length(shape) || any(told != shape, na.rm = TRUE))) {
      return(paste0("It is described as (", toString(told), "), not (", toString(shape), ")"))
    }
  }
}

array_problem <- function(got, want, tolerance) {
  shape <- function(x) toString(dim(x) %||% length(x))
  if (shape(got) != shape(want) || typeof(got) != typeof(want)) {
    return(sprintf("%s (%s), not %s (%s)", typeof(got), shape(got), typeof(want), shape(want)))
  }
  agrees <- got == want | (is.na(got) & is.na(want))
  if (is.double(want) || is.complex(want)) {
    agrees <- agrees | (is.finite(want) & abs(got - want) <= tolerance * (abs(want) + 0.1))
  }
  wrong <- utils::head(which(is.na(agrees) | !agrees))
  if (length(wrong) > 0) toString(paste0("[", wrong, "] is ", got[wrong], " not ", want[wrong]))
}
