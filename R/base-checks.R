# Checks of arguments. Each returns nothing, or signals a `thaw_argument_error`.

abort_argument <- function(arg, wanted, x) {
  given <- if (rlang::is_scalar_atomic(x) && !is.object(x)) "{.val {x}}" else "{describe_type(x)}"
  wants_weights <- inherits(x, "thaw_model") && grepl("store", wanted, fixed = TRUE)
  abort_thaw("argument", c(
    paste0("{.arg {arg}} must be {wanted}, not ", given, "."),
    i = if (wants_weights) "{.fn model_variables} gives a model's store."
  ), arg = arg)
}

# What users call the objects that they are most likely to mix up.
class_descriptions <- c(
  thaw_model = "a model", thaw_store = "a variable store", thaw_reader = "a checkpoint reader",
  thaw_variable = "a variable", thaw_value = "a graph value", thaw_context = "an import context",
  thaw_lazy_rows = "lazy rows", data.frame = "a data frame", factor = "a factor",
  formula = "a formula", `function` = "a function", `NULL` = "NULL"
)

describe_type <- function(x) {
  known <- intersect(class(x), names(class_descriptions))
  type <- paste(if (is.integer(x)) "an" else "a", typeof(x))
  if (length(known) > 0) {
    class_descriptions[[known[[1]]]]
  } else if (is.object(x) || !(is.atomic(x) || is.list(x))) {
    paste0("an object of class <", class(x)[[1]], ">")
  } else if (is.array(x)) {
    paste(type, "array of shape", format_shape(dim(x)))
  } else {
    paste(c(type, if (is.atomic(x)) "vector", "of length", length(x)), collapse = " ")
  }
}

check_that <- function(holds, wanted, x, arg, allow_null = FALSE) {
  if (!(allow_null && is.null(x)) && !holds) {
    abort_argument(arg, paste0(wanted, if (allow_null) " or NULL"), x)
  }
}

is_string <- function(x) is.character(x) && length(x) == 1 && !is.na(x)

check_string <- function(x, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  check_that(is_string(x), "a single string", x, arg, allow_null)
}

check_character <- function(x, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  check_that(is.character(x) && !anyNA(x), "a character vector without NA", x, arg, allow_null)
}

check_name <- function(x, arg = rlang::caller_arg(x)) {
  check_that(is_string(x) && nzchar(x), "a string that is not empty", x, arg)
}

check_names <- function(x, arg = rlang::caller_arg(x)) {
  check_that(is.character(x) && !anyNA(x) && all(nzchar(x)), "names that are not empty", x, arg)
}

check_labels <- function(x, arg = rlang::caller_arg(x)) {
  holds <- is.character(x) && length(x) > 0 && !anyNA(x)
  check_that(holds, "a character vector of names", x, arg, allow_null = TRUE)
  if (anyDuplicated(x)) {
    problem <- "{.arg {arg}} must have each name once, but repeats {.val {x[anyDuplicated(x)]}}."
    abort_thaw("argument", problem, arg = arg)
  }
}

check_pattern <- function(x, arg = rlang::caller_arg(x)) {
  is_valid <- function() {
    tryCatch(is.logical(grepl(x, "")), warning = function(w) FALSE, error = function(e) FALSE)
  }
  check_that(is_string(x) && is_valid(), "a regular expression", x, arg, allow_null = TRUE)
}

check_flag <- function(x, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  check_that(isTRUE(x) || isFALSE(x), "TRUE or FALSE", x, arg, allow_null)
}

check_function <- function(x, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  check_that(is.function(x), "a function", x, arg, allow_null)
}

is_number <- function(x) is.numeric(x) && length(x) == 1 && is.finite(x)

check_number <- function(x, min = -Inf, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  check_that(is_number(x) && x >= min, at_least("a number", min), x, arg, allow_null)
}

check_count <- function(x, min = 1, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  holds <- is_number(x) && x >= min && x == round(x)
  check_that(holds, at_least("a whole number", min), x, arg, allow_null)
}

at_least <- function(wanted, min) if (min > -Inf) paste(wanted, "of at least", min) else wanted

# How many rows to print.
check_limit <- function(x, arg = rlang::caller_arg(x)) {
  check_that(identical(x, Inf) || (is_number(x) && x >= 0), "a number of rows, or Inf", x, arg)
}

is_whole <- function(x) is.numeric(x) && all(is.finite(x) & x == trunc(x))

check_fraction <- function(x, arg = rlang::caller_arg(x)) {
  check_that(is_number(x) && x >= 0 && x < 1, "at least 0 and less than 1", x, arg)
}

check_choice <- function(x, choices, arg = rlang::caller_arg(x)) {
  holds <- is_string(x) && x %in% choices
  check_that(holds, paste("one of", paste0('"', choices, '"', collapse = ", ")), x, arg)
}

# `wanted` names the class as a user knows it: "a model".
check_class <- function(x, class, wanted, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  check_that(inherits(x, class), wanted, x, arg, allow_null)
  check_stored_form(x)
}

check_named_list <- function(x, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  holds <- is.list(x) && length(setdiff(names(x), c("", NA))) == length(x)
  check_that(holds, "a list with a different name for each element", x, arg, allow_null)
}

check_dots_unused <- function(...) {
  if (...length() > 0) {
    known <- setdiff(names(formals(sys.function(sys.parent()))), "...")
    abort_unknown_arguments(rlang::names2(rlang::enexprs(...)), known)
  }
}

# `advice` is a cli template, shown if no known name is similar.
abort_unknown_arguments <- function(unknown, known, advice = NULL) {
  if (!all(nzchar(unknown))) {
    problem <- "There are too many arguments without a name."
    abort_thaw("argument", c(problem, i = "Write each as {.code name = value}."), arg = "...")
  }
  hint <- nearest_names_hint(unknown[[1]], known) %||% c(i = advice)
  abort_thaw("argument", c("Unknown argument{?s}: {.arg {unknown}}.", hint), arg = unknown)
}

# `what` starts the message.
check_suggested <- function(package, what) {
  if (!requireNamespace(package, quietly = TRUE)) {
    abort_thaw("unavailable", c(
      "{what} needs the package {.pkg {package}}.",
      i = 'Install it with {.code install.packages("{package}")}.'
    ), package = package)
  }
}

# A "Did you mean" bullet for a mistyped name, or NULL if no known name is similar.
nearest_names_hint <- function(name, known) {
  name <- tolower(valid_text(name))
  candidates <- tolower(valid_text(as.character(known)))
  distance <- c(utils::adist(name, candidates))
  is_near <- distance <= max(nchar(name) / 3, min(2, nchar(name) - 2))
  if (!any(is_near) && nchar(name) > 2) is_near <- grepl(name, candidates, fixed = TRUE)
  if (any(is_near)) {
    nearest <- printable(utils::head(known[is_near][order(distance[is_near])], 3))
    c(i = as_template(paste0("Did you mean ", paste0("`", nearest, "`", collapse = " or "), "?")))
  }
}

# Also takes 0 and 1, as Keras does.
check_verbose <- function(verbose) {
  is_flag <- (is.logical(verbose) || is.numeric(verbose)) && isTRUE(verbose %in% 0:1)
  check_that(is_flag, "TRUE or FALSE", verbose, "verbose")
}
