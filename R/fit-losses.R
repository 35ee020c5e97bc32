# Keras's losses, as plain data. A loss is a user's function, or a list of its full `name`, its
# `reduction` and its settings under Keras's names. src/training/loss.h has the formulas, and says
# what `follows_keras2` and `checks_probabilities` mean. Four special names have no formula:
#
#   none          the output has no loss
#   crossentropy  whichever one suits the output and its targets
#   unknown       a file's loss that thaw lacks, which `found` describes
#   unwritten     one that the model had, and that its file could not hold

# `class` is Keras's name for it. `targets` is the kind of target that it takes (see
# check_targets()). The other arguments are its settings, with their defaults.
loss_kind <- function(class, targets = "numbers", ..., axis = -1, is_keras3 = FALSE) {
  list(class = class, targets = targets, settings = list(..., axis = axis), is_keras3 = is_keras3)
}

crossentropy_kind <- function(class, targets, ...) {
  loss_kind(class, targets, from_logits = NULL, ...)
}

loss_kinds <- list(
  mean_squared_error = loss_kind("MeanSquaredError"),
  mean_absolute_error = loss_kind("MeanAbsoluteError"),
  mean_absolute_percentage_error = loss_kind("MeanAbsolutePercentageError"),
  mean_squared_logarithmic_error = loss_kind("MeanSquaredLogarithmicError"),
  huber = loss_kind("Huber", delta = 1),
  log_cosh = loss_kind("LogCosh"),
  poisson = loss_kind("Poisson", "counts"),
  kl_divergence = loss_kind("KLDivergence", "probabilities"),
  cosine_similarity = loss_kind("CosineSimilarity"),
  hinge = loss_kind("Hinge", "signs"),
  squared_hinge = loss_kind("SquaredHinge", "signs"),
  categorical_hinge = loss_kind("CategoricalHinge", "one_hot"),
  binary_crossentropy = crossentropy_kind(
    "BinaryCrossentropy", "probabilities",
    label_smoothing = 0
  ),
  binary_focal_crossentropy = crossentropy_kind(
    "BinaryFocalCrossentropy", "probabilities",
    label_smoothing = 0, apply_class_balancing = FALSE, alpha = 0.25, gamma = 2
  ),
  categorical_crossentropy = crossentropy_kind(
    "CategoricalCrossentropy", "one_hot",
    label_smoothing = 0
  ),
  categorical_focal_crossentropy = crossentropy_kind(
    "CategoricalFocalCrossentropy", "one_hot",
    label_smoothing = 0, alpha = 0.25, gamma = 2
  ),
  sparse_categorical_crossentropy = crossentropy_kind(
    "SparseCategoricalCrossentropy", "classes",
    ignore_class = NULL
  ),
  categorical_generalized_cross_entropy = loss_kind(
    "CategoricalGeneralizedCrossEntropy", "classes",
    q = 0.5, is_keras3 = TRUE
  ),
  dice = loss_kind("Dice", "probabilities", axis = NULL, is_keras3 = TRUE),
  tversky = loss_kind(
    "Tversky", "probabilities",
    alpha = 0.5, beta = 0.5, axis = NULL, is_keras3 = TRUE
  ),
  circle = loss_kind(
    "Circle", "groups",
    gamma = 80, margin = 0.4, remove_diagonal = TRUE, is_keras3 = TRUE
  ),
  ctc = loss_kind("CTC", "classes", is_keras3 = TRUE)
)

loss_aliases <- c(
  mse = "mean_squared_error", mae = "mean_absolute_error", mape = "mean_absolute_percentage_error",
  msle = "mean_squared_logarithmic_error", bce = "binary_crossentropy", kld = "kl_divergence",
  kullback_leibler_divergence = "kl_divergence", logcosh = "log_cosh", huber_loss = "huber",
  ce = "crossentropy", crossentropy = "crossentropy"
)

# Maps every name that Keras accepts for a loss to its full name.
loss_spellings <- c(
  stats::setNames(nm = names(loss_kinds)),
  loss_aliases,
  stats::setNames(loss_aliases, upper_ascii(names(loss_aliases))),
  stats::setNames(names(loss_kinds), vapply(loss_kinds, `[[`, "", "class"))
)

# NA for anything that is not the name of a loss.
full_loss_name <- function(loss) {
  if (is_string(loss)) unname(loss_spellings[loss]) else NA_character_
}

new_loss <- function(name, ...) {
  c(list(name = name, reduction = "sum_over_batch_size"), loss_kinds[[name]]$settings, list(...))
}

# NULL for a function.
loss_name <- function(loss) if (is.list(loss)) loss$name

is_no_loss <- function(loss) identical(loss_name(loss), "none")

loss_targets <- function(loss) loss_kinds[[loss_name(loss) %||% "none"]]$targets %||% "numbers"

# Overrides the loss's settings. Any that it does not have, or that is NULL, is ignored.
with_loss_settings <- function(loss, settings) {
  settings <- Filter(Negate(is.null), settings[names(settings) %in% names(loss)])
  if (length(settings) == 0) loss else replace(loss, names(settings), settings)
}

# Whether `loss` names a node. Graphs often call their own loss node "crossentropy" or "hinge", so a
# node takes precedence over all but the commonest names of losses.
is_loss_node <- function(model, loss) {
  if (!is_string(loss) || !is.null(names(loss))) {
    return(FALSE)
  }
  common <- "^(mse|mae|huber|mean_(squared|absolute)_error|(binary|.*categorical)_crossentropy)$"
  if (is.na(full_loss_name(loss)) || grepl(common, loss)) {
    return(is.na(full_loss_name(loss)))
  }
  loss %in% model$outputs$name || .Call(c_model_has_values, model_native(model), loss)
}

check_loss_node <- function(model, loss) {
  tryCatch(find_tensors(model, loss, "outputs"), thaw_argument_error = function(error) {
    known <- c(names(loss_kinds), "mse", "mae")
    nodes <- .Call(c_model_node_names, model_native(model))
    problem <- "{.code {printable(loss)}} is neither a loss nor a node of the model."
    hint <- nearest_names_hint(loss, c(known, nodes)) %||%
      c(i = "{.code ?fit.thaw_model} lists the losses.")
    abort_thaw("argument", c(problem, hint), arg = "loss")
  })
}

# Builds a model that applies the user's loss function to `y_true` and `y_pred`.
custom_loss_model <- function(objective, target_sizes) {
  dtype <- target_dtype(objective)
  inputs <- list(
    graph_input("y_true", c(NA, target_sizes[-1]), dtype),
    graph_input("y_pred", objective$shape, dtype)
  )
  loss <- with_udf_errors(objective$loss(inputs[[1]], inputs[[2]]), "The loss function")
  check_that(is_value(loss), "a function that gives a graph value", loss, "loss")
  built_model(list(loss = loss), inputs = inputs)
}
