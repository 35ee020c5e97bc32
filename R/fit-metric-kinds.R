# Keras's metrics. The engine adds up a few sums over the batches (src/training/metric.h), and a
# kind's `result` makes one number of them.

# `class` is Keras's name for it, and `measure` the engine's. The other arguments are its settings,
# with their defaults. Keras 3 gives a mask only to a kind that `is_plain_mean`.
metric_kind <- function(class, measure, ..., result = mean_of_sums, loss = NULL,
                        is_sparse = FALSE, is_plain_mean = identical(result, mean_of_sums)) {
  list(
    class = class, measure = measure, settings = list(...), result = result, loss = loss,
    is_sparse = is_sparse, is_plain_mean = is_plain_mean
  )
}

ratio_or_zero <- function(x, y) replace(x / y, y == 0, 0)

mean_of_sums <- function(sums, settings) ratio_or_zero(sums[[1]], sums[[2]])

# `f` takes the counts of true and false negatives and positives.
confusion_kind <- function(class, f) {
  metric_kind(class, "confusion", threshold = 0.5, result = function(sums, settings) {
    f(tn = sums[[1]], fp = sums[[2]], fn = sums[[3]], tp = sums[[4]])
  })
}

area_under_curve <- function(sums, settings) {
  above <- apply(matrix(sums, ncol = 2), 2, function(buckets) rev(cumsum(rev(buckets))))
  fp <- above[, 1]
  tp <- above[, 2]
  if (settings$curve == "PR" && settings$summation_method == "interpolation") {
    return(interpolated_precision_area(tp, tp + fp))
  }
  recall <- ratio_or_zero(tp, tp[[1]])
  x <- if (settings$curve == "PR") recall else ratio_or_zero(fp, fp[[1]])
  y <- if (settings$curve == "PR") ratio_or_zero(tp, tp + fp) else recall
  left <- y[-length(y)]
  heights <- switch(settings$summation_method,
    interpolation = (left + y[-1]) / 2,
    minoring = pmin(left, y[-1]),
    majoring = pmax(left, y[-1])
  )
  sum(-diff(x) * heights)
}

# Between two thresholds the true positives, not the precision, are taken to be linear in the
# `predicted` positives (Davis and Goadrich, 2006).
interpolated_precision_area <- function(tp, predicted) {
  gained <- -diff(tp)
  slope <- ratio_or_zero(gained, pmax(-diff(predicted), 0))
  intercept <- tp[-1] - slope * predicted[-1]
  before <- predicted[-length(predicted)]
  growth <- ifelse(before > 0 & predicted[-1] > 0, before / predicted[-1], 1)
  ratio_or_zero(sum(slope * (gained + intercept * log(growth))), tp[[1]])
}

loss_metric_kinds <- function(...) {
  classes <- c(...)
  Map(classes, names(classes), f = function(class, loss) metric_kind(class, "loss", loss = loss))
}

metric_kinds <- c(
  list(
    accuracy = metric_kind(NA_character_, "accuracy", threshold = 0.5),
    equality = metric_kind("Accuracy", "equality"),
    binary_accuracy = metric_kind("BinaryAccuracy", "binary_accuracy", threshold = 0.5),
    categorical_accuracy = metric_kind("CategoricalAccuracy", "class_accuracy"),
    sparse_categorical_accuracy = metric_kind(
      "SparseCategoricalAccuracy", "class_accuracy",
      is_sparse = TRUE
    ),
    top_k_categorical_accuracy = metric_kind("TopKCategoricalAccuracy", "top_k", k = 5),
    sparse_top_k_categorical_accuracy = metric_kind(
      "SparseTopKCategoricalAccuracy", "top_k",
      k = 5, is_sparse = TRUE
    ),
    auc = metric_kind(
      "AUC", "curve",
      num_thresholds = 200, curve = "ROC", summation_method = "interpolation", from_logits = FALSE,
      result = area_under_curve
    ),
    precision = confusion_kind("Precision", function(tp, fp, ...) ratio_or_zero(tp, tp + fp)),
    recall = confusion_kind("Recall", function(tp, fn, ...) ratio_or_zero(tp, tp + fn)),
    true_positives = confusion_kind("TruePositives", function(tp, ...) tp),
    true_negatives = confusion_kind("TrueNegatives", function(tn, ...) tn),
    false_positives = confusion_kind("FalsePositives", function(fp, ...) fp),
    false_negatives = confusion_kind("FalseNegatives", function(fn, ...) fn),
    root_mean_squared_error = metric_kind(
      "RootMeanSquaredError", "loss",
      loss = "mean_squared_error", result = function(sums, settings) sqrt(mean_of_sums(sums))
    ),
    # The loss of this name is its negative.
    cosine_similarity = metric_kind(
      "CosineSimilarity", "loss",
      loss = "cosine_similarity", result = function(sums, settings) -mean_of_sums(sums),
      is_plain_mean = TRUE
    ),
    custom = metric_kind(NA_character_, "function")
  ),
  loss_metric_kinds(
    mean_squared_error = "MeanSquaredError", mean_absolute_error = "MeanAbsoluteError",
    mean_absolute_percentage_error = "MeanAbsolutePercentageError",
    mean_squared_logarithmic_error = "MeanSquaredLogarithmicError", log_cosh = "LogCoshError",
    poisson = "Poisson", kl_divergence = "KLDivergence", hinge = "Hinge",
    squared_hinge = "SquaredHinge", categorical_hinge = "CategoricalHinge",
    binary_crossentropy = "BinaryCrossentropy",
    categorical_crossentropy = "CategoricalCrossentropy",
    sparse_categorical_crossentropy = "SparseCategoricalCrossentropy"
  )
)

# Maps every name of a metric to that of its kind.
metric_spellings <- local({
  classes <- stats::na.omit(vapply(metric_kinds, `[[`, "", "class"))
  aliases <- c(
    acc = "accuracy", rmse = "root_mean_squared_error", log_cosh_error = "log_cosh",
    loss_aliases[loss_aliases %in% names(metric_kinds)]
  )
  c(
    stats::setNames(nm = setdiff(names(metric_kinds), c("equality", "custom"))), aliases,
    stats::setNames(aliases, upper_ascii(names(aliases))), stats::setNames(names(classes), classes)
  )
})

# The kind that a string names, or NA. Keras takes any letter case of "accuracy" for that word, and
# not for its class of the same name.
metric_kind_named <- function(name) {
  if (lower_ascii(name) %in% c("accuracy", "acc")) "accuracy" else unname(metric_spellings[name])
}
