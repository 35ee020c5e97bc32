#' Summarize a model's layers
#'
#' Follows the model from its inputs to its outputs, and groups the operators on the way by the
#' scope in their names, which for most models is the layer's name. A layer that only passes its
#' input on, as dropout does, has no row. Nor has what follows an operator that thaw lacks.
#'
#' @param object A model, as from [read_model()].
#' @param depth How many levels of scopes to tell apart, below those that the whole model shares.
#' @param ... Must be empty.
#' @returns A data frame with a row for each input and layer, in the order that they run: `layer`,
#'   `operators`, `shape` (of its result, as text) and `parameters`. A weight that several layers
#'   share counts for the first. It prints as a table in knitr.
#' @seealso [plot.thaw_model()]
#' @examples
#' summary(read_model(system.file("extdata", "mtcars", package = "thaw")))
#' @export
summary.thaw_model <- function(object, ..., depth = 1) {
  check_dots_unused(...)
  check_count(depth)
  steps <- model_steps(object)
  layers <- group_steps(steps, scope_of(steps, depth))
  frame <- data.frame(layers[c("layer", "operators", "shape", "parameters")])
  structure(frame, class = c("thaw_summary", "data.frame"))
}

#' @export
print.thaw_summary <- function(x, ...) {
  columns <- printable_frame(x)
  right <- names(Filter(is.numeric, x))
  # The operators give way, so that each layer keeps to one line.
  if (!is.null(columns[["operators"]])) {
    excess <- max(nchar(format_table(columns), "width")) - getOption("width")
    width <- max(nchar(columns$operators), 0) - max(excess, 0)
    columns$operators <- shorten(columns$operators, max(width, 12))
  }
  writeLines(format_table(columns, right))
  if (!is.null(x$parameters)) cat("Parameters: ", format_count(sum(x$parameters)), "\n", sep = "")
  invisible(x)
}

#' @exportS3Method knitr::knit_print
knit_print.thaw_summary <- function(x, ...) { # nolint: object_name_linter.
  frame <- printable_frame(x)
  # Names stay text, whatever Markdown or HTML they hold.
  frame[] <- lapply(frame, gsub, pattern = "([][\\\\`*_<>&$~^@#!])", replacement = "\\\\\\1")
  table <- knitr::kable(frame, "pipe", align = ifelse(vapply(x, is.numeric, NA), "r", "l"))
  knitr::asis_output(paste(c("", "", table, "", ""), collapse = "\n"))
}

printable_frame <- function(x) {
  data.frame(lapply(x, function(x) if (is.numeric(x)) format_count(x) else printable(x)))
}

# The names by which a model's nodes are grouped.
step_names <- function(model, names, ops) UseMethod("step_names")

#' @export
step_names.thaw_model <- function(model, names, ops) names

# The operators that lead from the inputs to the outputs: `name`, `op`, `shape`, the places of their
# `inputs`, and the `parameters` that each is the first to use. The inputs come first.
model_steps <- function(model) {
  model <- predicting_part(model)
  variables <- unname(model$slots[!duplicated(addresses_of(model$slots))])
  ports <- model$inputs
  nodes <- .Call(c_model_outline, model_native(model), ports, model$outputs$tensor, variables)
  count <- length(nodes$name)
  is_input <- seq_len(count) <= length(ports$name)
  # Nothing leads back from an unknown operator, so all that could be built before it is kept.
  is_needed <- seq_len(count) %in% nodes$results | is_cut_short(model)
  for (i in rev(seq_len(count))) if (is_needed[[i]]) is_needed[nodes$inputs[[i]]] <- TRUE

  # What is computed from weights alone is no step, and hands them on to whatever uses it.
  is_step <- is_input
  for (i in which(is_needed & !is_input)) {
    inputs <- nodes$inputs[[i]]
    is_step[[i]] <- any(is_step[inputs])
    nodes$reads[[i]] <- unique(unlist(nodes$reads[c(i, inputs[!is_step[inputs]])]))
  }
  sizes <- vapply(variables, function(variable) prod(variable$shape %||% NA), 0)
  reads <- nodes$reads[is_step]
  counted <- replace(sizes[unlist(reads)], duplicated(unlist(reads)), 0)
  reader <- factor(rep(seq_along(reads), lengths(reads)), seq_along(reads))
  place <- cumsum(is_step)
  ops <- nodes$op[is_step & !is_input]
  list(
    name = valid_text(c(ports$name, step_names(model, nodes$name[is_step & !is_input], ops))),
    op = c(rep("input", sum(is_input)), ops),
    shape = nodes$shape[is_step],
    inputs = lapply(nodes$inputs[is_step], function(inputs) place[inputs[is_step[inputs]]]),
    parameters = unname(vapply(split(counted, reader), sum, 0, na.rm = TRUE))
  )
}

is_cut_short <- function(model) {
  unknown <- printable(unsupported_ops(model))
  if (length(unknown) > 0) {
    warn_thaw("unsupported", c(
      "The layers from {.code {unknown}} on are left out, as thaw can't run {?it/them}.",
      i = "See {.fn register_udf_deserialize_callback}."
    ))
  }
  length(unknown) > 0
}

scope_of <- function(steps, depth) {
  is_input <- steps$op == "input"
  paths <- strsplit(steps$name[!is_input], "/", fixed = TRUE)
  # A scope around most of the model says nothing, as long as there are scopes inside it.
  while (length(paths) > 0) {
    heads <- vapply(paths, `[`, "", 1)
    is_inside <- heads %in% names(which.max(table(heads)))
    if (mean(is_inside & lengths(paths) > 2) < 0.7) break
    is_inside <- is_inside & lengths(paths) > 1
    paths[is_inside] <- lapply(paths[is_inside], `[`, -1)
  }
  scopes <- vapply(paths, FUN.VALUE = "", function(path) {
    paste(utils::head(path, max(1, min(depth, length(path) - 1))), collapse = "/")
  })
  c(steps$name[is_input], scopes)
}

# Gives a `layer` for each group, with the places of its `inputs`.
group_steps <- function(steps, labels, groups = paste(steps$op == "input", labels)) {
  groups <- factor(groups, unique(groups))
  members <- unname(split(seq_along(groups), groups))
  each <- function(f, value) vapply(members, f, value)
  list(
    layer = each(function(i) labels[[i[[1]]]], ""),
    operators = each(function(i) main_operators(steps$op[i]), ""),
    shape = each(function(i) format_shape(steps$shape[[i[[length(i)]]]]), ""),
    parameters = each(function(i) sum(steps$parameters[i]), 0),
    inputs = Map(members, seq_along(members), f = function(i, own) {
      setdiff(as.integer(groups)[unlist(steps$inputs[i])], own)
    })
  )
}

main_operators <- function(ops, most = 3) {
  ops <- unique(ops)
  is_minor <- grepl("^(Shape|Pack|StridedSlice|Reshape|Fill|Prod|TensorList|TensorArray)", ops)
  if (!all(is_minor)) ops <- ops[!is_minor]
  toString(c(utils::head(ops, most), if (length(ops) > most) "..."))
}
