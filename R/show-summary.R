#' Summarize a model's layers
#'
#' Follows the model from its inputs to its outputs, and groups the operators on the way by the
#' scope in their names, which for most models is the layer's name. A layer that only passes its
#' input on, as dropout does, has no row. Nor has what follows an operator that thaw lacks.
#'
#' Each name in the table can be given as `outputs` to [predict()][predict.thaw_model()],
#' [run_model()] and [read_model()], and as `wrt` to [model_gradients()]. It stands for the layer's
#' result, which has the shape that the table shows. Where a scope's name is already that of
#' another node, the layer goes by the name of its last node, or else as `"scope/output"`.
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
  warn_if_cut_short(object)
  layers <- model_layers(object, depth)
  frame <- data.frame(
    layer = layers$layer, operators = vapply(layers$ops, main_operators, ""),
    shape = vapply(layers$shape, format_shape, ""), parameters = layers$parameters
  )
  structure(frame, class = c("thaw_summary", "data.frame"))
}

#' @export
print.thaw_summary <- function(x, ...) {
  columns <- printable_frame(x)
  right <- names(Filter(is.numeric, x))
  # Shorten the operators' column, so that each layer fits on one line.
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

warn_if_cut_short <- function(model) {
  unknown <- printable(unsupported_ops(predicting_part(model)))
  if (length(unknown) > 0) {
    warn_thaw("unsupported", c(
      "The layers from {.code {unknown}} on are left out, as thaw can't run {?it/them}.",
      i = "See {.fn register_udf_deserialize_callback}."
    ))
  }
}

main_operators <- function(ops, most = 3) {
  is_minor <- grepl("^(Shape|Pack|StridedSlice|Reshape|Fill|Prod|TensorList|TensorArray)", ops)
  if (!all(is_minor)) ops <- ops[!is_minor]
  toString(c(utils::head(ops, most), if (length(ops) > most) "..."))
}
