#' Apply an operator to graph values
#'
#' `graph_op()` applies any operator that thaw can run, under its name in `tf.raw_ops`. Axes and
#' indices count from 0 here, as they do in TensorFlow.
#'
#' An array takes the dtype that the operator wants of it: that of the operand it is combined with,
#' or an integer type for axes and sizes. Attributes that only repeat the inputs' dtypes or their
#' number, such as `T` and `N`, can be left out.
#'
#' @param op The operator's name, a string.
#' @param ... The inputs, unnamed and in TensorFlow's order: graph values, variables, arrays, or
#'   lists of these. Then the attributes, by name. A dtype is given as its name.
#' @param .name A name for the node, by which [run_model()] can feed or fetch it.
#' @returns A [graph value][graph_input], or a list of them if the operator has several outputs.
#' @examples
#' image <- graph_input("image", c(NA, 8, 8, 3))
#' kernel <- get_variable(variable_store(), "kernel", shape = c(3, 3, 3, 4))
#' maps <- graph_op("Conv2D", image, kernel, strides = c(1, 2, 2, 1), padding = "SAME")
#' graph_op("Reshape", maps, c(-1, 64))
#' @export
graph_op <- function(op, ..., .name = NULL) {
  check_string(op)
  check_string(.name, allow_null = TRUE)
  signature <- op_signature(op)
  arguments <- list(...)
  is_attr <- nzchar(names_of(arguments))
  spec <- c(list(op = op, name = .name), typed_attrs(arguments[is_attr], signature))
  operands <- arguments[!is_attr]
  several <- vapply(operands, is_several, NA)
  if (any(several)) {
    operands[!several] <- lapply(operands[!several], list)
    operands <- unlist(operands, recursive = FALSE)
  }
  inputs <- typed_inputs(unname(operands), signature, spec$attrs)
  one_or_several(pass_lengths_on((node_counter$maker %||% add_node)(spec, inputs), inputs))
}

signatures <- new.env(parent = emptyenv())

# An op's signature: the `names` and `types` of its inputs, which of them `repeats`, and the
# attribute that `counts` each repeat; the same for its `outputs`; and the `kinds` and `defaults` of
# its attributes. tools/generate/signatures.py describes the table.
op_signature <- function(op) {
  signature <- if (nzchar(op) && nchar(op, "bytes") < 100) signatures[[op]]
  if (!is.null(signature)) {
    return(signature)
  }
  if (!.Call(c_op_is_known, op)) {
    known <- Filter(function(name) .Call(c_op_is_known, name), signature_table()$op)
    problem <- "The operator {.code {printable(op)}} is not supported."
    hint <- nearest_names_hint(op, known) %||% c(i = "{.fn supported_ops} lists those that are.")
    abort_thaw("unsupported", c(problem, hint), op = op)
  }
  signatures[[op]] <- stated_signature(op)
  signatures[[op]]
}

stated_signature <- function(op) {
  table <- signature_table()
  row <- which(table$op == op)
  attributes <- signature_items(table$attributes[row])
  kinds <- stats::setNames(item_field(attributes, 2), item_field(attributes, 1))
  c(parse_arguments(table$inputs[row], kinds), list(
    outputs = parse_arguments(table$outputs[row], kinds),
    kinds = kinds,
    defaults = stats::setNames(item_field(attributes, 3), names(kinds))
  ))
}

signature_table <- local({
  table <- NULL
  function() {
    if (is.null(table)) {
      path <- system.file("tensorflow-signatures.tsv", package = "thaw", mustWork = TRUE)
      table <<- utils::read.delim(path, colClasses = "character")
    }
    table
  }
})

signature_items <- function(text) strsplit(as.character(unlist(strsplit(text, " "))), "[:*=]")

item_field <- function(items, index) vapply(items, `[`, "", index)

parse_arguments <- function(text, kinds) {
  items <- signature_items(text)
  types <- item_field(items, 2)
  counts <- item_field(items, 3)
  repeats <- !is.na(counts) | kinds[types] %in% "list(type)"
  list(names = item_field(items, 1), types = types, counts = counts, repeats = repeats)
}

# For each of `count` operands, the input of the signature that it belongs to, or NA.
input_indices <- function(signature, count) {
  repeats <- signature$repeats
  each <- if (any(repeats)) max(0, (count - sum(!repeats)) %/% sum(repeats)) else 1
  rep(seq_along(repeats), 1 + repeats * (each - 1))[seq_len(count)]
}

typed_attrs <- function(attrs, signature) {
  if (length(attrs) == 0) {
    return(NULL)
  }
  check_named_list(attrs, arg = "...")
  kinds <- unname(signature$kinds[names(attrs)])
  # Drop TensorFlow's private attributes, which are there if a converter passes on a node's own.
  kept <- !startsWith(names(attrs), "_") & (!vapply(attrs, is.null, NA) | kinds %in% "shape")
  attrs <- attrs[kept]
  kinds <- kinds[kept]
  for (i in which(kinds %in% "shape" & vapply(attrs, is.numeric, NA))) {
    attrs[[i]][attrs[[i]] %in% -1] <- NA
  }
  unknown <- is.na(kinds)
  if (any(unknown) && length(signature$kinds) > 0) {
    name <- names(attrs)[unknown][[1]]
    known <- names(signature$kinds)
    problem <- "The operator has no attribute {.arg {printable(name)}}."
    hint <- nearest_names_hint(name, c(known, ".name")) %||%
      c(i = "Its inputs take no names, and its attributes are {.arg {known}}.")
    abort_thaw("argument", c(problem, hint), arg = name)
  }
  kinds[unknown] <- vapply(attrs[unknown], natural_kind, "")
  list(attrs = attrs, kinds = kinds)
}

natural_kind <- function(x) {
  kind <- if (is.logical(x)) "bool" else if (is.numeric(x)) "float" else "string"
  if (is_whole(x)) kind <- "int"
  if (length(x) == 1) kind else paste0("list(", kind, ")")
}

has_dtype <- function(x) is.environment(x) && (is_value(x) || is_variable(x))

# Inputs that are vectors even if they hold one number, which R would take for a scalar.
vector_inputs <- c(
  "begin", "block_shape", "dims", "end", "input_sizes", "multiples", "perm", "shape", "size_splits",
  "strides"
)

typed_inputs <- function(operands, signature, attrs) {
  untyped <- !vapply(operands, is_value, NA)
  if (!any(untyped)) {
    return(operands)
  }
  indices <- input_indices(signature, length(operands))
  types <- signature$types[indices]
  inputs <- operands
  for (i in which(untyped)) {
    operand <- operands[[i]]
    inputs[[i]] <- if (!is_variable(operand)) {
      dtype <- wanted_dtype(types[[i]], operands[types %in% types[[i]]], signature, attrs)
      is_vector <- signature$names[indices[[i]]] %in% vector_inputs
      graph_constant(operand, dtype, is_vector)
    } else if (types[[i]] %in% "resource") {
      variable_handle(operand)
    } else {
      read_variable(operand)
    }
  }
  inputs
}

# The dtype for the R arrays among `peers`, the operands that must share a type. NULL leaves each
# its default.
wanted_dtype <- function(type, peers, signature, attrs) {
  kind <- signature$kinds[type]
  if (is.na(type) || kind %in% "list(type)") {
    return(NULL)
  }
  given <- c(
    if (is.na(kind)) type else attrs[[type]],
    unlist(lapply(peers, function(peer) if (has_dtype(peer)) peer$dtype))
  )
  if (length(given) > 0) given[[1]] else default_dtype(signature$defaults[[type]], peers)
}

default_dtype <- function(default, arrays) {
  if (default %in% c("int32", "int64") && all(vapply(arrays, is_whole, NA))) {
    if (all(abs(unlist(arrays)) < 2^31)) default else "int64"
  } else if (any(vapply(arrays, function(x) is.double(x) && !is.object(x), NA))) {
    "float32"
  }
}

# Passes a padded sequence's `lengths` on to the results that still have its batch and time axes.
pass_lengths_on <- function(values, inputs) {
  lengths <- unlist(lapply(inputs, .subset2, "lengths"))
  for (value in if (length(lengths) > 0) values) {
    if (length(value$shape) >= 2 && all(is.na(value$shape[1:2]))) value$lengths <- lengths[[1]]
  }
  values
}
