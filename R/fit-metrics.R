#' Metrics
#'
#' What [fit()][fit.thaw_model()] and [evaluate()][evaluate.thaw_model()] measure besides the loss.
#' The names and formulas are Keras's. In training, a metric is found from the same pass as the
#' loss, so with dropout on and before each batch's update.
#'
#' | `metrics` | what it is |
#' | --- | --- |
#' | `"accuracy"` | How often the highest unit is the true class. One unit is cut at 0.5 |
#' | `"binary_accuracy"` | The same with each unit cut at 0.5, for labels that are not exclusive |
#' | `"precision"`, `"recall"` | Over all units, each cut at 0.5 |
#' | `"auc"` | The area under the ROC curve, over all units, from 200 thresholds |
#' | `"mae"`, `"mse"`, `"rmse"` | The mean absolute and squared errors, and the root of the second |
#'
#' Keras's other accuracies, its four counts such as `"true_positives"`, and the metrics that it
#' has for its losses also work. As in Keras, a logit too is cut at 0.5, so end a binary classifier
#' with a sigmoid. `"auc"` applies one itself to an output that is trained as logits.
#'
#' `metrics` is a character vector or a list, whose names, if any, name the results. It applies to
#' every output that has a loss, unless it is a list that is named by outputs. With several outputs,
#' each result's name starts with its output's. `character()` asks for none.
#'
#' [write_model()] puts them in a Keras file. If the loss takes class numbers, as it does by default
#' for a factor, it puts only those that Keras can measure on these, such as `"accuracy"`, and
#' names the others in a message.
#'
#' @section Functions:
#' An element of the list may be a `function(y_true, y_pred)`, and must then have a name. It gets
#' each batch as two arrays, with the targets as the loss takes them: a factor becomes class numbers
#' from 0, or one-hot rows. It gives one number, or one for each row, step or element. The result is
#' their mean over all rows. No file can hold such a metric, so [write_model()] leaves it out,
#' with a message.
#'
#' @section A file's metrics:
#' With `metrics = NULL` they are the last fit's, or else the file's, with their names and settings.
#' Only a file's `weighted_metrics` follow `sample_weight` and `class_weight`. One that thaw lacks,
#' or that does not suit the targets, is left out with a message, and stays in a file that is
#' written.
#'
#' Padding never counts. Nor do steps that the model masks, except that Keras 3 counts them in the
#' AUC, precision, recall, the four counts and the RMSE, and so does thaw for its files.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' near <- function(y_true, y_pred) abs(y_true - y_pred) < 2
#' evaluate(model, mtcars, mtcars$mpg, metrics = list("mae", "rmse", near = near))
#' @name metrics
NULL

# A metric is a list of:
#
#   name         what its result is called
#   kind         a name in `metric_kinds`, or "unknown" for a file's metric that thaw lacks
#   settings     all of its kind's
#   loss         if it is the mean of a loss, that loss (fit-losses.R)
#   custom       the user's function, if it is one
#   is_weighted  whether it follows the sample weights
#   entry        the file's description of it, if it came from one
new_metric <- function(name, kind, follows_keras2 = FALSE) {
  loss <- metric_kinds[[kind]]$loss
  list(
    name = name, kind = kind, settings = metric_kinds[[kind]]$settings, is_weighted = FALSE,
    loss = if (!is.null(loss)) new_loss(loss, follows_keras2 = follows_keras2)
  )
}

# Gives each objective its `metrics`: those that are `asked` for, or else the model's.
with_metrics <- function(objectives, model, asked) {
  outputs <- vapply(objectives, `[[`, "", "output")
  has_targets <- !vapply(objectives, function(objective) is.null(objective$loss), NA)
  if (length(asked) > 0 && !any(has_targets)) {
    abort_thaw("argument", c(
      "{.arg metrics} need an output and its targets, but the model computes its own loss.",
      i = "Give {.arg loss} the name of one of Keras's losses, and {.arg y} the targets."
    ), arg = "metrics")
  }
  is_by_output <- is.list(asked) && rlang::is_named(asked) && all(names(asked) %in% outputs) &&
    !any(vapply(asked, is.function, NA))
  objectives[has_targets] <- lapply(objectives[has_targets], function(objective) {
    objective$has_asked_metrics <- !is.null(asked)
    objective$metrics <- if (is.null(asked)) {
      model$compile$metrics[[objective$tensor]]
    } else {
      asked_metrics(if (is_by_output) asked[[objective$output]] else asked, model, objective)
    }
    objective
  })
  objectives
}

asked_metrics <- function(asked, model, objective) {
  wanted <- "names of metrics, or a list of these and named functions"
  check_that(is.character(asked) || is.list(asked), wanted, asked, "metrics", allow_null = TRUE)
  unname(Map(as.list(asked), rlang::names2(asked), f = function(item, name) {
    check_that(is_string(item) || (is.function(item) && nzchar(name)), wanted, item, "metrics")
    if (is.function(item)) {
      return(c(new_metric(name, "custom"), custom = item))
    }
    kind <- metric_kind_named(item)
    if (is.na(kind)) {
      hint <- nearest_names_hint(item, unique(lower_ascii(names(metric_spellings)))) %||%
        c(i = "{.code ?metrics} lists them.")
      abort_thaw("argument", c("{.val {printable(item)}} is not a metric.", hint), arg = "metrics")
    }
    if (kind == "accuracy" && isTRUE(model$compile$follows_keras2)) kind <- accuracy_kind(objective)
    metric <- new_metric(if (nzchar(name)) name else item, kind, model$compile$follows_keras2)
    with_logits_known(metric, is_trained_as_logits(model, objective))
  }))
}

# Keras 2 misreads a bare "accuracy" in an `.h5` file, so its models get the one that is meant.
accuracy_kind <- function(objective) {
  units <- if (length(objective$shape) == 1) 1 else rev(objective$shape)[1]
  if (!isTRUE(units >= 1)) {
    "accuracy"
  } else if (units == 1) {
    "binary_accuracy"
  } else {
    paste0(if (takes_class_numbers(objective)) "sparse_", "categorical_accuracy")
  }
}

is_trained_as_logits <- function(model, objective) {
  loss <- objective$loss
  is.list(loss) && "from_logits" %in% names(loss) &&
    (loss$from_logits %||% (output_meanings(model, objective$output) %in% logit_meanings))
}

with_logits_known <- function(metric, from_logits) {
  if (metric$kind == "auc") metric$settings$from_logits <- from_logits
  if (!is.null(metric$loss)) {
    metric$loss <- with_loss_settings(metric$loss, list(from_logits = from_logits))
  }
  metric
}

# For the trainer ---------------------------------------------------------------------------------

# The metrics of the `index`th objective, as src/bridge/training/metric.c reads them. `sizes` are
# those of its encoded target, and `weights` is from add_weight_columns(). The specs of those that
# can't be measured are NULL.
metric_specs <- function(model, objective, index, sizes, weights) {
  form <- target_form(objective, sizes)
  lapply(objective$metrics, function(metric) {
    if (!can_measure(metric, objective, form)) {
      if (objective$has_asked_metrics) abort_unsuited_metric(metric, objective)
      return(NULL)
    }
    kind <- metric_kinds[[metric$kind]]
    is_column <- length(sizes) == 1 || rev(sizes)[[1]] == 1
    c(metric$settings, list(
      measure = kind$measure, objective = index,
      weights = if (metric$is_weighted) weights$metrics else weights$padding,
      is_masked = kind$is_plain_mean || !isFALSE(model$compile$follows_keras2),
      has_class_numbers = form == "classes" || (kind$is_sparse && is_column),
      loss = metric$loss,
      custom = if (metric$kind == "custom") subgraph(custom_metric_model(metric))
    ))
  })
}

# Whether the target has the output's "elements", the "classes" of its last axis, or "neither".
target_form <- function(objective, sizes) {
  shape <- objective$shape
  if (is.function(objective$loss)) {
    is_like <- function(shape) {
      sizes <- c(sizes, 1)[seq_len(max(length(sizes), length(shape)))]
      shape <- c(shape, 1)[seq_along(sizes)]
      identical(is.na(shape) | shape == sizes | seq_along(sizes) == 1, !logical(length(sizes)))
    }
    is_classes <- length(shape) > 1 && is_like(shape[-length(shape)])
    return(if (is_like(shape)) "elements" else if (is_classes) "classes" else "neither")
  }
  if (!takes_class_numbers(objective)) {
    return("elements")
  }
  is_last <- is.null(shape) || loss_class_axis(objective) == length(shape)
  if (is_last && !objective$loss$name %in% c("ctc", "circle")) "classes" else "neither"
}

can_measure <- function(metric, objective, form) {
  if (metric$kind %in% c("custom", "unknown")) {
    return(metric$kind == "custom")
  }
  # A class that only the loss ignores would be an index out of range.
  ignored <- if (is.list(objective$loss)) objective$loss$ignore_class
  ignores_too <- is.null(ignored) || isTRUE(ignored == metric$loss$ignore_class)
  switch(loss_targets(metric$loss),
    classes = form == "classes" && ignores_too,
    one_hot = form == "elements",
    form != "neither"
  )
}

abort_unsuited_metric <- function(metric, objective) {
  abort_thaw("argument", c(
    "The metric {.val {printable(metric$name)}} does not suit the targets of the loss.",
    i = "Choose another for {.code {printable(objective$output)}}, or give a function."
  ), arg = "metrics")
}

# A model that calls the user's function, and repeats its result for each element of `y_pred`.
custom_metric_model <- function(metric) {
  inputs <- lapply(c("y_true", "y_pred"), graph_input, shape = NULL, dtype = "float64")
  forward <- function(y_true, y_pred) {
    values <- metric$custom(y_true, y_pred)
    if (is_value(values)) values <- run_model(build_model(list(values = values)), list())[[1]]
    holds <- (is.numeric(values) || is.logical(values)) &&
      length(values) %in% c(1, cumprod(dim(y_pred)))
    wanted <- "one number, or one for each row, step or element"
    check_that(holds, wanted, values, paste0(metric$name, "(y_true, y_pred)"))
    array(as.double(values), dim(y_pred))
  }
  values <- user_function(inputs, forward, outputs = inputs[[2]], op_name = metric$name)
  built_model(list(values = values), inputs = inputs)
}

# Results -----------------------------------------------------------------------------------------

# The objectives' metrics in one list, under the names that Keras gives their results.
named_metrics <- function(model, objectives) {
  has_several <- max(length(objectives), length(predicting_part(model)$outputs$name)) > 1
  names <- unlist(lapply(objectives, function(objective) {
    own <- vapply(objective$metrics, `[[`, "", "name")
    is_weighted <- vapply(objective$metrics, `[[`, NA, "is_weighted")
    own <- paste0(ifelse(is_weighted & own %in% own[!is_weighted], "weighted_", ""), own)
    # Keras 2 has put the prefix in some of its files.
    prefix <- if (has_several) paste0(objective$output, "_") else ""
    paste0(ifelse(startsWith(own, prefix), "", prefix), own)
  }))
  metrics <- unlist(lapply(objectives, `[[`, "metrics"), recursive = FALSE)
  taken <- c("epoch", "loss", "val_loss")
  stats::setNames(as.list(metrics), make.unique(c(taken, names), "_")[-seq_along(taken)])
}

note_left_out_metrics <- function(names) {
  if (length(names) > 0) {
    inform_thaw("metrics", c(
      "Leaving out the metric{?s} {.val {printable(names)}}, which thaw can't measure here.",
      i = "Give {.arg metrics} to choose others."
    ))
  }
}

metric_sum_count <- function(metric) {
  switch(metric_kinds[[metric$kind]]$measure,
    curve = 2 * metric$settings$num_thresholds,
    confusion = 4,
    2
  )
}

# A named number for each metric, from the sums of all.
metric_results <- function(metrics, sums) {
  owners <- rep(seq_along(metrics), vapply(metrics, metric_sum_count, 0))
  results <- Map(metrics, split(sums, owners), f = function(metric, sums) {
    metric_kinds[[metric$kind]]$result(sums, metric$settings)
  })
  unlist(results)
}
