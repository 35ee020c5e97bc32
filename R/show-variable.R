#' @rdname plot.thaw_model
#' @export
plot.thaw_variable <- function(x, ..., main = NULL) {
  check_dots_unused(...)
  values <- as.array(x)
  if (!(is.numeric(values) || is.logical(values)) || !any(is.finite(values))) {
    abort_thaw("dtype", "Can't draw {.code {printable(x$name)}}, which holds no real numbers.")
  }
  limit <- max(abs(values[is.finite(values)]), .Machine$double.eps)
  main <- main %||% paste(printable(short_key(x$name)), format_shape(x$shape))
  if (length(dim(values)) < 2) {
    limits <- range(0, values, finite = TRUE)
    graphics::plot(c(values), type = "h", ylim = limits, main = main, xlab = "index", ylab = "")
    graphics::abline(h = 0, col = "grey60")
  } else {
    draw_heat_map(matrix(aperm(values), nrow = utils::tail(dim(values), 1)), limit, main)
  }
  invisible(x)
}

# `values` has a row for each index of the variable's last axis.
draw_heat_map <- function(values, limit, main) {
  colours <- grDevices::hcl.colors(101, "Blue-Red 3")
  edges <- lapply(dim(values), function(size) 0:size + 0.5)
  graphics::image(
    edges[[1]], edges[[2]], values,
    zlim = c(-limit, limit), ylim = rev(range(edges[[2]])), col = colours, axes = FALSE,
    useRaster = length(values) > 1e4, main = main, xlab = "last axis", ylab = "other axes",
    sub = sprintf("blue is %.3g, and red %.3g", -limit, limit)
  )
  for (side in 1:2) {
    graphics::axis(side, unique(pmax(1, round(pretty(c(1, dim(values)[[side]]))))), las = 1)
  }
  graphics::box()
}
