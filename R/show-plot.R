#' Draw a model or a variable
#'
#' A model is drawn as its layers, each once, with the shape of its result. Branches stand side by
#' side, and a long model winds through several columns in the order that it runs.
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
  warn_if_cut_short(x)
  layers <- collapse_layers(model_layers(x), boxes)
  old <- graphics::par(mar = c(0.5, 0.5, 2, 0.5), xpd = NA)
  on.exit(graphics::par(old))
  graphics::plot.new()
  graphics::title(main)
  if (length(layers$layer) > 0) {
    layout <- plot_layout(layers$inputs)
    columns <- range(layout$x, unlist(lapply(layout$edges, `[[`, "x")))
    margin <- if (diff(range(layout$x)) == 0) 0.8 else 0.5
    graphics::plot.window(columns + c(-margin, margin), c(max(layout$y, 4) + 0.5, 0.5), xaxs = "i")
    lapply(layout$edges, draw_edge)
    draw_boxes(layers, layout)
  }
  invisible(x)
}

# Merges layers until there are at most `boxes`. Only neighbours are merged, so the order is kept.
collapse_layers <- function(layers, boxes) {
  joins <- list(
    function(labels) by_first_words(layers, 3),
    function(labels) by_first_words(layers, 2),
    function(labels) with_minor_layers_merged(layers, labels)
  )
  labels <- layers$layer
  for (join in joins) if (max(runs_of(layers, labels), 0) > boxes) labels <- join(labels)
  runs <- runs_of(layers, labels)
  chunks <- (runs - 1) %/% ceiling(max(runs, 1) / boxes) + 1
  span <- function(labels) paste(unique(labels[c(1, length(labels))]), collapse = " to ")
  join_layers(layers, stats::ave(labels, chunks, FUN = span), chunks)
}

# `groups` count up from 1. Each has the shape of its last layer.
join_layers <- function(layers, labels, groups) {
  members <- unname(split(seq_along(groups), groups))
  last <- !duplicated(groups, fromLast = TRUE)
  list(
    layer = labels[last], shape = layers$shape[last], is_input = layers$is_input[last],
    ops = lapply(members, function(i) unlist(layers$ops[i])),
    parameters = vapply(members, function(i) sum(layers$parameters[i]), 0),
    inputs = Map(members, seq_along(members), f = function(i, own) {
      setdiff(as.integer(groups[unlist(layers$inputs[i])]), own)
    })
  )
}

# Numbers the runs of consecutive layers that have the same label. Each input is its own run.
runs_of <- function(layers, labels) {
  lengths <- rle(paste(cumsum(layers$is_input), layers$is_input, labels))$lengths
  rep(seq_along(lengths), lengths)
}

# Labels layers by the first `count` words of their names, where all layers that share those words
# are adjacent.
by_first_words <- function(layers, count) {
  words <- sub(sprintf("^(([^_]+_){%d}[^_]+)_.*", count - 1), "\\1", layers$layer)
  runs <- runs_of(layers, words)
  is_scattered <- words %in% words[duplicated(words) & !duplicated(runs)]
  ifelse(tabulate(runs)[runs] > 1 & !is_scattered, words, layers$layer)
}

# Merges a minor layer into the one before it. It is minor if that is its only input, it keeps the
# shape, and it has no matmul, convolution or loop.
with_minor_layers_merged <- function(layers, labels) {
  runs <- runs_of(layers, labels)
  layers <- join_layers(layers, labels, runs)
  indices <- seq_along(layers$layer)
  before <- pmax(indices - 1L, 1L)
  is_major <- vapply(layers$ops, FUN.VALUE = NA, function(ops) {
    any(grepl("Conv|Mat|Times|Einsum|While|Recurrence|RNN", ops))
  })
  follows <- !is_major & !layers$is_input[before] & mapply(identical, layers$inputs, indices - 1L) &
    mapply(identical, layers$shape, layers$shape[before])
  leaders <- cummax(ifelse(follows, 0, indices))
  counts <- tabulate(leaders)[leaders] - 1
  paste0(layers$layer[leaders], ifelse(counts > 0, paste0(" +", counts), ""))[runs]
}

draw_edge <- function(edge) {
  tip <- length(edge$x) - 1:0
  graphics::lines(edge, col = "grey40")
  graphics::arrows(edge$x[tip[1]], edge$y[tip[1]], edge$x[tip[2]], edge$y[tip[2]], 0.05,
                   col = "grey40")
}

draw_boxes <- function(layers, layout) {
  shades <- grDevices::colorRampPalette(c("#EAF2FB", "#86B6E2"))(10)
  weight <- ceiling(10 * sqrt(layers$parameters / max(layers$parameters, 1)))
  fill <- ifelse(layers$is_input, "#FDF0D5", c("white", shades)[weight + 1])
  graphics::rect(
    layout$x - box_size[["x"]], layout$y - box_size[["y"]],
    layout$x + box_size[["x"]], layout$y + box_size[["y"]],
    col = fill, border = "grey30"
  )
  names <- shorten(printable(layers$layer), 44)
  counts <- ifelse(layers$parameters > 0, paste0("  ", trimws(format_count(layers$parameters))), "")
  details <- paste0(vapply(layers$shape, format_shape, ""), counts)
  widest <- max(graphics::strwidth(names, font = 2), 0.85 * graphics::strwidth(details))
  height <- abs(graphics::strheight("M"))
  size <- min(1, 1.9 * box_size[["x"]] / widest, 0.58 * box_size[["y"]] / height)
  offset <- 0.42 * box_size[["y"]]
  graphics::text(layout$x, layout$y - offset, names, font = 2, cex = size)
  graphics::text(layout$x, layout$y + offset, details, cex = 0.85 * size)
}
