# The names of a CNTK model's values and layers. A value goes by its uid, or by a name of its own.

#' @export
resolve_names.thaw_cntk_model <- function(model, names) {
  values <- model$private$values
  nodes <- values$node[match(names, values$uid)]
  for (i in which(is.na(nodes))) nodes[[i]] <- named_cntk_node(values, names[[i]])
  replace(node_tensor(nodes), is.na(nodes), NA)
}

named_cntk_node <- function(values, name) {
  rows <- which(values$name == name & nzchar(name))
  if (length(rows) == 0) rows <- which(values$uid == paste0(name, "_Output_0"))
  if (length(unique(values$node[rows])) > 1) {
    abort_thaw("argument", c(
      "The model has {length(rows)} values named {.code {printable(name)}}.",
      i = "Choose one by its uid: {.code {printable(values$uid[rows])}}."
    ), name = name)
  }
  values$node[rows[1]]
}

#' @export
known_names.thaw_cntk_model <- function(model) {
  values <- model$private$values
  c(setdiff(values$name, ""), values$uid)
}

# CNTK has no name scopes. A layer is taken to run from one matmul, convolution, pooling or loop up
# to the next, and is named after its last value.
#' @export
name_steps.thaw_cntk_model <- function(model, steps) {
  is_public <- steps$values$tensor %in% node_tensor(model$private$values$node)
  values <- steps$values <- select_ports(steps$values, is_public)
  starts_layer <- grepl("Times$|Convolution|Pooling|RNNStack|Recurrence", steps$op) &
    steps$op != "ElementTimes" & !duplicated(steps$name)
  layers <- cumsum(starts_layer | steps$is_input | c(FALSE, utils::head(steps$is_input, -1)))
  labels <- cntk_labels(model$private$values, values$tensor)
  ranking <- order(-values$step, !labels$is_name)
  last <- ranking[match(layers, layers[values$step[ranking]])]
  is_labelled <- !steps$is_input & !is.na(last)
  # A "/" would be taken for a scope.
  steps$name[is_labelled] <- chartr("/", "_", valid_text(labels$label[last[is_labelled]]))
  steps
}

# Each tensor's name if that is unique, and otherwise its uid.
cntk_labels <- function(values, tensors) {
  distinct <- !duplicated(paste(values$node, values$name))
  shared <- values$name[distinct][duplicated(values$name[distinct])]
  is_named <- !values$name %in% c("", shared, values$uid)
  names <- values$name[is_named][match(tensors, node_tensor(values$node[is_named]))]
  uids <- sub("(_Output_0)?:0$", "", tensors)
  list(label = ifelse(is.na(names), uids, names), is_name = !is.na(names))
}
