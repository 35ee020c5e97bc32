#' Draw a model or a variable
#'
#' A model is drawn as its layers, in the order that they run, with the shape of each one's result.
#' Neighbours are joined until at most `boxes` are left: by the first words of their names, and then
#' an activation or the like with the layer before it, as in `conv +2`. The number beside a shape
#' counts parameters, and a darker box has more.
#'
#' A variable is drawn as its values: spikes for a vector, and otherwise a heat map with the last
#' axis across and all others down.
#'
#' @param x A model, as from [read_model()], or a variable, as from [get_variable()].
#' @param boxes The most boxes to draw.
#' @param main The title. A variable's is by default its name and shape.
#' @param ... Must be empty.
#' @returns `x`, invisibly.
#' @seealso [summary.thaw_model()]
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' plot(model)
#' plot(get_variable(model_variables(model), "hidden/kernel"))
#' @export
plot.thaw_model <- function(x, ..., boxes = 36, main = x$format) {
  check_dots_unused(...)
  check_count(boxes, min = 2)
  layers <- collapse_steps(model_steps(x), boxes)
  old <- graphics::par(mar = c(0.5, 0.5, 2, 0.5), xpd = NA)
  on.exit(graphics::par(old))
  graphics::plot.new()
  graphics::title(main)
  if (length(layers$layer) > 0) {
    layout <- snake_layout(length(layers$layer))
    margin <- if (max(layout$x) == 1) 0.8 else 0.5
    across <- range(layout$x) + c(-margin, margin)
    graphics::plot.window(across, c(max(layout$y, 4) + 0.5, 0.5), xaxs = "i")
    draw_edges(layers, layout)
    draw_boxes(layers, layout)
  }
  invisible(x)
}

# Only neighbours are joined, so the groups keep the steps' order and form no cycle.
collapse_steps <- function(steps, boxes) {
  scopes <- scope_of(steps, 1)
  joins <- list(
    function(labels) by_first_words(steps, scopes, 3),
    function(labels) by_first_words(steps, scopes, 2),
    function(labels) with_followers(steps, labels)
  )
  labels <- scopes
  for (join in joins) if (max(runs_of(steps, labels), 0) > boxes) labels <- join(labels)
  runs <- runs_of(steps, labels)
  chunks <- (runs - 1) %/% ceiling(max(runs, 1) / boxes)
  span <- function(labels) paste(unique(labels[c(1, length(labels))]), collapse = " to ")
  group_steps(steps, stats::ave(labels, chunks, FUN = span), chunks)
}

# Numbers the stretches of steps that have one label. Each input is a stretch of its own.
runs_of <- function(steps, labels) {
  is_input <- steps$op == "input"
  lengths <- rle(paste(cumsum(is_input), is_input, labels))$lengths
  rep(seq_along(lengths), lengths)
}

# A layer that has no neighbour with the same first words keeps its whole name.
by_first_words <- function(steps, scopes, count) {
  words <- sub(sprintf("^(([^_]+_){%d}[^_]+)_.*", count - 1), "\\1", scopes)
  joined <- stats::ave(runs_of(steps, scopes), runs_of(steps, words), FUN = function(layers) {
    length(unique(layers))
  })
  ifelse(joined > 1, words, scopes)
}

# A follower takes only the layer before it, keeps its shape, and has no product or loop of its own.
with_followers <- function(steps, labels) {
  runs <- runs_of(steps, labels)
  layers <- group_steps(steps, labels, runs)
  places <- seq_along(layers$layer)
  is_major <- places %in% runs[grepl("input|Conv|Mat|Times|Einsum|While|Recurrence|RNN", steps$op)]
  follows <- !is_major & mapply(identical, layers$inputs, places - 1L) &
    layers$shape == c("", layers$shape)[places] & c("", layers$operators)[places] != "input"
  leaders <- cummax(ifelse(follows, 0, places))
  counts <- tabulate(leaders)[leaders] - 1
  paste0(layers$layer[leaders], ifelse(counts > 0, paste0(" +", counts), ""))[runs]
}

# Down the first column, up the second, and so on, so that neighbours stay side by side.
snake_layout <- function(count, most_rows = 12) {
  rows <- ceiling(count / ceiling(count / most_rows))
  column <- (seq_len(count) - 1) %/% rows
  row <- (seq_len(count) - 1) %% rows
  list(x = column + 1, y = ifelse(column %% 2 == 0, row + 1, rows - row))
}

box_size <- c(x = 0.36, y = 0.34) # From the centre to the edge.

draw_edges <- function(layers, layout) {
  for (to in seq_along(layers$layer)) {
    for (from in layers$inputs[[to]]) {
      x <- layout$x[c(from, to)]
      y <- layout$y[c(from, to)]
      if (x[[1]] != x[[2]]) {
        x <- x + c(1, -1) * sign(diff(x)) * box_size[["x"]]
      } else if (abs(diff(y)) == 1) {
        y <- y + c(1, -1) * sign(diff(y)) * box_size[["y"]]
      } else {
        # Around the boxes in between, and further out for a longer skip.
        turn <- seq(0, 1, length.out = 30)
        x <- x[[1]] + box_size[["x"]] + 0.13 * (1 - 1 / abs(diff(y))) * sinpi(turn)
        y <- mean(y) - diff(y) / 2 * cospi(turn)
      }
      last <- length(x)
      graphics::lines(x, y, col = "grey40")
      graphics::arrows(x[[last - 1]], y[[last - 1]], x[[last]], y[[last]], 0.05, col = "grey40")
    }
  }
}

draw_boxes <- function(layers, layout) {
  shades <- grDevices::colorRampPalette(c("#EAF2FB", "#86B6E2"))(10)
  weight <- ceiling(10 * sqrt(layers$parameters / max(layers$parameters, 1)))
  fill <- ifelse(layers$operators == "input", "#FDF0D5", c("white", shades)[weight + 1])
  graphics::rect(
    layout$x - box_size[["x"]], layout$y - box_size[["y"]],
    layout$x + box_size[["x"]], layout$y + box_size[["y"]],
    col = fill, border = "grey30"
  )
  names <- shorten(printable(layers$layer), 44)
  counts <- ifelse(layers$parameters > 0, paste0("  ", trimws(format_count(layers$parameters))), "")
  details <- paste0(layers$shape, counts)
  widest <- max(graphics::strwidth(names, font = 2), 0.85 * graphics::strwidth(details))
  height <- abs(graphics::strheight("M"))
  size <- min(1, 1.9 * box_size[["x"]] / widest, 0.58 * box_size[["y"]] / height)
  offset <- 0.42 * box_size[["y"]]
  graphics::text(layout$x, layout$y - offset, names, font = 2, cex = size)
  graphics::text(layout$x, layout$y + offset, details, cex = 0.85 * size)
}
