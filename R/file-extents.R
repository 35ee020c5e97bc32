# Extents stand for a sequence of bytes that is not read until it is needed. They are a list of
# three parallel vectors, with an item for each run of bytes:
#
#   source       a raw vector, an open file, or NULL for zeros
#   start, size  where the run lies in its source, from 0. Doubles, since files pass 2 GiB

new_extents <- function(source, start, size) {
  list(source = source, start = as.double(start), size = as.double(size))
}

# Of a list of raw vectors, one after another.
raw_extents <- function(vectors) {
  new_extents(unname(vectors), double(length(vectors)), lengths(vectors))
}

# Of a whole file, which stays open until the caller returns.
local_file_extents <- function(path, frame = parent.frame()) {
  opened <- .Call(c_input_open, path)
  defer(function() .Call(c_input_close, opened$source), frame)
  new_extents(list(opened$source), 0, opened$size)
}

join_extents <- function(parts) {
  field <- function(name) unlist(lapply(unname(parts), .subset2, name), recursive = FALSE)
  new_extents(field("source"), field("start"), field("size"))
}

extents_size <- function(extents) sum(extents$size)

# The `size` bytes from `start`, or as many of them as there are.
slice_extents <- function(extents, start, size) {
  offsets <- cumsum(extents$size) - extents$size
  from <- pmax.int(offsets, start)
  sizes <- pmin.int(offsets + extents$size, start + size) - from
  kept <- sizes > 0
  new_extents(extents$source[kept], (extents$start + from - offsets)[kept], sizes[kept])
}

read_extents <- function(extents, start = 0, size = Inf) {
  .Call(c_extents_read, slice_extents(extents, start, size))
}

# Bytes with gaps ----------------------------------------------------------------------------------

# Plain data for a model to keep: the `bytes` outside some gaps, and the sizes of the `runs` that
# are kept and left out in turn. The gaps may overlap, and come in any order.
without_gaps <- function(extents, start, size) {
  order <- order(start)
  ends <- cummax(c(0, (start + size)[order]))
  starts <- pmax(c(start[order], extents_size(extents)), ends)
  kept <- Map(slice_extents, list(extents), ends, starts - ends)
  runs <- diff(c(rbind(ends, starts)))
  list(bytes = .Call(c_extents_read, join_extents(kept)), runs = runs)
}

# The extents of what without_gaps() gave, with zeros in the gaps.
with_zeroed_gaps <- function(kept) {
  is_kept <- seq_along(kept$runs) %% 2 == 1
  sources <- list(NULL, kept$bytes)[is_kept + 1]
  new_extents(sources, (cumsum(kept$runs * is_kept) - kept$runs) * is_kept, kept$runs)
}
