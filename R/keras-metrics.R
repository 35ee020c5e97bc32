# The metrics in a Keras file's compile settings, to and from a model's (fit-metrics.R).

# A list of metrics for each output's tensor.
read_keras_metrics <- function(config, compile) {
  read <- function(key, is_weighted) {
    lapply(metric_entries_by_output(config[[key]], compile), lapply, function(entry) {
      metric <- keras_metric(entry, compile$follows_keras2)
      metric$is_weighted <- is_weighted
      c(metric, list(entry = entry))
    })
  }
  stats::setNames(Map(c, read("metrics", FALSE), read("weighted_metrics", TRUE)), compile$outputs)
}

# A list of entries for each output. They are empty if they cannot be matched.
metric_entries_by_output <- function(x, compile) {
  count <- length(compile$outputs)
  is_flat <- is_one_entry(x) || (is.null(names(x)) && all(vapply(x, is_one_entry, NA)))
  keys <- Find(function(keys) all(names(x) %in% keys), list(compile$keys, names(compile$outputs)))
  each <- if (count == 1 || (is_flat && compile$follows_keras2)) {
    rep(list(x), count)
  } else if (!is_one_entry(x)) {
    if (is.null(names(x))) x else x[keys]
  }
  if (length(each) != count) each <- vector("list", count)
  lapply(unname(each), function(x) Filter(Negate(is.null), flatten_entries(x)))
}

keras_metric <- function(entry, follows_keras2) {
  config <- if (is.list(entry) && is.list(entry[["config"]])) entry[["config"]]
  is_wrapper <- is.list(entry) && entry[["class_name"]] == "MeanMetricWrapper"
  formula <- if (is_wrapper && is_one_entry(config[["fn"]])) config[["fn"]] else entry
  found <- keras_loss_name(formula)
  name <- if (is_string(config[["name"]])) config[["name"]] else found
  # Only the bare word stands for whichever accuracy suits.
  is_equality <- found %in% c("accuracy", "Accuracy") && is.list(entry)
  kind <- if (is_equality) "equality" else metric_kind_named(found)
  # Keras has a function only for a plain mean, so one named "precision" is its author's.
  is_function <- is_wrapper || is.list(entry) && entry[["class_name"]] == "function"
  is_own <- !is.na(kind) && !(is.list(formula) && is_custom_entry(formula)) &&
    (!is_function || metric_kinds[[kind]]$is_plain_mean)
  metric <- if (is_own) {
    plain <- with_logits_known(new_metric(name, kind, follows_keras2), FALSE)
    with_metric_config(plain, config[!names(config) %in% c("name", "dtype", "fn")])
  }
  metric %||% list(name = name, kind = "unknown")
}

# NULL if a setting cannot be honoured.
with_metric_config <- function(metric, config) {
  if (!is.null(metric$loss)) {
    metric$loss <- with_keras_settings(metric$loss, config)
    return(if (metric$loss$name != "unknown" && !"reduction" %in% names(config)) metric)
  }
  given <- Filter(Negate(is.null), lapply(config, unlist))
  is_off <- names(given) %in% c("multi_label", "from_sorted_ids") & vapply(given, isFALSE, NA)
  given <- given[!is_off]
  # Keras 2 lists an AUC's thresholds even if they are the even ones.
  count <- length(given[["thresholds"]]) + 1
  is_even <- isTRUE(all.equal(given[["thresholds"]], seq_len(count - 1) / count))
  if (metric$kind == "auc" && is_even) given$thresholds <- NULL
  names(given) <- sub("^thresholds$", "threshold", names(given))
  are_valid <- all(names(given) %in% names(metric$settings)) &&
    all(unlist(Map(is_metric_setting, names(given), given)))
  if (are_valid) {
    metric$settings[names(given)] <- given
    metric
  }
}

is_metric_setting <- function(name, x) {
  is_count <- function(least) is_number(x) && x == round(x) && x >= least && x <= 1e6
  switch(name,
    threshold = is_number(x),
    k = is_count(1),
    num_thresholds = is_count(2),
    from_logits = rlang::is_bool(x),
    curve = is_string(x) && x %in% c("ROC", "PR"),
    summation_method = is_string(x) && x %in% c("interpolation", "minoring", "majoring")
  )
}

# Writing -----------------------------------------------------------------------------------------

# The `metrics` and `weighted_metrics` of these outputs' tensors, as lists for JSON. `keys` are
# those of outputs that are a dictionary.
keras_metric_entries <- function(compile, tensors = compile$outputs, keys = compile$keys) {
  # Keras 2 expects each name in a file to have its output's already.
  has_prefixes <- isTRUE(compile$follows_keras2) && length(names(tensors)) > 1
  prefixes <- if (has_prefixes) paste0(names(tensors), "_") else character(length(tensors))
  lapply(c(metrics = FALSE, weighted_metrics = TRUE), function(is_weighted) {
    each <- Map(unname(tensors), prefixes, USE.NAMES = FALSE, f = function(tensor, prefix) {
      metrics <- Filter(function(x) x$is_weighted == is_weighted, compile$metrics[[tensor]])
      is_kept <- vapply(metrics, is_keras_metric, NA, compile$losses[[tensor]])
      note_unwritten_metrics(vapply(metrics[!is_kept], `[[`, "", "name"))
      lapply(metrics[is_kept], keras_metric_entry, prefix)
    })
    if (sum(lengths(each)) > 0) {
      if (length(each) == 1) each[[1]] else stats::setNames(each, keys)
    }
  })
}

# Whether Keras can measure it. It fails on class numbers in a metric that is not made for them.
is_keras_metric <- function(metric, loss) {
  takes_classes <- metric$kind == "accuracy" || startsWith(metric$kind, "sparse_")
  !is.null(metric$entry) ||
    (metric$kind != "custom" && (takes_classes || loss_targets(loss) != "classes"))
}

note_unwritten_metrics <- function(names) {
  if (length(names) > 0) {
    inform_thaw("metrics", c(
      "Writing without the metric{?s} {.val {printable(names)}}, which Keras can't measure here.",
      i = "Give {.arg metrics} again when you train the copy."
    ))
  }
}

keras_metric_entry <- function(metric, prefix) {
  if (!is.null(metric$entry)) {
    return(metric$entry)
  }
  if (metric$kind == "accuracy") {
    return(if (metric$name == "acc") "acc" else "accuracy")
  }
  name <- paste0(prefix, metric$name)
  takes_logits <- isTRUE(metric$settings$from_logits) || isTRUE(metric$loss$from_logits)
  list(
    module = "keras.metrics", class_name = metric_kinds[[metric$kind]]$class,
    config = c(list(name = name), if (takes_logits) list(from_logits = TRUE)),
    registered_name = NULL
  )
}

# As keras_metric_entries(), or NULL if the file already has them.
changed_metric_entries <- function(compile) {
  by_output <- function(x) lapply(unname(compile$outputs), function(tensor) as.list(x[[tensor]]))
  if (!identical(by_output(compile$metrics), by_output(compile$from_file$metrics))) {
    keras_metric_entries(compile)
  }
}
