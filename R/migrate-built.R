# Migrates a built model of stored form 1, and the models inside it.

# fit() cloned the outer model's variables, so they are matched with the inner model's by name.
#' @export
migrate_format.thaw_built_model <- function(model) {
  if (holds_keras_layers(model)) mark_stored_averages(model)
  names <- vapply(model$slots, `[[`, "", "name")
  namesakes <- function(variables) model$slots[names %in% vapply(variables, `[[`, "", "name")]
  for (inner in inner_models(model$fragment)) {
    was_trainable <- vapply(inner$slots, `[[`, NA, "trainable")
    check_stored_form(inner)
    for (variable in inner$slots[seq_along(was_trainable)][was_trainable]) {
      if (variable$trainable) next
      for (own in namesakes(list(variable))) assign("trainable", FALSE, envir = own)
    }
    for (variable in Filter(Negate(is_weight), inner$slots)) {
      lapply(namesakes(list(variable)), set_role, variable$role, namesakes(variable$follows))
    }
  }
  model$has_training_form <- has_training_form(model$fragment)
}
