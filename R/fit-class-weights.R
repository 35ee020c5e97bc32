# Turns fit()'s `class_weight` into a weight for each row or step.

check_class_weight <- function(class_weight, objectives) {
  holds <- is.numeric(class_weight) && rlang::is_named(class_weight) &&
    !anyDuplicated(names(class_weight)) && all(is.finite(class_weight) & class_weight >= 0)
  wanted <- "numbers of at least 0 that are named by class"
  check_that(holds, wanted, class_weight, "class_weight", allow_null = TRUE)
  if (!is.null(class_weight) && (length(objectives) != 1 || is.null(objectives[[1]]$loss))) {
    abort_thaw("argument", c(
      "{.arg class_weight} needs one output with classes as its targets.",
      i = "Give each row its class's weight in {.arg sample_weight}."
    ), arg = "class_weight")
  }
}

# The sample `weights`, which may be NULL, times the weight of each class in `target`. `known` are
# the model's classes.
with_class_weights <- function(weights, class_weight, target, objective, known) {
  if (is.null(class_weight)) {
    return(weights)
  }
  classes <- target_classes(target, objective)
  count <- max(count_units(objective), 2)
  labels <- objective$classes %||% if (isTRUE(length(known) == count)) known
  numbers <- weighted_classes(names(class_weight), labels, count)
  factors <- c(as.vector(class_weight), 1)[match(classes, numbers, length(numbers) + 1)]
  sizes <- if (length(weights) > length(factors)) dim(weights) else dim(classes)
  array(factors * as.vector(weights %||% 1), sizes)
}

# The number of the class of each row or step.
target_classes <- function(target, objective) {
  sizes <- dim(target)
  rank <- length(sizes)
  has_no_class_axis <- takes_class_numbers(objective) || isTRUE(count_units(objective) == 1)
  if (rank == 1 || sizes[[rank]] == 1 || has_no_class_axis) {
    return(array(round(target), if (rank > 1 && sizes[[rank]] == 1) sizes[-rank] else sizes))
  }
  axis <- if (rank == length(objective$shape)) loss_class_axis(objective) else rank
  rows <- matrix(aperm(target, c(seq_len(rank)[-axis], axis)), ncol = sizes[[axis]])
  array(max.col(rows, "first") - 1, sizes[-axis])
}

# The numbers of the classes that `names` stand for: all are `labels`, or all are numbers from 0.
weighted_classes <- function(names, labels, count) {
  if (all(names %in% labels)) {
    return(match(names, labels) - 1)
  }
  numbers <- as.double(replace(names, !grepl("^[0-9]+$", names), NA))
  is_stray <- is.na(numbers) | (!is.na(count) & numbers >= count)
  if (any(is_stray)) {
    strays <- setdiff(names, labels) # nolint: object_usage_linter.
    if (is.null(labels)) strays <- names[is_stray]
    labels <- if (!is.null(labels)) printable(labels)
    abort_thaw("argument", c(
      "{.arg class_weight} names {.val {printable(strays)}}, which the model does not have.",
      i = paste("The classes are", if (is.null(labels)) "numbers from 0." else "{.val {labels}}.")
    ), arg = "class_weight")
  }
  numbers
}
