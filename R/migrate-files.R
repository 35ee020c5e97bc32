# Stored form 1 kept only the assets of the MetaGraph that was read. A copy would lack the others.
migrate_files <- function(model) {
  if (identical(model$container, "SavedModel")) {
    reason <- "was not kept by the version of thaw that stored this model"
    model$extra_files <- c(model$extra_files, unread_assets(model, reason))
  }
}
