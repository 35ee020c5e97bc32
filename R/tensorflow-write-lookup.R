# Writes the operators of R/graph-lookup.R as TensorFlow's nodes.

# Gives a function that adds a node with one result, named after `spec`, and gives its reference.
part_writer <- function(nodes, spec, anchor) {
  function(op, inputs, dtype, ...) {
    inputs <- if (length(inputs) > 0) inputs else anchor
    name <- append_node(nodes, new_node(paste0(spec$name, "/", op), op, inputs, ...))
    written_outputs(nodes, name, op, dtype)[[1]]$input
  }
}

write_constant <- function(nodes, name, value, dtype, anchor) {
  node <- constant_node(name, value, dtype)
  node$input <- anchor
  written_outputs(nodes, append_node(nodes, node), "Const", dtype)[[1]]$input
}

# A hash table, which the model's initializer fills.
write_lookup <- function(writer, nodes, spec, inputs, anchor) {
  if (nodes$in_function) {
    abort_thaw("unsupported", c(
      "Can't write a vocabulary inside a loop or a branch as a part of a TensorFlow graph.",
      i = "{.fn saveRDS} keeps any model."
    ))
  }
  add <- part_writer(nodes, spec, anchor)
  number <- function(value) {
    write_constant(nodes, paste0(spec$name, "/number"), value, "int64", anchor)
  }
  dtype <- inputs[[1]]$dtype
  known <- inputs[[2]]$input
  table <- add(
    "HashTableV2", NULL, "resource", key_dtype = dtype, value_dtype = "int64",
    attrs = list(use_node_name_sharing = TRUE), kinds = "bool"
  )
  count <- add("Size", known, "int64", T = dtype, out_type = "int64")
  indices <- add("Range", c(number(0), count, number(1)), "int64", Tidx = "int64")
  import <- new_node(
    paste0(spec$name, "/import"), "LookupTableImportV2", c(table, known, indices),
    Tin = dtype, Tout = "int64"
  )
  writer$initializers <- c(writer$initializers, append_node(nodes, import))
  operands <- c(table, inputs[[1]]$input, number(-1))
  written_values(add("LookupTableFindV2", operands, "int64", Tin = dtype, Tout = "int64"), "int64")
}

write_requirement <- function(nodes, spec, inputs, anchor) {
  add <- part_writer(nodes, spec, anchor)
  constant <- function(value, dtype) {
    write_constant(nodes, paste0(spec$name, "/constant"), value, dtype, anchor)
  }
  flat <- add("Reshape", c(inputs[[2]]$input, constant(array(-1L), "int32")), "bool", T = "bool")
  operands <- c(
    add("All", c(flat, constant(0L, "int32")), "bool"), constant(spec$attrs$message, "string")
  )
  check <- append_node(nodes, new_node(
    paste0(spec$name, "/Assert"), "Assert", operands,
    attrs = list(T = "string"), kinds = "list(type)"
  ))
  dtype <- inputs[[1]]$dtype
  written_values(add("Identity", c(inputs[[1]]$input, paste0("^", check)), dtype, T = dtype), dtype)
}
