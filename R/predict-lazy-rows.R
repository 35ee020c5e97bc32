#' Data that are read as they are needed
#'
#' Stands for an array, a vector, a factor or a data frame that is too large to hold. [fit()],
#' [predict()][predict.thaw_model()] and [evaluate()] read it a few batches at a time, and give what
#' they would for the same data in memory: under one seed, the same losses and weights.
#'
#' It may be `x`, `y`, `newdata` or `sample_weight`, a part of `validation_data`, or one of a list
#' of these. The others may be in memory, and must then have `n` rows or be single values.
#'
#' @section The reader:
#' `read(rows)` gets distinct row numbers in increasing order, and must give those rows in that
#' order. thaw can't check this, so give a query an `ORDER BY`. When training shuffles, they are
#' scattered over all the data. It gets four batches at a time, or fewer if they would pass 32 MB,
#' and a single row only if there is no other. Before that, the first two rows are read for their
#' layout; and if `y` holds labels, all of `y` is read once.
#'
#' Every result must have the shape, columns and levels of the first, and for `y` its type. So make
#' a factor with all of its `levels`, or give labels as text. For a model that decodes files, the
#' result may be a list of raw vectors. A reader that fails or strays is an [error][thaw-conditions]
#' with the `rows` as a field. The model is then as it was, as it is after an interrupt.
#'
#' A reader may draw random numbers, as to augment photos. They follow [set.seed()], but come from a
#' stream of their own, and so do not change the shuffling or the dropout.
#'
#' @section Limits:
#' * `predict()` refuses a model that needs all rows at once, unless they are few enough to be read
#'   at once. Such are one that pads text to the longest row, one with a [user_function()], and any
#'   with `training = TRUE`. See "Rows" in [predict.thaw_model()]. Its result is held in memory.
#' * Lists of sequences are refused, since each is padded to the longest of all.
#' * [augment()], [run_model()] and [model_gradients()] take only data in memory.
#'
#' @param n The number of rows.
#' @param read A `function(rows)` that gives those rows, along the first axis.
#' @returns An object that holds `n` and `read`, under those names. `nrow()` gives `n`.
#' @seealso [read_images()], `vignette("photos")`
#' @examples
#' path <- system.file("extdata", "iris.pb", package = "thaw")
#' model <- read_model(path, features = names(iris)[1:4], classes = levels(iris$Species))
#'
#' # Files on disk, one for each row. For photos, read them with read_images(files[rows], size).
#' files <- tempfile(rep("flower", 150))
#' for (i in 1:150) writeBin(unlist(iris[i, 1:4], use.names = FALSE), files[i])
#' flowers <- lazy_rows(length(files), function(rows) {
#'   t(vapply(files[rows], readBin, double(4), what = "double", n = 4, USE.NAMES = FALSE))
#' })
#' flowers
#' tuned <- fit(model, flowers, iris$Species, metrics = "accuracy", epochs = 3)
#' evaluate(tuned, flowers, iris$Species)
#' unlink(files)
#'
#' @examplesIf requireNamespace("RSQLite", quietly = TRUE)
#' # A database table, whose key numbers its rows from 1.
#' database <- DBI::dbConnect(RSQLite::SQLite(), ":memory:")
#' DBI::dbWriteTable(database, "flowers", cbind(id = 1:150, iris))
#' fetch <- function(columns, rows) {
#'   query <- "SELECT %s FROM flowers WHERE id IN (%s) ORDER BY id"
#'   DBI::dbGetQuery(database, sprintf(query, columns, toString(rows)))
#' }
#' x <- lazy_rows(150, function(rows) fetch("*", rows))
#' y <- lazy_rows(150, function(rows) fetch("Species", rows)$Species)
#' tuned <- fit(model, x, y, epochs = 3)
#' table(predict(tuned, x, type = "class"))
#' DBI::dbDisconnect(database)
#' @export
lazy_rows <- function(n, read) {
  if (missing(n)) abort_thaw("argument", "{.arg n} is missing.", arg = "n")
  if (missing(read)) abort_thaw("argument", "{.arg read} is missing.", arg = "read")
  check_count(n, min = 0)
  check_that(n <= .Machine$integer.max, "at most 2,147,483,647", n, "n")
  check_function(read)
  # An environment, so that it is never taken for a list of inputs.
  rows <- list2env(list(n = as.integer(n), read = read), parent = emptyenv())
  lockEnvironment(rows, bindings = TRUE)
  structure(rows, class = "thaw_lazy_rows")
}

#' @export
dim.thaw_lazy_rows <- function(x) x$n

#' @export
print.thaw_lazy_rows <- function(x, ...) {
  code <- deparse(x$read, control = "useSource")
  cat(
    paste("<thaw_lazy_rows>", format_count(x$n), ngettext(x$n, "row, read by", "rows, read by")),
    paste(" ", utils::head(code, 6)),
    if (length(code) > 6) "  ...",
    sep = "\n"
  )
  invisible(x)
}

#' @export
`[.thaw_lazy_rows` <- function(x, ...) {
  abort_thaw("argument", c(
    "Lazy rows can't be subset.",
    i = "{.code x$read(rows)} reads some, and {.fn lazy_rows} with that function stands for them."
  ), arg = "x")
}

is_lazy_rows <- function(x) inherits(x, "thaw_lazy_rows")

# The number of rows in each of the lazy rows in `x`, at any depth of lists.
lazy_counts <- function(x) unname(rapply(list(x), function(rows) rows$n, "thaw_lazy_rows"))

has_lazy_rows <- function(x) length(lazy_counts(x)) > 0

check_not_lazy <- function(x, arg = rlang::caller_arg(x)) {
  if (has_lazy_rows(x)) {
    abort_thaw("argument", c(
      "{.arg {arg}} must be in memory, not lazy rows.",
      i = "{.fn predict}, {.fn fit} and {.fn evaluate} take those. {.code x$read(rows)} reads some."
    ), arg = arg)
  }
}
