# LoRA adds the product of two thin matrices to a frozen weight. An `.h5` file holds all three. A
# `.keras` file holds the sum, and Keras starts both matrices at zero when it loads one.

# The roles of the two matrices, if the layer has them.
lora_roles <- function(layer) {
  if (!is.null(layer$kind) && isTRUE(layer$config[["lora_rank"]] > 0)) {
    paste0("lora_", weight_roles(layer)[[1]], c("_a", "_b"))
  }
}

# The role among `roles` that has such matrices, or NULL.
lora_base <- function(roles) if (any(is_lora_matrix(roles))) roles[[1]]

# `names` are roles, or those of variables.
is_lora_matrix <- function(names) grepl("(^|/)lora_[a-z_]+_[ab]$", names)

lora_scale <- function(layer) {
  rank <- layer$config[["lora_rank"]]
  (layer$config[["lora_alpha"]] %||% rank) / rank
}

# Makes the matrices that the layer's file lacks, and notes them for write_model().
start_lora <- function(layer) {
  roles <- setdiff(lora_roles(layer), names(layer$weights))
  if (length(roles) == 0 || isTRUE(layer$kind$is_quantized)) {
    return()
  }
  # Keras forgets it when it builds these.
  if (layer$class %in% c("Dense", "Embedding")) layer$config$lora_alpha <- NULL
  base <- layer$weights[[1]]
  rank <- layer$config[["lora_rank"]]
  shapes <- list(c(utils::head(base$shape, -1), rank), c(rank, utils::tail(base$shape, 1)))
  names <- paste0(layer$path, "/", roles)
  layer$weights[roles] <- Map(names, shapes, f = function(name, shape) {
    new_variable(name, base$dtype, as.integer(shape), array(0, shape))
  })
  layer$import$lora_sums[[base$name]] <- list(matrices = names, scale = lora_scale(layer))
}

# `value` is that of the layer's weight in that role.
with_lora <- function(value, layer, role) {
  rank <- layer$config[["lora_rank"]]
  factors <- if (!is.null(rank)) layer$weights[paste0("lora_", role, c("_a", "_b"))]
  if (is.null(factors[[1]])) {
    return(value)
  }
  if (isTRUE(layer$kind$is_quantized)) refuse_setting(layer, "lora_rank")
  value + lora_scale(layer) * times_matrix(read_variable(factors[[1]]), read_variable(factors[[2]]))
}

# The model's variables as its file holds them: without the matrices from start_lora(), whose
# products are added to their weights.
with_lora_summed <- function(store, sums) {
  variables <- store_variables(store)
  for (name in names(sums)) {
    base <- variables[[name]]
    factors <- lapply(variables[sums[[name]]$matrices], as.array)
    change <- matrix(factors[[1]], ncol = nrow(factors[[2]])) %*% factors[[2]]
    total <- as.array(base) + sums[[name]]$scale * c(change)
    variables[[name]] <- new_variable(name, base$dtype, base$shape, total)
    variables[names(factors)] <- NULL
  }
  variables
}

# A new archive takes each weight as it is, and has no place for the matrices.
lora_problem <- function(layer, variables) {
  change <- if (!is.null(lora_roles(layer))) own_variables(layer, variables)[[lora_roles(layer)[2]]]
  if (!is.null(change) && any(as.array(change) != 0)) {
    sprintf("Layer `%s` has trained LoRA matrices, which only its own file can take.", layer$path)
  }
}
