# From a model's scores to a factor.

as_classes <- function(model, results) {
  classes <- model$classes
  scored <- intersect(c("probabilities", "scores"), names(results))
  if (length(scored) > 0 && "classes" %in% names(results) && !is.null(example_features(model))) {
    results <- results[scored[[1]]]
  }
  x <- results[[1]]
  if (length(results) > 1 || !length(dim(x)) %in% 1:2) {
    abort_thaw("argument", c(
      "{.code type = \"class\"} needs one output, with a score for each row and class.",
      i = "Choose one with {.arg outputs}. The model gave {.code {printable(names(results))}}."
    ), arg = "type")
  }
  scores <- matrix(x, nrow(x), prod(dim(x)[-1]))
  if (is.character(x)) {
    return(stats::setNames(factor(x, classes %||% sort(unique(x))), rownames(x)))
  }
  count <- max(ncol(scores), 2)
  if (ncol(scores) != 1) {
    codes <- max.col(scores, "first")
  } else if (holds_class_numbers(model, names(results)) && all(scores >= 0, na.rm = TRUE)) {
    codes <- as.integer(scores) + 1L
    count <- max(codes, length(classes), na.rm = TRUE)
  } else {
    codes <- as.integer(scores > 0.5) + 1L
  }
  levels <- classes %||% as.character(seq_len(count) - 1)
  if (length(levels) != count) {
    problem <- "The model has {count} classes, but {.arg classes} names {length(levels)}."
    abort_thaw("shape", problem, arg = "classes")
  }
  structure(codes, levels = levels, names = rownames(x), class = "factor")
}

# As the output of an ArgMax does, which a cut at 0.5 would get wrong.
holds_class_numbers <- function(model, output) {
  port <- new_ports(output, find_tensors(model, output, "outputs"))
  grepl("int", describe_ports(model, port, model$inputs)$dtype, fixed = TRUE)
}
