# Makes a frozen graph's constants into weights of the model's context.

# The types of the file's constants that have these keys, by key.
file_constants <- function(model, keys) {
  types <- stats::setNames(.Call(c_model_constants, model_native(model), keys), keys)
  Filter(Negate(is.null), types)
}

# Binds each of the file's constants whose key is in the context to that entry.
share_constants <- function(editor) {
  context <- editor$context
  keys <- setdiff(names(context), names(editor$model$store))
  types <- if (length(keys) > 0) file_constants(editor$model, keys)
  Map(names(types), types, f = function(key, stored) {
    if (!isTRUE(entry_notes(context, key)$transformed)) check_entry_fits(context, key, stored)
    bind_constant(editor, key, stored)
  })
}

# Binds the constant to the context's weight, unless a converter changed that weight's shape or
# dtype.
bind_constant <- function(editor, key, stored) {
  context <- editor$context
  type <- type_in_file(context, key)
  if (type$dtype != stored$dtype || !shapes_compatible(type$shape, stored$shape)) {
    return()
  }
  axes <- file_axes(context, key)
  file_axes <- if (is.unsorted(axes)) stats::setNames(list(axes - 1L), key)
  add_weights(editor, key, list(context_weight(context, key)), key, file_axes)
}

# A new variable with the value of the constant at a site.
read_constant <- function(model, site, swaps_bytes = FALSE) {
  .Call(c_site_constant, model_native(model), site, swaps_bytes)
}

claim_constants <- function(editor, sites, role) {
  keys <- vapply(sites, `[[`, "", "key")
  is_new <- !duplicated(keys) & !keys %in% names(editor$context)
  weights <- lapply(sites[is_new], function(site) set_role(read_constant(editor$model, site), role))
  add_weights(editor, keys[is_new], weights, keys[is_new])
}
