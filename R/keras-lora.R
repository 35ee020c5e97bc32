# LoRA adds the product of two thin matrices to a frozen weight. A `.keras` file holds the sum, and
# an `.h5` file all three.

# The roles of the two matrices, if the layer has them.
lora_roles <- function(layer) {
  if (!is.null(layer$kind) && isTRUE(layer$config[["lora_rank"]] > 0)) {
    paste0("lora_", weight_roles(layer)[[1]], c("_a", "_b"))
  }
}

# `value` is that of the layer's weight in that role.
with_lora <- function(value, layer, role) {
  factors <- layer$weights[paste0("lora_", role, c("_a", "_b"))]
  if (is.null(factors[[1]])) {
    return(value)
  }
  rank <- layer$config[["lora_rank"]]
  change <- times_matrix(read_variable(factors[[1]]), read_variable(factors[[2]]))
  value + (layer$config[["lora_alpha"]] %||% rank) / rank * change
}
