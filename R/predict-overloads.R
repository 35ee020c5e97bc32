# A function that was traced for several dtypes has ports for each, and the type of the data chooses
# among them. R's types do not tell one float or one integer from another.

# The model with the ports that suit `data`. It keeps its own if they do, or if none do.
overload_for <- function(model, data) {
  if (is.null(model$overloads)) {
    return(model)
  }
  types <- vapply(model$inputs$name, FUN.VALUE = "", USE.NAMES = FALSE, function(name) {
    columns <- model$features[[name]] %||% name
    common_type(if (all(columns %in% names(data))) unclass(data)[columns] else data)
  })
  all <- c(list(mget(c("inputs", "outputs"), model)), model$overloads)
  chosen <- Position(function(ports) identical(type_for_dtype(ports$inputs$dtype), types), all)
  if (!isTRUE(chosen > 1)) {
    return(model)
  }
  copy_model(model, c(all[[chosen]], list(overloads = all[-chosen], memo = new_memo())))
}

type_for_dtype <- function(dtypes) {
  types <- c(
    string = "character", bool = "logical", int = "integer", uint = "integer", complex = "complex"
  )
  types <- unname(types[sub("[0-9]+$", "", dtypes)])
  replace(types, is.na(types), "double")
}

# The type that holds all the vectors in `x`. Factors and files are text.
common_type <- function(x) {
  if (is.list(x)) {
    types <- vapply(x, common_type, "")
    return(intersect(c("character", "complex", "double", "integer", "logical"), types)[1])
  }
  is_text <- is.factor(x) || is.raw(x)
  if (is_text) "character" else if (inherits(x, "integer64")) "integer" else typeof(x)
}
