# Checks of arguments. Each returns nothing, or signals a `thaw_argument_error`.

abort_argument <- function(arg, wanted, x) {
  given <- if (rlang::is_scalar_atomic(x) && !is.object(x)) "{.val {x}}" else "{describe_type(x)}"
  abort_thaw("argument", paste0("{.arg {arg}} must be {wanted}, not ", given, "."), arg = arg)
}

describe_type <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is.function(x)) {
    "a function"
  } else if (is.object(x) || !is.vector(x)) {
    paste0("an object of class <", class(x)[[1]], ">")
  } else {
    paste("a", if (is.list(x)) "list" else paste(typeof(x), "vector"), "of length", length(x))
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
  holds <- is.character(x) && length(x) > 0 && !anyNA(x) && !anyDuplicated(x)
  check_that(holds, "a character vector of different names", x, arg, allow_null = TRUE)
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
  holds <- is_number(x) && x >= min
  check_that(holds, paste0("a number", if (min > -Inf) paste(" of at least", min)), x, arg,
             allow_null)
}

check_count <- function(x, min = 1, allow_null = FALSE, arg = rlang::caller_arg(x)) {
  holds <- is_number(x) && x >= min && x == round(x)
  check_that(holds, paste("a whole number of at least", min), x, arg, allow_null)
}

is_whole <- function(x) is.numeric(x) && all(is.finite(x) & x == trunc(x))

check_fraction <- function(x, arg = rlang::caller_arg(x)) {
  check_that(is_number(x) && x >= 0 && x < 1, "a number from 0 up to 1", x, arg)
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
    unknown <- rlang::names2(rlang::enexprs(...))
    unknown[unknown == ""] <- "..."
    abort_thaw("argument", "Unknown argument{?s}: {.arg {unknown}}.", arg = unknown)
  }
}

check_suggested <- function(package, what = "This Keras file") {
  if (!requireNamespace(package, quietly = TRUE)) {
    abort_thaw("unavailable", c(
      "{what} needs the package {.pkg {package}}.",
      i = 'Install it with {.code install.packages("{package}")}.'
    ), package = package)
  }
}

# A bullet that offers the names nearest to a mistyped one, or nothing.
nearest_names_hint <- function(name, known) {
  if (length(known) == 0) {
    return(NULL)
  }
  distance <- utils::adist(valid_text(name), valid_text(known), ignore.case = TRUE)
  nearest <- printable(known[utils::head(order(distance), 3)])
  hint <- paste0("Did you mean ", paste0("`", nearest, "`", collapse = " or "), "?")
  c(i = as_template(hint))
}
