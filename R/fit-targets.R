# Converts fit()'s `y` to the arrays that the losses take. fit-objectives.R describes an objective.

is_labels <- function(y) is.factor(y) || is.character(y)

# Sequences of labels as one vector, so that all have the same classes. Any other `y` as it is.
joined_labels <- function(y) {
  if (!is_sequence_list(y) || !all(vapply(y, is_labels, NA))) {
    return(y)
  }
  unlist(if (all(vapply(y, is.factor, NA))) y else lapply(y, as.character))
}

takes_class_numbers <- function(objective) loss_targets(objective$loss) %in% c("classes", "groups")

# The axis of the output that the loss takes for its classes, from 1.
loss_class_axis <- function(objective) {
  is_over_classes <- loss_targets(objective$loss) %in% c("classes", "one_hot")
  (if (is_over_classes) objective$loss$axis else -1) %% length(objective$shape) + 1
}

count_units <- function(objective) {
  shape <- objective$shape
  if (is.null(shape)) NA else if (length(shape) < 2) 1 else shape[[loss_class_axis(objective)]]
}

# The names along the last axis, if they are distinct and are not R's defaults, such as V1 and V2.
target_columns <- function(y) {
  names <- if (is.data.frame(y)) names(y) else if (length(dim(y)) > 1) rev(dimnames(y))[[1]]
  are_distinct <- length(names) > 1 && !anyDuplicated(names) && !anyNA(names) && all(nzchar(names))
  if (are_distinct && !identical(sub("^[VX]", "#", names), paste0("#", seq_along(names)))) names
}

# Names -------------------------------------------------------------------------------------------

# Gives the objective its `classes`, and the order of its `columns` if its targets name them.
# `known` are the model's classes.
with_target_names <- function(objective, y, known) {
  columns <- target_columns(y)
  targets <- loss_targets(objective$loss)
  if (is_labels(y) && targets != "groups") {
    objective$classes <- find_classes(y, objective, known)
  } else if (isTRUE(length(columns) == count_units(objective))) {
    # The model's classes may belong to another output, so a regression uses them only if they
    # overlap its column names.
    are_classes <- length(known) == length(columns) &&
      (targets != "numbers" || any(tolower(columns) %in% tolower(known)))
    objective$columns <- if (are_classes) known else columns
    if (are_classes || targets == "one_hot") objective$classes <- objective$columns
  }
  objective
}

# The label of each unit of an output. These are the model's classes if they include all `labels`.
find_classes <- function(labels, objective, known) {
  levels <- levels(if (is.factor(labels)) labels else factor(labels))
  count <- max(count_units(objective), 2)
  if (is.na(count)) {
    return(known %||% levels)
  }
  if (length(known) == count) {
    if (all(labels %in% c(known, NA))) {
      return(known)
    }
    check_other_classes(levels, known)
  }
  numbers <- as.character(seq_len(count) - 1)
  if (all(levels %in% numbers)) {
    return(numbers)
  }
  if (length(levels) != count) {
    abort_thaw("shape", c(
      "The model has {count} classes, but {.arg y} has {length(levels)} level{?s}.",
      i = "Give {.arg y} a level for each, or name them in {.code read_model(classes = )}."
    ), arg = "y")
  }
  levels
}

# New labels are assigned to the units in order. If they nearly match the model's classes, that
# would silently permute those, so it is an error.
check_other_classes <- function(levels, known) {
  loosely <- function(labels) tolower(trimws(labels))
  if (any(loosely(levels) %in% loosely(known))) {
    strays <- printable(setdiff(levels, known))
    abort_thaw("argument", c(
      "The labels in {.arg y} only nearly match the model's classes.",
      x = "{.val {strays}} {?is/are} not among {.val {printable(known)}}.",
      i = "Spell them as the model does, or name new ones in {.code read_model(classes = )}."
    ), arg = "y", label = strays)
  }
}

# Puts named columns in the objective's order. Those of model.matrix() have a prefix.
in_column_order <- function(y, columns) {
  given <- target_columns(y)
  if (is.null(given) || is.null(columns) || identical(given, columns)) {
    return(y)
  }
  endings <- given[endsWith(given, columns[[1]])]
  prefixes <- c("", substr(endings, 1, nchar(endings) - nchar(columns[[1]])))
  prefix <- Find(function(prefix) setequal(given, paste0(prefix, columns)), prefixes)
  if (is.null(prefix)) {
    abort_thaw("argument", c(
      "The columns of {.arg y} must be {.val {printable(columns)}}, in any order.",
      x = "They are {.val {printable(given)}}.",
      i = "Rename them, or take them in order with {.fn unname}."
    ), arg = "y")
  }
  order <- match(paste0(prefix, columns), given)
  array(matrix(y, ncol = length(given))[, order], dim(y))
}

# Values ------------------------------------------------------------------------------------------

# Gives the `values` of one output's target, and for sequences the mask of their `steps`.
encode_target <- function(y, objective) {
  if (is.data.frame(y)) y <- named_matrix(y)
  check_complete(y, "y")
  if (is.list(y)) {
    return(encode_sequence_target(y, objective))
  }
  y <- if (is_labels(y)) encode_labels(y, objective) else in_column_order(y, objective$columns)
  check_that(is.numeric(y) || is.logical(y), "numbers or a factor", y, "y")
  is_column <- length(dim(y)) < 2 && length(objective$shape) == 2
  sizes <- if (is_column) c(length(y), 1L) else dim(y) %||% length(y)
  list(values = if (identical(dim(y), sizes) && !is.object(y)) y else array(y, sizes))
}

named_matrix <- function(frame) {
  values <- frame_matrix(frame)
  if (identical(dim(values), dim(frame))) colnames(values) <- names(frame)
  values
}

encode_labels <- function(labels, objective) {
  classes <- objective$classes %||% unique(as.character(labels))
  codes <- match(as.character(labels), classes)
  if (anyNA(codes)) {
    label <- printable(as.character(labels[is.na(codes)][[1]]))
    abort_thaw("argument", c(
      "{.arg y} holds {.val {label}}, which is not one of the classes.",
      i = "They are {.val {printable(classes)}}."
    ), arg = "y", label = label)
  }
  sizes <- dim(labels) %||% length(labels)
  if (takes_class_numbers(objective) || isTRUE(count_units(objective) == 1)) {
    return(array(codes - 1L, sizes))
  }
  one_hot <- array(outer(codes, seq_along(classes), `==`), c(sizes, length(classes)))
  if (length(objective$shape) != length(dim(one_hot))) {
    return(one_hot)
  }
  aperm(one_hot, append(seq_along(sizes), length(sizes) + 1, loss_class_axis(objective) - 1))
}

encode_sequence_target <- function(sequences, objective) {
  objective$shape <- objective$shape[-2]
  sequences <- lapply(sequences, function(y) encode_target(y, objective)$values)
  sample <- unique(lapply(sequences, function(y) dim(y)[-1]))
  if (length(sample) != 1) {
    abort_thaw("shape", "The steps of all sequences in {.arg y} must have one shape.", arg = "y")
  }
  padded <- pad_sequences(sequences, sample[[1]], filler = 0)
  list(values = padded$data, steps = padded$steps)
}

check_complete <- function(x, arg) {
  if (anyNA(x, recursive = TRUE)) {
    abort_thaw("argument", c(
      "{.arg {arg}} has missing values.",
      i = "Leave those rows out, as {.fn stats::complete.cases} helps to, or fill them in."
    ), arg = arg)
  }
}

# Checks of targets -------------------------------------------------------------------------------

# What rounding in float32 may add to a probability.
target_tolerance <- 1e-6

# `counts()` gives which rows or steps enter the loss, or NULL for all. The others are padding and
# may be out of range, except for class numbers, which are used as indices.
check_targets <- function(y, objective, counts) {
  targets <- loss_targets(objective$loss)
  check_class_count(objective, targets)
  check_class_form(y, objective, targets)
  limits <- switch(targets,
    probabilities = ,
    one_hot = c(0, 1),
    signs = c(-1, 1),
    counts = c(0, Inf),
    c(-Inf, Inf)
  ) + c(-target_tolerance, target_tolerance)
  extremes <- c(min(y), max(y))
  if (!all(is.finite(extremes))) abort_target(y[!is.finite(y)], "finite numbers", objective)
  if (targets %in% c("classes", "groups")) check_class_numbers(y, objective)
  if (extremes[[1]] < limits[[1]] || extremes[[2]] > limits[[2]]) {
    is_wrong <- (y < limits[[1]] | y > limits[[2]]) & rep_len(counts() %||% TRUE, length(y))
    wanted <- switch(targets,
      counts = "numbers of at least 0",
      signs = "-1 and 1, or 0 and 1, or a factor",
      "numbers from 0 to 1, or a factor"
    )
    if (any(is_wrong)) abort_target(y[is_wrong], wanted, objective)
  }
}

abort_target <- function(wrong, wanted, objective) {
  loss <- loss_name(objective$loss) %||% "function"
  abort_thaw("argument", c(
    "{.arg y} holds {wrong[[1]]}, which is not a valid target for the loss {.code {loss}}.",
    i = "It takes {wanted}."
  ), arg = "y")
}

# A softmax over one unit is always 1, so nothing would be learnt.
check_class_count <- function(objective, targets) {
  if (targets %in% c("one_hot", "classes") && isTRUE(count_units(objective) == 1)) {
    abort_thaw("argument", c(
      "The loss {.code {objective$loss$name}} needs a unit for each class.",
      x = "{.code {printable(objective$output)}} has only one.",
      i = 'For two classes, give {.code loss = "binary_crossentropy"}.'
    ), arg = "loss")
  }
}

# Catches class numbers that were given for one-hot rows, and the reverse.
check_class_form <- function(y, objective, targets) {
  units <- count_units(objective)
  if (is.na(units) || identical(loss_name(objective$loss), "ctc")) {
    return()
  }
  sizes <- dim(y)
  has_axis <- length(sizes) == length(objective$shape) && sizes[[loss_class_axis(objective)]] > 1
  refuse <- function(wanted, found, other) {
    abort_thaw("shape", c(
      "The loss {.code {objective$loss$name}} takes {wanted}, but {.arg y} has {found}.",
      i = 'Give a factor, or {.code loss = "{other}"}.'
    ), arg = "y")
  }
  if (targets == "classes" && has_axis) {
    refuse("the number of a class", "a column for each", "categorical_crossentropy")
  }
  if (targets == "one_hot" && !has_axis && !units %in% sizes[-1]) {
    wanted <- paste("a column for each of the", units, "classes")
    refuse(wanted, "one number", "sparse_categorical_crossentropy")
  }
}

check_class_numbers <- function(y, objective) {
  count <- count_units(objective)
  is_outside <- loss_targets(objective$loss) == "classes" & (y < 0 | (!is.na(count) & y >= count))
  wrong <- setdiff(y[y != round(y) | is_outside], objective$loss$ignore_class)
  if (length(wrong) > 0) {
    abort_thaw("argument", c(
      "{.arg y} holds {wrong[[1]]}, which is not the number of a class.",
      i = "Classes count from 0, and the model has {count}. Or give a factor."
    ), arg = "y")
  }
}
