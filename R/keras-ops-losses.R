# Keras 3's losses as operations, and connectionist temporal classification (CTC).

loss_ops <- function() {
  clip <- function(x) clip_to(x, keras_epsilon, 1 - keras_epsilon)
  logits_of <- function(output, from_logits) output$logits %||% if (from_logits) output
  list(
    BinaryCrossentropy = function(target, output, from_logits = FALSE) {
      output <- as_tensor(output)
      target <- as_tensor(target, output$dtype)
      logits <- logits_of(output, from_logits)
      if (!is.null(logits)) {
        return(sigmoid_cross_entropy(target, logits))
      }
      -(target * log(clip(output)) + (1 - target) * log(1 - clip(output)))
    },
    CategoricalCrossentropy = function(target, output, from_logits = FALSE, axis = -1) {
      output <- as_tensor(output)
      logits <- logits_of(output, from_logits)
      if (!is.null(logits)) {
        return(softmax_cross_entropy(target, logits, axis))
      }
      logs <- log(clip(output / reduction("Sum")(output, axis, TRUE)))
      -reduction("Sum")(as_tensor(target, output$dtype) * logs, axis)
    },
    CTCDecode = ctc_decode,
    CTCLoss = ctc_loss,
    PSNR = function(x1, x2, max_val) {
      20 * log10(max_val) - 10 * log10(mean(graph_op("SquaredDifference", alike(x1, x2))))
    },
    SparseCategoricalCrossentropy = function(target, output, from_logits = FALSE, axis = -1) {
      output <- as_tensor(output)
      target <- as_ids(target)
      if (axis_of(output, axis) != rank_of(output)) refuse_argument("axis", axis)
      if (rank_of(target) == rank_of(output)) target <- squeeze_axes(target, rank_of(target))
      sparse_cross_entropy(target, logits_of(output, from_logits) %||% log(clip(output)))
    }
  )
}

sigmoid_cross_entropy <- function(labels, logits) {
  graph_op("Softplus", logits) - logits * as_tensor(labels, logits$dtype)
}

# As in TensorFlow, the gradient takes the labels to add up to 1, whether they do or not.
softmax_cross_entropy <- function(labels, logits, axis = -1) {
  total <- function(x) reduction("Sum")(x, axis)
  labels <- as_tensor(labels, logits$dtype)
  logs <- softmax_along(logits, axis_of(logits, axis), "LogSoftmax")
  level <- log_sum_exp(logits, axis)
  lacking <- graph_op("StopGradient", 1 - total(labels))
  lacking * (level - graph_op("StopGradient", level)) - total(labels * logs)
}

sparse_cross_entropy <- function(labels, logits) {
  logits <- as_tensor(logits)
  rank <- rank_of(logits)
  logs <- graph_op("LogSoftmax", logits)
  -graph_op("GatherV2", logs, as_ids(labels), rank - 1, batch_dims = rank - 1)
}

ctc_decode <- function(inputs, sequence_lengths, strategy = "greedy", beam_width = 100,
                       top_paths = 1, merge_repeated = TRUE, mask_index = 0) {
  steps <- swap_axes(inputs, 1:2)
  lengths <- as_tensor(sequence_lengths, "int32")
  sizes <- sizes_of(inputs, 1:2)
  dense <- function(places, labels) {
    y <- graph_op("SparseToDense", places, as_tensor(sizes_vector(sizes), "int64"), labels, -1)
    with_known_sizes(cast_value(y, "int32"), sizes)
  }
  if (chosen(c(greedy = TRUE, beam_search = FALSE), strategy)) {
    found <- graph_op(
      "CTCGreedyDecoder", steps, lengths,
      merge_repeated = merge_repeated, blank_index = mask_index %||% -1
    )
    return(list(add_axis(dense(found[[1]], found[[2]]), 1), found[[4]]))
  }
  # The search takes the last class for the blank, and Keras does not let it merge.
  count <- known_size(inputs, 3)
  blank <- (mask_index %||% -1) %% count
  steps <- graph_op("GatherV2", steps, array(c(setdiff(seq_len(count) - 1, blank), blank)), 2)
  paths <- seq_len(unrolled_count(top_paths))
  found <- graph_op(
    "CTCBeamSearchDecoder", steps, lengths,
    beam_width = beam_width, top_paths = top_paths, merge_repeated = FALSE
  )
  labels <- graph_op("Pack", Map(dense, found[paths], found[top_paths + paths]))
  list(choose_where(labels >= blank, labels + 1L, labels), found[[length(found)]])
}

# The forward algorithm, in logarithms. A path is either in a label, or in the blank before one or
# after the last.
ctc_loss <- function(target, output, target_length, output_length, mask_index = 0) {
  logs <- graph_op("LogSoftmax", as_tensor(output))
  labels <- as_tensor(target, "int32")
  # TensorFlow's stand-in for log(0), which keeps gradients finite.
  never <- -706.893623549172
  either <- function(x, y) greater(x, y) + graph_op("Softplus", -abs(x - y))
  shift <- function(x, fill = never) pad_with(x, rbind(0, c(1, 0)), value = fill)
  but_last <- function(x) slice_axis(x, 2, stop = -1)
  is_used <- count_up_to(size_of(labels, 2)) < add_last_axis(as_tensor(target_length, "int32"))
  labels <- choose_where(is_used, labels, 0L)
  is_repeat <- labels == but_last(shift(labels, -1))
  in_label <- full_like(labels, never, logs$dtype)
  steps <- list(
    graph_op("GatherV2", logs, labels, 2, batch_dims = 1),
    graph_op("GatherV2", logs, add_last_axis(from_either_end(mask_index, size_of(logs, 3))), 2),
    add_last_axis(count_up_to(size_of(logs, 2)) < add_last_axis(as_tensor(output_length, "int32")))
  )
  ends <- graph_scan(steps, list(in_label, shift(in_label, 0)), axis = 2, function(state, step) {
    before <- shift(state[[1]])
    entering <- either(but_last(state[[2]]), choose_where(is_repeat, never, but_last(before)))
    moved <- list(either(state[[1]], entering) + step[[1]], either(state[[2]], before) + step[[2]])
    list(state = Map(function(new, old) choose_where(step[[3]], new, old), moved, state))
  })$state
  totals <- either(shift(ends[[1]]), ends[[2]])
  -graph_op("GatherV2", totals, as_ids(target_length), 1, batch_dims = 1)
}
