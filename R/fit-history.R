#' The losses of a model's training
#'
#' @param model A model, as from [fit()][fit.thaw_model()].
#' @returns A data frame with a row for each epoch of the latest `fit()`, or none. It has `epoch`;
#'   `loss`, the mean over the examples, each taken before its batch's update; and with validation
#'   data `val_loss`, taken after the epoch. Both include all penalties. `plot()` draws them.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' tuned <- fit(model, mtcars, mtcars$mpg + 5, epochs = 20, validation_split = 0.25)
#' plot(fit_history(tuned))
#' @export
fit_history <- function(model) {
  check_model(model)
  model$history %||% new_history(double())
}

new_history <- function(losses, validation_losses = NULL) {
  history <- data.frame(epoch = seq_along(losses), loss = losses)
  history$val_loss <- validation_losses
  structure(history, class = c("thaw_history", class(history)))
}

#' @rdname fit_history
#' @param x A history.
#' @param type,xlab,ylab,col,lty,pch,... Passed to [graphics::matplot()].
#' @export
plot.thaw_history <- function(x, ..., type = if (nrow(x) > 30) "l" else "o", xlab = "Epoch",
                              ylab = "Loss", col = 1:2, lty = 1:2, pch = 20) {
  if (nrow(x) == 0) abort_thaw("argument", "The history has no epochs to plot.", arg = "x")
  losses <- as.matrix(x[intersect(c("loss", "val_loss"), names(x))])
  graphics::matplot(
    x$epoch, losses,
    type = type, xlab = xlab, ylab = ylab, col = col, lty = lty, pch = pch, ...
  )
  if (ncol(losses) == 2) {
    graphics::legend("topright", c("Training", "Validation"), col = col, lty = lty, bty = "n")
  }
  invisible(x)
}
