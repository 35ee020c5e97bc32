# LoRA adds the product of two thin matrices to a frozen weight. A `.keras` file holds the sum, and
# an `.h5` file all three.

# The roles of the two matrices, if the layer has them.
lora_roles <- function(layer) {
  if (!is.null(layer$kind) && isTRUE(layer$config[["lora_rank"]] > 0)) {
    paste0("lora_", weight_roles(layer)[[1]], c("_a", "_b"))
  }
}

# The role among `roles` that has such matrices, or NULL.
lora_base <- function(roles) if (any(startsWith(as.character(roles), "lora_"))) roles[[1]]

# `value` is that of the layer's weight in that role.
with_lora <- function(value, layer, role) {
  rank <- layer$config[["lora_rank"]]
  factors <- if (!is.null(rank)) layer$weights[paste0("lora_", role, c("_a", "_b"))]
  if (is.null(factors[[1]])) {
    return(value)
  }
  if (isTRUE(layer$kind$is_quantized)) refuse_setting(layer, "lora_rank")
  change <- times_matrix(read_variable(factors[[1]]), read_variable(factors[[2]]))
  value + (layer$config[["lora_alpha"]] %||% rank) / rank * change
}
