// Connectionist temporal classification: decoding what a network gives for each step, and its loss.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "ops/sequence/beam_search.h"
#include "ops/sequence/ctc_loss.h"
#include "tensorflow/translators.h"

// Whether each label of a (batch, time) matrix differs from the one before it.
static Value starts_run(Builder *b, Value labels) {
  const Value widths = op_pad_widths(b, (const int64_t[]){0, 1}, (const int64_t[]){0, 0}, 2);
  const Value padded = op_pad(b, labels, widths, PAD_CONSTANT, op_integer(b, DTYPE_INT64, -1));
  return op_not_equal(b, labels, op_slice_axis(b, padded, 1, 0, -1, 1));
}

static void translate_greedy_decoder(Translation *t) {
  Builder *b = t->builder;
  builder_check(b, require_rank(value_type(t->inputs[0]), 3, "The scores"));
  const Value scores = op_swap_axes(b, t->inputs[0], 0, 1);
  const Value lengths = op_expand(b, op_cast(b, t->inputs[1], DTYPE_INT64), 1);
  const Value is_step = op_less(b, op_iota(b, op_size_of(b, scores, 1)), lengths);
  const Value labels = op_reduce_axis(b, REDUCE_ARG_MAXIMUM, scores, 2, false);
  const int64_t stated = attr_int(t, "blank_index", -1);
  Value blank = op_integer(b, DTYPE_INT64, stated);
  if (stated < 0) blank = op_add(b, blank, op_size_of(b, scores, 2));
  Value is_kept = op_and(b, is_step, op_not_equal(b, labels, blank));
  if (attr_bool(t, "merge_repeated", false)) is_kept = op_and(b, is_kept, starts_run(b, labels));

  const Indexing tuples = {.has_tuples = true};
  const Value kept = op_where(b, is_kept), ones = op_cast(b, is_kept, DTYPE_INT64);
  const Value indices = op_scan(b, ones, (ScanParams){SCAN_SUM, .axis = 1, .is_exclusive = true});
  const Value longest =
      op_reduce_all(b, REDUCE_MAXIMUM, op_reduce_axis(b, REDUCE_SUM, ones, 1, false));
  const Value best = op_select(b, is_step, op_reduce_axis(b, REDUCE_MAXIMUM, scores, 2, false),
                               op_zero(b, value_dtype(scores)));
  add_output(
      t, op_stack(b, (const Value[]){op_pick(b, kept, 1, 0), op_gather(b, indices, kept, tuples)},
                  2, 1));
  add_output(t, op_gather(b, labels, kept, tuples));
  add_output(
      t, JOIN_SIZES(b, op_size_of(b, scores, 0), op_binary_number(b, BINARY_MAXIMUM, longest, 0)));
  add_output(t, op_negate(b, op_reduce_axis(b, REDUCE_SUM, best, 1, true)));
}

static void translate_beam_search(Translation *t) {
  Builder *b = t->builder;
  const int64_t width = attr_int(t, "beam_width", 0), count = attr_int(t, "top_paths", 0);
  if (count < 1 || count > width || count > MAX_NODE_OUTPUTS / 3) {
    builder_fail(b, ERROR_ARGUMENT, "`top_paths` must be from 1 to `beam_width`.");
    return;
  }
  const BeamParams params = {width, (int32_t)count, attr_bool(t, "merge_repeated", true)};
  Value *paths = BUILDER_NEW(b, Value, 3 * count + 1);
  if (paths == NULL) return;
  op_beam_search(b, t->inputs[0], op_cast(b, t->inputs[1], DTYPE_INT64), params, paths);
  for (int32_t part = 0; part < 3; part++) {
    for (int64_t i = 0; i < count; i++) add_output(t, paths[3 * i + part]);
  }
  add_output(t, op_stop_gradient(b, paths[3 * count]));
}

static void translate_loss(Translation *t) {
  enum { LOGITS, LABEL_INDICES, LABELS, STEPS };
  Builder *b = t->builder;
  const Value indices = op_ensure_shape(b, t->inputs[LABEL_INDICES], &SHAPE(UNKNOWN, 2));
  const RowEntries labels = {op_pick(b, indices, 1, 0), t->inputs[LABELS]};
  const CtcParams params = {attr_bool(t, "preprocess_collapse_repeated", false),
                            attr_bool(t, "ctc_merge_repeated", true),
                            attr_bool(t, "ignore_longer_outputs_than_inputs", false)};
  Value *results = add_outputs(t, 2);
  if (results == NULL) return;
  op_ctc_loss_and_gradient(b, t->inputs[LOGITS], op_cast(b, t->inputs[STEPS], DTYPE_INT64), labels,
                           params, results);
}

#define DECODED(count)                                                                             \
  .outputs = "decoded_indices:int64" count " decoded_values:int64" count                           \
             " decoded_shape:int64" count " log_probability"

static const Translator TRANSLATORS[] = {
    {"CTCGreedyDecoder", translate_greedy_decoder, 2, DECODED("")},
    {"CTCBeamSearchDecoder", translate_beam_search, 2, DECODED("*top_paths")},
    {"CTCLoss", translate_loss, 4, .outputs = "loss gradient"},
};

DEFINE_FAMILY(ctc, TRANSLATORS);
