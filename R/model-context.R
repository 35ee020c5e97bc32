# Joins the weights of a model that is being read to those of its context.

# Notes that a model uses `variables`. Each becomes the entry for its key if there is none.
meet_weights <- function(context, keys, variables) {
  weights <- context$weights
  known <- .Call(c_store_find, weights$pointer, keys)
  is_new <- vapply(known, is.null, NA)
  for (i in which(is_new)) store_add(weights, variables[[i]], name = keys[[i]])
  notes <- rep(list(list(met = TRUE)), sum(is_new))
  list2env(stats::setNames(notes, note_name(keys[is_new])), context$notes)
  for (i in which(!is_new)) {
    if (identical(known[[i]], variables[[i]])) note_entry(context, keys[[i]], met = TRUE)
  }
}

# The permutation for aperm() that gives an entry the axes that it has in the file.
file_axes <- function(context, key) {
  swapped_axes(rev(entry_notes(context, key)$transpose), length(context_weight(context, key)$shape))
}

type_in_file <- function(context, key) {
  weight <- context_weight(context, key)
  list(dtype = weight$dtype, shape = weight$shape[file_axes(context, key)])
}

check_entry_fits <- function(context, key, stored) {
  type <- type_in_file(context, key)
  check_fits(type, stored, paste0("The context's entry `", printable(key), "`"), key = key)
}

# The model takes the context's weight for each variable that has one, and the context the rest.
share_variables <- function(model, context) {
  own <- store_variables(model$store)
  taken <- utils::hashtab("address")
  for (i in which(names(own) %in% names(context))) {
    shared <- shared_variable(context, names(own)[[i]], own[[i]])
    store_replace(model$store, shared, names(own)[[i]])
    olds <- c(own[[i]], own[[i]]$parts)
    Map(utils::sethash, list(taken), olds, c(shared, shared$parts)[seq_along(olds)])
  }
  if (utils::numhash(taken) > 0) {
    shared <- function(old) utils::gethash(taken, old, old)
    for (old in Filter(function(variable) !is_weight(variable), own)) {
      set_role(shared(old), old$role, lapply(old$follows, shared))
    }
    bind_slots(model, lapply(model$slots, shared))
  }
  meet_weights(context, as.character(names(own)), store_variables(model$store))
}

shared_variable <- function(context, key, own) {
  check_entry_fits(context, key, own)
  weight <- context_weight(context, key)
  notes <- entry_notes(context, key)
  if (!is.null(notes$transpose)) {
    problem <- "The entry `{printable(key)}` is transposed, which only that of a constant can be."
    abort_thaw("argument", problem, key = key)
  }
  if (is.null(own$parts) || identical(weight$offsets, own$offsets)) {
    return(weight)
  }
  if (isTRUE(notes$met)) {
    problem <- "Can't share `{printable(key)}` between models that partition it differently."
    abort_thaw("argument", problem, key = key)
  }
  set_entry(context, key, assign_variable(own, weight), notes)
  own
}

# The types of the file's constants that have these keys, by key.
file_constants <- function(model, keys) {
  types <- stats::setNames(.Call(c_model_constants, model_native(model), keys), keys)
  Filter(Negate(is.null), types)
}

# Gives the file's constants the entries that the context already has for them.
share_constants <- function(editor) {
  context <- editor$context
  keys <- setdiff(names(context), names(editor$model$store))
  types <- if (length(keys) > 0) file_constants(editor$model, keys)
  Map(names(types), types, f = function(key, stored) {
    if (!isTRUE(entry_notes(context, key)$transformed)) check_entry_fits(context, key, stored)
    bind_constant(editor, key, stored)
  })
}

# From now on the constant is the context's weight, unless a converter gave that another shape.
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
  native <- model_native(editor$model)
  weights <- lapply(sites[is_new], function(site) {
    set_role(.Call(c_site_constant, native, site, FALSE), role)
  })
  add_weights(editor, keys[is_new], weights, keys[is_new])
}

# The variable and the gradient of each Apply* node, or NULL.
find_assign_grads <- function(model) {
  sites <- .Call(c_model_updates, model_native(model))
  pairs <- vapply(sites, FUN.VALUE = character(2), function(site) {
    tensors <- sub(":0$", "", vapply(site$inputs, `[[`, "", "tensor"))
    tensors[c(1, match(TRUE, stated_signature(site$op)$names %in% c("grad", "delta")))]
  })
  pairs[1, ] <- vapply(model$slots[pairs[1, ]], function(x) x$name %||% NA_character_, "")
  kept <- !is.na(pairs[1, ]) & !is.na(pairs[2, ]) & !duplicated(pairs[1, ])
  if (any(kept)) data.frame(variable = pairs[1, kept], gradient = pairs[2, kept])
}
