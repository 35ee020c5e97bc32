#' The losses and metrics of a model's training
#'
#' @param model A model, as from [fit()][fit.thaw_model()].
#' @returns A data frame with a row for each epoch of the latest `fit()`, or none. It has `epoch`;
#'   `loss`, the mean over the examples, each taken before its batch's update; and a column for each
#'   of the [metrics]. With validation data it also has `val_loss` and a `val_` column for each
#'   metric, taken after the epoch. Both losses include all penalties. `plot()` draws a panel for
#'   the loss and one for each metric.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' y <- mtcars$mpg + 5
#' tuned <- fit(model, mtcars, y, epochs = 20, metrics = "mae", validation_split = 0.25)
#' plot(fit_history(tuned))
#' @export
fit_history <- function(model) {
  check_model(model)
  model$history %||% new_history()
}

# `results` has a vector for each epoch, with a number for each of the `columns`.
new_history <- function(results = list(), columns = "loss") {
  values <- matrix(as.double(unlist(results)), ncol = length(columns), byrow = TRUE)
  history <- stats::setNames(data.frame(seq_along(results), values), c("epoch", columns))
  structure(history, class = c("thaw_history", class(history)))
}

#' @rdname fit_history
#' @param x A history.
#' @param type,xlab,col,lty,pch,... Passed to [graphics::matplot()].
#' @param ylab A label for each panel, or `NULL` for the names of the columns.
#' @export
plot.thaw_history <- function(x, ..., type = if (nrow(x) > 30) "l" else "o", xlab = "Epoch",
                              ylab = NULL, col = 1:2, lty = 1:2, pch = 20) {
  if (nrow(x) == 0) abort_thaw("argument", "The history has no epochs to plot.", arg = "x")
  measures <- setdiff(names(x), c("epoch", paste0("val_", names(x))))
  measures <- Filter(function(name) any(is.finite(x[[name]])), measures)
  ylab <- rep_len(ylab %||% measures, length(measures))
  if (length(measures) > 1) {
    top <- if ("main" %in% ...names()) 4 else 1.5
    old <- graphics::par(mfrow = grDevices::n2mfrow(length(measures)), mar = c(4, 4, top, 1))
    on.exit(graphics::par(old))
  }
  for (i in seq_along(measures)) {
    values <- as.matrix(x[intersect(paste0(c("", "val_"), measures[[i]]), names(x))])
    graphics::matplot(
      x$epoch, values,
      type = type, xlab = xlab, ylab = ylab[[i]], col = col, lty = lty, pch = pch, ...
    )
    if (i == 1 && ncol(values) == 2) {
      # It stands on top of the panel, where no curve can be.
      graphics::legend(
        graphics::grconvertX(1, "npc"), graphics::grconvertY(1, "npc"), c("Training", "Validation"),
        col = col, lty = lty, bty = "n", cex = 0.8, horiz = TRUE, xjust = 1, yjust = 0, xpd = NA
      )
    }
  }
  invisible(x)
}
