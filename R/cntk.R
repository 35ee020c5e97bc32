#' CNTK models
#'
#' [read_model()] reads CNTK v2 models and trainer checkpoints, and [write_model()] writes them. A
#' legacy v1 (BrainScript) file is refused.
#'
#' @section Names:
#' An input or an output goes by its name, or by its uid if it has none or shares it. Any inner
#' value can be fetched, fed or cut at, by its uid or by a name that no other has. A variable's name
#' is its parameter's uid, and it also answers to the parameter's name if that is unique.
#' The statistics of batch normalization are variables too, though the file calls them constants.
#'
#' @section Sequences:
#' A value with a sequence axis is a list with an array for each sequence, time first. As an input
#' it may also be one array (batch, time, ...), which is the only form that [apply_model()] takes.
#'
#' Older files give every input a sequence axis. So an array without that axis is taken as a batch
#' of sequences of one step each, and outputs on the same axis then come back without it too. To
#' give one sequence, put it in a list.
#'
#' @section Sparse inputs:
#' A sparse input takes dense values, a matrix from the Matrix package, or a vector with the index
#' of each row's 1, counted from 1. That may be a factor with a level for each index. For sequences,
#' give a list of these.
#'
#' @section Losses:
#' A trainer's checkpoint has its loss and metric among its outputs, and labels among its inputs.
#' [predict()][predict.thaw_model()] leaves them out, unless it is given a list that names every
#' input. If the file's only outputs are losses, it gives the values that they score.
#'
#' @section User-defined functions:
#' The file holds a user function's state, but not its code: see
#' [register_udf_deserialize_callback()]. The module or library that it names is never loaded. An
#' operator that thaw lacks can be supplied in the same way, with its attributes as `state`.
#'
#' @examples
#' model <- read_model(system.file("extdata", "lstm.cntk", package = "thaw"))
#' model
#' predict(model, list(matrix(0.5, 4, 3), matrix(-1, 2, 3)))
#' @name cntk-models
NULL

# Reads CNTK's models. The private fields of one:
#
#   bytes        its file
#   values       a table of what can be fed or fetched (cntk-values.R)
#   calls        its user functions, until their callbacks have run
#   cuts         the uids of values inside recurrences that have been made inputs
#   user_axes    how many dynamic axes each output of a user function has, if its callback showed it
#   states       by uid, the state of each user function whose callback changed it

cntk_top_keys <- c(
  "version", "type", "root", "uid", "name", "inputs", "primitive_functions", "state",
  "Version", "Learners", "ExternalState", "DistributedState"
)

# A SavedModel starts with the same three bytes as a CNTK dictionary, so the first key decides.
is_cntk <- function(bytes) {
  head <- utils::head(bytes, 40)
  has_key <- function(key) {
    entry <- c(as.raw(c(0x0a, nchar(key))), charToRaw(key), as.raw(0x12))
    length(grepRaw(entry, head, fixed = TRUE)) > 0
  }
  identical(head[1:4], charToRaw("ktnc")) ||
    (head[1] %in% as.raw(c(0x08, 0x12)) && any(vapply(cntk_top_keys, has_key, NA)))
}

is_legacy_cntk <- function(bytes) {
  identical(bytes[1:8], as.raw(c(0x42, 0, 0x43, 0, 0x4e, 0, 0, 0)))
}

register_cntk_format <- function() {
  register_format(
    "CNTK",
    detect = function(bytes) if (is_legacy_cntk(bytes)) 1L else if (is_cntk(bytes)) 2L,
    read = read_cntk, extensions = c("model", "cntk", "dnn", "cmf"), locate = locate_cntk
  )
}

# A trainer's checkpoint is two files: the model, and its own state in "<model>.ckp".
locate_cntk <- function(path) {
  model <- without_suffix(path, "(?i)[.]ckp$")
  if (identical(file_extension(path), "ckp") && is_file(model) && !dir.exists(path)) {
    list(path = model)
  }
}

read_cntk <- function(file, version, options) {
  if (version == 1) abort_legacy_cntk(file$path)
  private <- list(bytes = file$bytes, cuts = character(), user_axes = integer(), states = list())
  model <- new_model("thaw_cntk_model", "CNTK", private, has_training_form = TRUE)
  facts <- reopen_cntk(model, with_contents = TRUE)
  add_parameters(model, facts$parameters)
  model$private$calls <- facts$calls
  values <- model$private$values
  inputs <- cntk_ports(model, values$uid[values$is_input & values$uid == values$node])
  model$inputs <- infer_ports(model, inputs)
  model$outputs <- cntk_ports(model, facts$outputs)
  mark_losses(model, facts$predictions)
  model
}

abort_legacy_cntk <- function(path) {
  subject <- if (is.null(path)) "The raw vector" else "{.file {path}}"
  abort_thaw("unsupported", c(
    paste(subject, "is a legacy CNTK v1 (BrainScript) model, which thaw does not read."),
    i = "CNTK 2 converts one: {.code cntk.load_model(old).save(new)}."
  ), path = path)
}

open_cntk <- function(model, cuts = model$private$cuts, with_contents = FALSE) {
  .Call(c_cntk_open, model$private$bytes, cuts, model$private$user_axes, with_contents)
}

#' @export
open_source.thaw_cntk_model <- function(model) open_cntk(model)$native

# Call after changing `cuts` or `user_axes`.
reopen_cntk <- function(model, with_contents = FALSE) {
  facts <- open_cntk(model, with_contents = with_contents)
  model$private$values <- facts$values
  model$inner_ports <- value_layouts(facts$values)
  model$inputs <- with_layout(model$inputs, model)
  model$outputs <- with_layout(model$outputs, model)
  model$memo <- new_memo()
  adopt_native(model, facts$native)
  facts
}

# Adds the parameters that the model lacks. Each is listed by its uid, with its name as an alias.
add_parameters <- function(model, parameters) {
  uids <- vapply(parameters, function(parameter) parameter$variable$name, "")
  is_new <- !uids %in% names(model$slots)
  variables <- lapply(parameters[is_new], function(parameter) {
    variable <- parameter$variable
    variable$trainable <- parameter$trainable
    store_add(model$store, variable, aliases = setdiff(parameter$name, ""))
  })
  bind_slots(model, stats::setNames(variables, uids[is_new]))
  for (i in which(lengths(lapply(parameters, `[[`, "follows")) > 0)) {
    follows <- model$slots[intersect(parameters[[i]]$follows, uids)]
    set_role(model$slots[[uids[[i]]]], "statistic", follows)
  }
}

#' @export
edit_graph.thaw_cntk_model <- function(model, editor, options) {
  run_cntk_callbacks(model, editor, options$callbacks)
  known <- model$inputs
  NextMethod()
  # A recurrence is imported as one loop. To feed a value inside it, import it again with a cut
  # there.
  named <- select_ports(model$inputs, seq_along(options$inputs))
  cut <- value_facts(model, named$tensor)
  model$private$cuts <- cut$node[!is.na(cut$loop)]
  if (length(model$private$cuts) > 0) {
    facts <- reopen_cntk(model)
    if (is.null(options$outputs)) mark_losses(model, facts$predictions)
    named <- with_layout(named, model)
    needed <- needed_among(with_layout(known, model), model, model$outputs, named)
    model$inputs <- join_ports(named, needed)
  }
}

#' @export
check_run.thaw_cntk_model <- function(model, fed, fetched) {
  loops <- value_facts(model, fed$tensor)$loop
  if (all(is.na(loops))) {
    return()
  }
  key <- list("reached", fed$tensor, fetched$tensor)
  reached <- memoized(model, key, reached_nodes(model, fed, fetched)$name)
  for (name in printable(fed$name[loops %in% reached])) {
    abort_thaw("argument", c(
      "Can't feed {.code {name}}, since this run also needs the recurrence that it is inside.",
      i = "Take the recurrence apart with {.code read_model(inputs = )}."
    ), input = name)
  }
}

#' @export
print.thaw_cntk_model <- function(x, ...) {
  NextMethod()
  values <- x$private$values
  predicted <- prediction_ports(x)$name
  inner <- setdiff(values$name[values$is_computed], c("", x$outputs$name))
  is_parameter <- values$uid %in% names(x$store) & nzchar(values$name)
  parameters <- paste0(values$name, " (", values$uid, ")")[is_parameter]
  writeLines(c(
    character(),
    if (!identical(predicted, x$outputs$name)) format_names("Predicts", printable(predicted)),
    format_names("Named parameters", printable(parameters)),
    format_names("Named nodes", printable(inner))
  ))
  invisible(x)
}
