# Where plot() puts its boxes. A layout has the `x` and `y` of each, counted in cells from the top
# left, and `edges`: the `x` and `y` of the points along each arrow.

box_size <- c(x = 0.36, y = 0.34) # From the centre to the edge.

# `inputs` has the indices of each box's inputs. A graph with more rows or columns than these is
# drawn as a snake, so that its labels stay legible.
plot_layout <- function(inputs, max_rows = 14, max_columns = 9) {
  from <- as.integer(unlist(inputs))
  to <- rep(seq_along(inputs), lengths(inputs))
  rows <- box_rows(inputs)
  # An arrow leads backwards if a layer is called twice.
  fits <- all(from < to) && max(rows) <= max_rows && max(tabulate(rows)) <= max_columns
  if (fits) layered_layout(rows, from, to) else snake_layout(length(inputs), from, to)
}

# Each box is below all its inputs, and one that has none is just above its first user.
box_rows <- function(inputs) {
  rows <- rep(1, length(inputs))
  for (i in seq_along(inputs)) rows[[i]] <- max(rows[inputs[[i]]], 0) + 1
  users <- split(owners_of(inputs), factor(unlist(inputs), seq_along(inputs)))
  for (i in which(lengths(inputs) == 0 & lengths(users) > 0)) {
    rows[[i]] <- min(rows[as.integer(users[[i]])]) - 1
  }
  rows
}

# An arrow that skips rows has a narrow cell of its own in each, so that it crosses no box.
layered_layout <- function(rows, from, to) {
  count <- length(rows)
  routes <- vector("list", length(from))
  for (i in seq_along(from)) {
    skipped <- rows[[from[[i]]]] + seq_len(rows[[to[[i]]]] - rows[[from[[i]]]] - 1)
    routes[[i]] <- c(from[[i]], length(rows) + seq_along(skipped), to[[i]])
    rows <- c(rows, skipped)
  }
  widths <- ifelse(seq_along(rows) <= count, 1, 0.25)
  upper <- unlist(lapply(routes, utils::head, -1))
  lower <- unlist(lapply(routes, `[`, -1))
  x <- seq_along(rows)
  x <- align_rows(x, rows, widths, rev(seq_len(max(rows))), upper, lower)
  x <- align_rows(x, rows, widths, seq_len(max(rows)), lower, upper)
  edges <- lapply(routes, route_points, x, rows)
  list(x = x[seq_len(count)], y = rows[seq_len(count)], edges = edges)
}

# Row by row, moves each cell towards the mean position of its `neighbours`, without overlaps.
align_rows <- function(x, rows, widths, sequence, cells, neighbours) {
  for (row in sequence) {
    own <- which(rows == row)
    wanted <- vapply(own, function(cell) mean(x[neighbours[cells == cell]]), 0)
    wanted[is.nan(wanted)] <- x[own][is.nan(wanted)]
    own <- own[order(wanted)]
    packed <- cumsum(widths[own]) - widths[own] / 2
    shifts <- stats::isoreg(sort(wanted) - packed)$yf
    x[own] <- packed + if (row == sequence[[1]]) 0 else shifts
  }
  x
}

# Straight down through each cell. Arrows meet a box at the side that they come from.
route_points <- function(route, x, rows) {
  points <- list(
    x = rep(x[route], each = 2),
    y = rep(rows[route], each = 2) + c(-1, 1) * box_size[["y"]]
  )
  points <- lapply(points, function(all) all[-c(1, length(all))])
  last <- length(points$x)
  lean <- function(offset) 0.85 * box_size[["x"]] * offset / (abs(offset) + 0.7)
  ends <- c(1, last)
  points$x[ends] <- points$x[ends] + lean(points$x[c(2, last - 1)] - points$x[ends])
  points
}

# Down the first column, up the second, and so on, so that neighbours stay side by side.
snake_layout <- function(count, from, to, max_rows = 12) {
  rows <- ceiling(count / ceiling(count / max_rows))
  column <- (seq_len(count) - 1) %/% rows
  row <- (seq_len(count) - 1) %% rows
  x <- column + 1
  y <- ifelse(column %% 2 == 0, row + 1, rows - row)
  list(x = x, y = y, edges = Map(function(a, b) snake_edge(x[c(a, b)], y[c(a, b)]), from, to))
}

snake_edge <- function(x, y) {
  if (x[[1]] != x[[2]]) {
    return(list(x = x + c(1, -1) * sign(diff(x)) * box_size[["x"]], y = y))
  }
  if (abs(diff(y)) == 1) {
    return(list(x = x, y = y + c(1, -1) * sign(diff(y)) * box_size[["y"]]))
  }
  # Around the boxes in between, and further out for a longer skip.
  turn <- seq(0, 1, length.out = 30)
  list(
    x = x[[1]] + box_size[["x"]] + 0.13 * (1 - 1 / abs(diff(y))) * sinpi(turn),
    y = mean(y) - diff(y) / 2 * cospi(turn)
  )
}
