#' Replace a pattern of nodes on import
#'
#' A converter replaces a pattern of TensorFlow nodes while a model is read, after `inputs` and
#' `outputs` have cut the graph, and inside its functions too. The built-in ones claim a frozen
#' graph's weights for the [context][import_context], which is what makes it trainable. They go by
#' how a constant is used, however the formula is spelled: as a kernel, an embedding, a part of a
#' normalization, or a scale or bias of a layer's channels. They leave the constants of a graph that
#' has variables alone.
#'
#' A topology is written as a call: `~ BiasAdd(MatMul(., Const), Const)`. `.` is any one input, and
#' `...` any number of them, once for each op. An op without brackets takes any inputs, and
#' `(Add | AddV2)(., .)` is either op. `Identity` nodes are looked through.
#'
#' Patterns that name more ops are tried first, and yours before a built-in one of the same size. A
#' node inside a match is not offered again unless something else uses it. It can still be fetched,
#' and a run that feeds it uses the file's nodes.
#'
#' `layer(node, context)` gets the root of the match, with `$name`, `$op`, `$attrs` and `$inputs`.
#' An input is a node where the pattern names an op, and a [graph value][graph_input] where it has a
#' wildcard; inner nodes serve as graph values too. It returns the graph value that takes the root's
#' place (a list for several outputs), or `NULL` to decline. An error in it, or a result of another
#' shape or dtype than the root's, is a `thaw_udf_error`.
#'
#' `get_or_set_tensor()` gives the context's entry for a node. If there is none, it decodes the
#' constant, applies `f`, swaps the axes in `transpose`, and stores that. A constant is one weight:
#' every other node that uses it sees that entry too, swapped back, unless `f` changed its shape.
#'
#' @param name The converter's name, a string. It replaces any other of that name.
#' @param topology A one-sided formula, or `NULL` to remove the converter.
#' @param layer A `function(node, context)`.
#' @param context The context that `layer` was given.
#' @param node A `Const` node of the match.
#' @param f A function from the constant's array to the weight's.
#' @param transpose `NULL`, or a list of pairs of axes, counted from 1.
#' @param byte_order `"little"` or `"big"`, for a constant that is stored as raw bytes. By default,
#'   that of the import.
#' @returns `register_converter()` gives `NULL`, invisibly. `converters()` gives a data frame of
#'   `name` and `topology`, in the order tried. `get_or_set_tensor()` gives an entry.
#' @examples
#' register_converter("dense", ~ BiasAdd(MatMul(., Const), Const), function(node, context) {
#'   product <- node$inputs[[1]]
#'   kernel <- get_or_set_tensor(context, product$inputs[[2]])$weight
#'   bias <- get_or_set_tensor(context, node$inputs[[2]])$weight
#'   graph_op("MatMul", product$inputs[[1]], kernel) + bias
#' })
#' converters()$name
#' model_context(read_model(system.file("extdata", "iris.pb", package = "thaw")))
#' register_converter("dense", NULL)
#' @export
register_converter <- function(name, topology, layer) {
  check_name(name)
  converter <- if (!is.null(topology)) {
    holds <- rlang::is_formula(topology, lhs = FALSE)
    check_that(holds, "a one-sided formula", topology, "topology")
    check_function(rlang::maybe_missing(layer, NULL), arg = "layer")
    new_converter(rlang::f_rhs(topology), layer = layer)
  }
  .Call(c_registry_set, "converters", name, converter)
  invisible()
}

#' @rdname register_converter
#' @export
converters <- function() {
  ordered <- ordered_converters()
  data.frame(
    name = as.character(names(ordered)),
    topology = vapply(ordered, `[[`, "", "shown", USE.NAMES = FALSE)
  )
}

#' @rdname register_converter
#' @export
get_or_set_tensor <- function(context, node, f = identity, transpose = NULL, byte_order = NULL) {
  check_context(context)
  check_class(node, "thaw_node", "a node that the topology names")
  check_function(f)
  if (!is.null(byte_order)) check_choice(byte_order, c("little", "big"))
  site <- node$site
  editor <- node$editor
  key <- (if (site$op != "Const") editor$model$slots[[site$key]]$name) %||% site$key
  if (has_tensor(context, key)) {
    return(context[[key]])
  }
  if (site$op != "Const") {
    problem <- "Node {.code {printable(site$name)}} is a {printable(site$op)}, not a constant."
    abort_thaw("argument", problem, node = site$name)
  }
  swaps_bytes <- !is.null(byte_order) && (byte_order == "big") != editor$model$private$is_big_endian
  stored <- read_constant(editor$model, site, swaps_bytes)
  entry <- transform_weight(stored, f, transpose)
  set_entry(context, key, entry$weight, entry[c("transpose", "transformed")])
  if (identical(context, editor$context) && !editor$is_closed) bind_constant(editor, key, stored)
  context[[key]]
}

transform_weight <- function(stored, f, transpose) {
  is_plain <- identical(f, identity)
  if (is_plain && is.null(transpose)) {
    return(list(weight = stored, transpose = NULL, transformed = FALSE))
  }
  value <- f(as.array(stored, int64 = if (is_plain) "character" else "double"))
  check_that(is.atomic(value) && !is.null(value), "a function that gives an array", value, "f")
  shape <- if (length(value) == 1 && is.null(dim(value))) stored$shape[prod(stored$shape) == 1]
  shape <- shape %||% array_shape(value)
  swaps <- as_swaps(transpose, length(shape))
  axes <- swapped_axes(swaps, length(shape))
  if (is.unsorted(axes)) value <- aperm(array(value, shape), axes)
  weight <- new_weight(stored$name, stored$dtype, shape[axes], value)
  list(weight = weight, transpose = swaps, transformed = !shapes_compatible(shape, stored$shape))
}

# A built-in converter has a `use` (see src/tensorflow/conversion.h) in place of a `layer`.
new_converter <- function(pattern, layer = NULL, use = NULL) {
  topology <- pattern_text(pattern)
  shown <- gsub(" +", " ", deparse1(pattern, width.cutoff = 500))
  size <- .Call(c_pattern_size, topology)
  list(topology = topology, shown = shown, size = size, layer = layer, use = use)
}

# A topology as src/graph/pattern.h reads it.
pattern_text <- function(term) {
  if (identical(term, quote(.)) || identical(term, quote(...))) {
    return(as.character(term))
  }
  if (!is.call(term) || is_choice(term)) {
    return(op_choices(term))
  }
  inputs <- as.list(term)[-1]
  if (any(nzchar(names(inputs)))) abort_topology(term, "An op's inputs take no names.")
  op <- op_choices(term[[1]], term)
  paste0(op, "(", paste(vapply(inputs, pattern_text, ""), collapse = ", "), ")")
}

is_choice <- function(term) is.call(term) && deparse(term[[1]])[[1]] %in% c("(", "|")

op_choices <- function(term, whole = term) {
  if (is_choice(term)) {
    paste(vapply(as.list(term)[-1], op_choices, ""), collapse = "|")
  } else if (is.symbol(term) && grepl("^[A-Za-z_][A-Za-z0-9_>]*$", as.character(term))) {
    as.character(term)
  } else {
    abort_topology(whole, "Use only the names of ops, `.` and `...`, as in `~ MatMul(., Const)`.")
  }
}

abort_topology <- function(term, advice) {
  text <- deparse1(term) # nolint: object_usage_linter.
  problem <- "A topology can't hold {.code {text}}."
  abort_thaw("argument", c(problem, i = "{advice}"), arg = "topology")
}

# The order in which converters are tried: larger topologies first, then users' before built-in
# ones, then the user's most recent first.
ordered_converters <- function() {
  all <- .Call(c_registry_list, "converters")
  is_builtin <- vapply(all, function(converter) is.null(converter$layer), NA)
  index <- seq_along(all)
  all[order(-vapply(all, `[[`, 0L, "size"), is_builtin, ifelse(is_builtin, index, -index))]
}

run_converters <- function(editor) {
  model <- editor$model
  assign_roles(model)
  share_constants(editor)
  ordered <- ordered_converters()
  convert <- function(match, index) {
    name <- names(ordered)[[index]]
    node <- match$site$name
    what <- paste0("The converter `", name, "`, at node `", node, "`,")
    layer <- ordered[[index]]$layer
    with_udf_errors(convert_match(editor, match, layer), what, converter = name, node = node)
  }
  native <- model_native(model)
  by_callbacks <- editor$edits$count()
  claimed <- .Call(c_model_convert, native, model$inputs, model$outputs$tensor, ordered, convert)
  claim_constants(editor, claimed$weights, "weight")
  claim_constants(editor, claimed$statistics, "statistic")
  edits <- editor$edits$items()
  check_edits_can_train(model, edits, seq_along(edits) > by_callbacks)
  pairs <- find_assign_grads(model)
  if (!is.null(pairs)) assign_grads(editor$context) <- pairs
}

convert_match <- function(editor, match, layer) {
  site <- match$site
  type <- c(match$outputs, list(list(dtype = NA_character_)))[[1]]
  root <- as_node(new_parameter(type, site$name), match, editor)
  result <- layer(root, editor$context)
  if (is.null(result)) {
    return()
  }
  values <- returned_values(result, vapply(match$outputs, `[[`, "", "dtype"))
  for (i in seq_len(min(length(values), length(match$outputs)))) {
    check_fits(values[[i]], match$outputs[[i]], "Its result")
  }
  replace_node(editor, site, values, match_inputs(root), unique(match_paths(match)))
}

# Turns a graph value into a "thaw_node", with the fields of the node that was matched.
as_node <- function(value, match, editor) {
  site <- match$site
  inputs <- Map(site$inputs, match$inner, f = function(input, inner) {
    value <- site_input(input, editor, site)
    if (is.null(inner)) value else as_node(value, inner, editor)
  })
  list2env(c(site[c("name", "op")], list(inputs = inputs, site = site, editor = editor)), value)
  # A constant's attributes hold its array, which most converters never look at.
  delayedAssign("attrs", site_attrs(editor$model, site), assign.env = value)
  class(value) <- c("thaw_node", "thaw_value")
  value
}

match_inputs <- function(node) c(node$inputs, unlist(lapply(node$inputs, match_inputs)))

match_paths <- function(match) as.character(c(match$path, unlist(lapply(match$inner, match_paths))))
