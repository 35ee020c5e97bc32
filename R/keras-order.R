# The order of a Functional model's calls and layers. Keras puts the farthest from the outputs
# first, and equals as a walk back from the outputs meets them.

# `last` are the calls that give the outputs, `earlier(call)` those that give a call's inputs, and
# `layer_of(call)` its layer. The layers of `inputs` count even if no output needs them. Gives:
#
#   finished  the calls, each after those that it needs
#   run       the calls as Keras runs them
#   layers    the layers as Keras lists them
keras_order <- function(last, earlier, layer_of, inputs = list()) {
  walk <- walk_back(last, earlier)
  depths <- utils::hashtab()
  depth_of <- function(x) utils::gethash(depths, x, 0)
  deepen <- function(x, depth) utils::sethash(depths, x, max(depth, depth_of(x)))
  reached <- lapply(rev(walk$finished), function(call) {
    depth <- deepen(call, deepen(layer_of(call), depth_of(call)))
    sources <- earlier(call)
    for (source in sources) deepen(source, depth + 1)
    c(list(call), sources)
  })
  deepest_first <- function(x) x[order(-vapply(x, depth_of, 0))]
  list(
    finished = walk$finished,
    run = deepest_first(unique(unlist(reached, recursive = FALSE))),
    layers = deepest_first(distinct_objects(lapply(c(walk$met, inputs), layer_of)))
  )
}

# Depth first: the calls as they are `met`, and as they are `finished`. It does not recurse, as a
# model can be deeper than R's stack.
walk_back <- function(last, earlier) {
  progress <- utils::hashtab()
  met <- finished <- list()
  stack <- rev(last)
  while (length(stack) > 0) {
    call <- stack[[length(stack)]]
    state <- utils::gethash(progress, call, "new")
    if (state == "new") {
      met[[length(met) + 1]] <- call
      stack <- c(stack, rev(earlier(call)))
    } else {
      if (state == "open") finished[[length(finished) + 1]] <- call
      stack[[length(stack)]] <- NULL
    }
    utils::sethash(progress, call, if (state == "new") "open" else "done")
  }
  list(met = met, finished = finished)
}
