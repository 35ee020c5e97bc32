# Converts an output's scores to classes and probabilities.

# An Estimator's classifier has several outputs, of which one holds the probabilities.
scoring_outputs <- function(model, outputs) {
  scored <- intersect(c("probabilities", "scores"), outputs)
  is_estimator <- length(scored) > 0 && "classes" %in% outputs && !is.null(example_features(model))
  if (is_estimator) scored[[1]] else outputs
}

# Describes how one output encodes classes. Its `meaning` is one from model-meaning.R, "numbers" for
# class numbers, or "unknown".
new_classifier <- function(model, output) {
  port <- find_ports(model, output, "outputs")
  dtype <- memoized(model, list("dtype", model$inputs, port$tensor), {
    infer_ports(model, port, model$inputs)$dtype
  })
  meaning <- if (grepl("int|bool", dtype)) "numbers" else output_meanings(model, output)
  if (is.na(meaning)) meaning <- "unknown"
  recorded <- model$outputs$meaning[match(port$tensor, model$outputs$tensor)]
  list(
    output = output, meaning = meaning, classes = model$classes,
    is_fitted_to_values = identical(recorded, "values")
  )
}

# Gives the function that turns the one output into predict()'s result.
class_presenter <- function(model, outputs, type) {
  if (length(outputs) > 1) abort_no_scores(type, outputs)
  choose <- if (type == "class") class_decoder else probability_decoder
  lazy_decoder(new_classifier(model, outputs), choose)
}

# The number of units may be unknown before a run, so the decoder is chosen from the first result,
# and again if its shape changes.
lazy_decoder <- function(classifier, choose) {
  force(classifier)
  force(choose)
  decode <- NULL
  known <- NULL
  function(x) {
    sizes <- dim(x)
    if (is.null(known) || length(sizes) != length(known) || any(sizes[-1] != known[-1])) {
      decode <<- choose(classifier, x)
      known <<- sizes
    }
    decode(x)
  }
}

abort_no_scores <- function(type, outputs) {
  abort_thaw("argument", c(
    "{.code type = \"{type}\"} needs one output, with a score for each row and class.",
    i = "Choose one with {.arg outputs}. The model gave {.code {printable(outputs)}}."
  ), arg = "type")
}

# Whether `x` has a vector of numbers, or one label, for each row.
may_be_scores <- function(x) {
  length(dim(x)) %in% 1:2 && (is.numeric(x) || is.logical(x) || is.character(x) && NCOL(x) == 1)
}

class_levels <- function(classifier, count) {
  levels <- classifier$classes %||% as.character(seq_len(count) - 1L)
  if (length(levels) != count) {
    problem <- "The model has {count} classes, but {.arg classes} names {length(levels)}."
    abort_thaw("shape", problem, arg = "classes")
  }
  levels
}

# Gives a function from an output like `x` to a factor.
class_decoder <- function(classifier, x) {
  if (!may_be_scores(x)) abort_no_scores("class", classifier$output)
  units <- NCOL(x)
  is_text <- is.character(x)
  rm(x) # The functions below must not keep it.
  if (is_text) {
    return(function(x) labelled_classes(x, classifier))
  }
  if (units == 1 && classifier$meaning == "numbers") {
    return(function(x) numbered_classes(x, classifier))
  }
  if (units == 1) check_has_classes(classifier)
  levels <- class_levels(classifier, max(units, 2))
  boundary <- class_boundary(classifier$meaning)
  is_doubtful <- units == 1 && classifier$meaning == "unknown"
  function(x) {
    if (is_doubtful) check_probabilities(x, classifier)
    .Call(c_scores_to_classes, x, levels, boundary)
  }
}

labelled_classes <- function(x, classifier) {
  stats::setNames(factor(x, classifier$classes %||% sort(unique(x))), rownames(x))
}

# Numbers from 0, as an ArgMax gives them; or signs.
numbered_classes <- function(x, classifier) {
  codes <- as.integer(if (all(x >= 0, na.rm = TRUE)) x else x > 0) + 1L
  levels <- class_levels(classifier, max(codes, length(classifier$classes), 2, na.rm = TRUE))
  structure(codes, levels = levels, names = rownames(x), class = "factor")
}

# The threshold for an output with one unit. A higher score means the second class.
class_boundary <- function(meaning) if (meaning %in% c(logit_meanings, "margins")) 0 else 0.5

# For an output with one unit.
check_has_classes <- function(classifier) {
  meaning <- classifier$meaning
  if (is.null(classifier$classes) && (meaning == "linear" || meaning == "values")) {
    abort_thaw("argument", c(
      "Output {.code {printable(classifier$output)}} is a regression, which has no classes.",
      i = if (meaning == "linear") "If it is a logit, name them in {.code read_model(classes = )}."
    ), arg = "type")
  }
  if (meaning == "unrecorded") {
    abort_thaw("argument", c(
      "Can't tell whether output {.code {printable(classifier$output)}} is a logit.",
      x = "The version of thaw that fitted the model did not record the loss.",
      i = "Record it with {.code fit(model, x, y, loss = , epochs = 0)}."
    ), arg = "type")
  }
}

check_probabilities <- function(x, classifier) {
  tolerance <- 1e-3 # For rounding.
  if (any(x < -tolerance | x > 1 + tolerance, na.rm = TRUE)) {
    abort_thaw("argument", c(
      "Output {.code {printable(classifier$output)}} is not between 0 and 1.",
      x = "Neither the graph nor a loss says that it holds logits.",
      i = "Use {.code type = \"response\"} to get it as it is."
    ), arg = "type")
  }
}

# Gives a function from an output like `x` to a matrix of probabilities.
probability_decoder <- function(classifier, x) {
  if (!may_be_scores(x)) abort_no_scores("prob", classifier$output)
  units <- NCOL(x)
  if (units == 1) check_has_classes(classifier)
  if (is.character(x) || classifier$meaning %in% c("values", "margins", "numbers")) {
    abort_thaw("argument", c(
      "Output {.code {printable(classifier$output)}} holds neither probabilities nor logits.",
      i = "Use {.code type = \"class\"}, or choose another with {.arg outputs}."
    ), arg = "type")
  }
  score_decoder(classifier, units, is_checked = !classifier$meaning %in% logit_meanings)
}

# Gives a function to a matrix with a column for each class, in which logits become probabilities.
score_decoder <- function(classifier, units, is_checked = FALSE) {
  force(is_checked)
  meaning <- classifier$meaning
  levels <- class_levels(classifier, max(units, 2))
  boundary <- class_boundary(meaning)
  activation <- if (!meaning %in% logit_meanings) {
    "identity"
  } else if (units == 1 || meaning == "binary_logits") {
    "sigmoid"
  } else {
    "softmax"
  }
  function(x) {
    if (is_checked) check_probabilities(x, classifier)
    .Call(c_scores_by_class, x, levels, activation, boundary)
  }
}
