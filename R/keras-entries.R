# Checks the entries of layers' configs before anything is built, so that an error can name them.

entry_rule <- function(wanted, holds) list(wanted = wanted, holds = holds)

# By name, what an entry must be in any layer that takes it.
entry_rules <- local({
  table <- NULL
  function() {
    are_sizes <- function(x, least = 1) length(x) > 0 && is_whole(x) && all(x >= least)
    is_scalar <- function(x) is.numeric(x) && length(x) == 1 && !is.na(x)
    rules <- function(names, ...) under_names(names, entry_rule(...))
    table <<- table %||% c(
      rules(
        c("rate", "dropout", "recurrent_dropout"), "a number from 0 to 1",
        function(x) is_scalar(x) && x >= 0 && x <= 1
      ),
      rules(
        c(
          "epsilon", "momentum", "renorm_momentum", "stddev", "negative_slope", "alpha", "theta",
          "max_value", "logit_soft_cap"
        ),
        "a number", is_scalar
      ),
      rules(
        c(
          "units", "filters", "output_dim", "depth_multiplier", "n", "power_iterations",
          "virtual_batch_size", "sliding_window", "height", "width", "num_tokens", "num_bins",
          "max_tokens", "output_sequence_length", "num_mel_bins", "sequence_stride", "frame_length"
        ),
        "a whole number of at least 1", function(x) length(x) == 1 && are_sizes(x)
      ),
      rules(
        c("kernel_size", "strides", "dilation_rate", "pool_size", "output_size", "size", "dims"),
        "whole numbers of at least 1", are_sizes
      ),
      preprocessing_entry_rules(rules),
      rules("cropping", "whole numbers of at least 0", function(x) are_sizes(unlist(x), 0)),
      rules(c("axis", "axes", "groups"), "whole numbers", function(x) {
        length(x) == 0 || is_whole(x)
      }),
      rules("target_shape", "a list of sizes", function(x) length(x) == 0 || is.numeric(x)),
      rules(c("equation", "data_format", "interpolation", "score_mode"), "a string", is_string),
      rules(
        c("activation", "recurrent_activation"), "a name or an object",
        function(x) is_string(x) || is.list(x) && is_string(x[["class_name"]])
      )
    )
    table
  }
})

preprocessing_entry_rules <- function(rules) {
  are_numbers <- function(x, counts) is.numeric(x) && length(x) %in% counts && !anyNA(x)
  c(
    rules(
      c("num_oov_indices", "num_ops", "num_chains", "chain_depth"), "a whole number of at least 0",
      function(x) are_numbers(x, 1) && is_whole(x) && x >= 0
    ),
    rules(
      c("factor", paste0(c("height", "width", "x", "y", "addition", "threshold"), "_factor")),
      "one or two numbers", function(x) are_numbers(x, 1:2)
    ),
    rules(c("value_range", "tile_grid_size"), "two numbers", function(x) are_numbers(x, 2))
  )
}

# Keras reads null in these as their default.
nullable_entries <- c("strides", "data_format", "activation", "recurrent_activation", "alpha")

flag_rule <- entry_rule("true or false", function(x) length(x) == 1 && is.atomic(x) && x %in% 0:1)

check_entry_values <- function(layer) {
  defaults <- kind_defaults(layer$kind)
  is_flag <- vapply(defaults, function(default) isTRUE(default) || isFALSE(default), NA)
  rules <- entry_rules()
  for (name in names(defaults)[is_flag | names(defaults) %in% names(rules)]) {
    rule <- if (is_flag[[name]]) flag_rule else rules[[name]]
    value <- layer$settings[[name]]
    if (!is.null(value)) {
      if (!rule$holds(value)) abort_malformed_entry(layer, name, rule, json_excerpt(value))
    } else if (is.symbol(defaults[[name]]) && !nzchar(defaults[[name]])) {
      abort_malformed_entry(layer, name, rule, "null or absent")
    } else if (name %in% names(layer$settings) && !may_be_null(name, defaults[[name]])) {
      abort_malformed_entry(layer, name, rule, "null")
    }
  }
}

may_be_null <- function(name, default) {
  is.null(default) || isFALSE(default) || name %in% nullable_entries
}

json_excerpt <- function(value) {
  text <- as.character(jsonlite::toJSON(value, auto_unbox = TRUE, null = "null", digits = NA))
  if (nchar(text) > 40) paste0(substr(text, 1, 40), "...") else text
}

abort_malformed_entry <- function(layer, name, rule, found) {
  # A new layer's entries are the user's arguments.
  if (isTRUE(layer$import$starts_weights)) abort_argument(name, rule$wanted, layer$settings[[name]])
  abort_thaw("format", c(
    "Layer {.code {printable(layer$path)}} has a malformed config.",
    x = "Its {.code {name}} must be {rule$wanted}, but is {printable(found)}."
  ), layer = layer$path, setting = name)
}
