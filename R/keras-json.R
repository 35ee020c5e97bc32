# Keras's JSON as lists that can be changed and written again. Unlike parse_keras_json(), this keeps
# the objects that stand for Python's values, and tells integers from floats.

parse_json_as_is <- function(text) jsonlite::parse_json(with_marked_numbers(text))

json_integer <- function(x) {
  is_small <- abs(x) <= .Machine$integer.max
  if (is_small) as.integer(x) else list(class_name = "__int__", config = sprintf("%.0f", x))
}

# A list that is written as an object even if it is empty.
json_map <- function(x = list()) stats::setNames(as.list(x), as.character(names(x)))

keras_object <- function(module, class, config) {
  list(module = module, class_name = class, config = json_map(config), registered_name = NULL)
}

format_json <- function(x) {
  if (is.null(x)) {
    "null"
  } else if (!is.list(x)) {
    if (length(x) == 1) format_json_scalar(x) else format_json(as.list(x))
  } else if (isTRUE(x[["class_name"]] %in% c("__int__", "__float__"))) {
    x[["config"]]
  } else if (is.null(names(x))) {
    paste0("[", paste(vapply(x, format_json, ""), collapse = ", "), "]")
  } else {
    members <- paste0(quote_json(names(x)), ": ", vapply(x, format_json, ""), recycle0 = TRUE)
    paste0("{", paste(members, collapse = ", "), "}")
  }
}

format_json_scalar <- function(x) {
  if (is.character(x)) {
    quote_json(x)
  } else if (is.double(x) && is.finite(x)) {
    digits <- sprintf("%.15g", x)
    if (as.double(digits) != x) digits <- sprintf("%.17g", x)
    if (grepl("[.e]", digits)) digits else paste0(digits, ".0")
  } else if (is.double(x) && is.infinite(x)) {
    if (x > 0) "Infinity" else "-Infinity"
  } else if (is.na(x)) {
    "null"
  } else {
    lower_ascii(as.character(x))
  }
}

quote_json <- function(texts) {
  quoted <- paste0('"', enc2utf8(texts), '"', recycle0 = TRUE)
  for (i in grep('["\\\\[:cntrl:]]', texts)) {
    quoted[[i]] <- jsonlite::toJSON(texts[[i]], auto_unbox = TRUE)
  }
  quoted
}
