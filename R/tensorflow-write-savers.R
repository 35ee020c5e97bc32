# thaw writes V2 checkpoints, which savers from before TensorFlow 0.12 cannot restore. So their ops
# are replaced by the V2 ops, which read both versions.

has_v1_saver <- function(bytes) {
  # As NodeDef's field `op`: its tag, its length and its text.
  has_op <- function(op) {
    length(grepRaw(c(as.raw(c(0x12, nchar(op))), charToRaw(op)), bytes, fixed = TRUE)) > 0
  }
  has_op("RestoreSlice") || has_op("Restore")
}

# `meta` is an opened MetaGraph.
with_v2_saver <- function(meta) {
  graph <- open_message(meta$graph_def, "GraphDef")
  nodes <- open_messages(graph$node, "NodeDef")
  ops <- stats::setNames(field_of(nodes, "op"), field_of(nodes, "name"))
  added <- new_node_list(names(ops))
  is_restore <- ops %in% c("Restore", "RestoreSlice")
  nodes[is_restore] <- lapply(nodes[is_restore], as_restore_v2, added)
  # Upgrade the save ops too, or the V2 index would hide a V1 file that is saved later at the same
  # prefix. A sharded saver uses other file names, and can stay.
  is_plain <- function(node) !ops[input_node(node$input[1])] %in% "ShardedFilename"
  is_save <- ops %in% c("Save", "SaveSlices") & vapply(nodes, is_plain, NA)
  nodes[is_save] <- lapply(nodes[is_save], as_save_v2, added)
  if (any(is_save) && !is.null(meta$saver_def)) {
    meta$saver_def <- `[[<-`(open_message(meta$saver_def, "SaverDef"), "version", 2L)
  }
  graph$node <- c(nodes, added$all)
  meta$graph_def <- graph
  meta
}

# A V1 op restores one tensor, so its name and its slice are scalars and not vectors.
as_restore_v2 <- function(node, added) {
  controls <- Filter(is_control_input, node$input)
  inputs <- node$input[!is_control_input(node$input)]
  if (node$op == "Restore") inputs[[3]] <- add_text(added, node, "")
  as_vector <- function(input) {
    append_node(added, new_node(
      paste0(node$name, "/vector"), "Pack", input,
      T = "string", attrs = list(N = 1L), kinds = "int"
    ))
  }
  node$input <- c(inputs[[1]], as_vector(inputs[[2]]), as_vector(inputs[[3]]), controls)
  node$op <- "RestoreV2"
  # A list holds a dtype in the same field as a value does.
  node <- change_attrs(node, "dt", function(value) list(list = value$.other))
  with_dtypes_attr(node, "dt")
}

as_save_v2 <- function(node, added) {
  if (node$op == "Save") {
    count <- sum(!is_control_input(node$input)) - 2
    node$input <- append(node$input, add_text(added, node, array(character(count))), after = 2)
  }
  node$op <- "SaveV2"
  with_dtypes_attr(node, "T")
}

add_text <- function(added, node, text) {
  append_node(added, constant_node(paste0(node$name, "/slices"), text, "string"))
}

# The V2 op keeps only the V1 op's dtypes attribute, which is renamed from `key` to "dtypes".
with_dtypes_attr <- function(node, key) {
  attrs <- open_messages(node$attr, "AttrEntry")
  keys <- field_of(attrs, "key")
  dtypes <- lapply(attrs[keys == key], `[[<-`, "key", "dtypes")
  node$attr <- c(attrs[startsWith(keys, "_")], dtypes)
  node
}
