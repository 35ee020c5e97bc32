// The prefixes that were ever in the beam form a tree. The order in which they enter and leave it
// within a step decides which survive, so that order is TensorFlow's.
#include "ops/sequence/beam_search.h"

#include "base/heap.h"
#include "base/host.h"
#include "base/vector.h"
#include "ops/array/ragged_rows.h"
#include "ops/independence/row_rules.h"
#include "ops/sequence/logits.h"
#include "tensor/cast.h"

// Log probabilities of a prefix's alignments: all, and those that end in a blank or in its label.
typedef struct {
  double total, blank, label;
} Score;

static const Score OUT_OF_BEAM = {-INFINITY, -INFINITY, -INFINITY};

typedef struct {
  int64_t label, parent, first_child, next_sibling; // The last three are indices, or NOT_FOUND.
  Score before, now;                                // Around the present step.
} Prefix;

typedef struct {
  Arena *arena;
  int64_t width, classes;
  VECTOR(Prefix) prefixes;
  Heap beam;          // Of indices into `prefixes`, the worst on top.
  int64_t *survivors; // The beam as the step began, the best first.
  int64_t *children;  // By label, of the prefix that is being extended.
  double *logs;       // Of the step's classes.
} Search;

static Status enter_beam(Search *search, int64_t index) {
  return heap_push(search->arena, &search->beam, -search->prefixes.items[index].now.total, index);
}

// Gives their number.
static int64_t take_survivors(Search *search) {
  const int64_t count = search->beam.count;
  for (int64_t i = count - 1; i >= 0; i--) search->survivors[i] = heap_pop(&search->beam).index;
  return count;
}

// Of the alignments that `label` can follow as a new label: a repeat needs a blank between.
static double score_before_label(const Prefix *prefix, int64_t label) {
  return label == prefix->label ? prefix->before.blank : prefix->before.total;
}

static void advance(const Search *search, Prefix *prefix) {
  Score *now = &prefix->now;
  if (prefix->parent != NOT_FOUND) {
    const Prefix *parent = &search->prefixes.items[prefix->parent];
    if (parent->now.total != -INFINITY) {
      now->label = log_add(now->label, score_before_label(parent, prefix->label));
    }
    now->label += search->logs[prefix->label];
  }
  now->blank = prefix->before.total + search->logs[search->classes - 1];
  now->total = log_add(now->blank, now->label);
}

static bool is_good_enough(const Search *search, double total) {
  return total > -INFINITY &&
         (search->beam.count < search->width || total > -search->beam.items[0].priority);
}

static Status try_label(Search *search, int64_t parent, int64_t label) {
  Prefix *all = search->prefixes.items;
  int64_t child = search->children[label];
  if (child != NOT_FOUND && all[child].now.total != -INFINITY) return OK;
  const double total = search->logs[label] + score_before_label(&all[parent], label);
  if (!is_good_enough(search, total)) {
    if (child != NOT_FOUND) all[child].before = OUT_OF_BEAM;
    return OK;
  }
  if (search->beam.count == search->width) all[heap_pop(&search->beam).index].now = OUT_OF_BEAM;
  if (child == NOT_FOUND) {
    const Prefix longer = {label, parent, NOT_FOUND, all[parent].first_child,
                           .before = OUT_OF_BEAM};
    child = all[parent].first_child = search->prefixes.count;
    TRY(VECTOR_PUSH(search->arena, &search->prefixes, longer));
  }
  search->prefixes.items[child].now = (Score){total, -INFINITY, total};
  return enter_beam(search, child);
}

static Status extend(Search *search, int64_t parent) {
  const Prefix *all = search->prefixes.items;
  if (!is_good_enough(search, all[parent].before.total)) return OK;
  for (int64_t label = 0; label < search->classes; label++) search->children[label] = NOT_FOUND;
  for (int64_t i = all[parent].first_child; i != NOT_FOUND; i = all[i].next_sibling) {
    search->children[all[i].label] = i;
  }
  for (int64_t label = 0; label < search->classes - 1; label++) {
    TRY(try_label(search, parent, label));
  }
  return host_check_interrupt(search->classes);
}

static Status take_step(Search *search) {
  Prefix *all = search->prefixes.items;
  const int64_t count = take_survivors(search), *survivors = search->survivors;
  for (int64_t i = 0; i < count; i++) all[survivors[i]].before = all[survivors[i]].now;
  for (int64_t i = 0; i < count; i++) {
    advance(search, &all[survivors[i]]);
    TRY(enter_beam(search, survivors[i]));
  }
  for (int64_t i = 0; i < count; i++) TRY(extend(search, survivors[i]));
  return host_check_interrupt((count + search->classes) * WORK_PER_LOGARITHM);
}

// The labels of one rank of path, row after row.
typedef struct {
  VECTOR(int64_t) labels;
  int64_t *lengths;
} Paths;

static Status add_path(const Call *call, const Search *search, int64_t last, Paths *paths) {
  const bool merges = ((const BeamParams *)call->params)->merges_repeats;
  const Prefix *all = search->prefixes.items;
  int64_t low = paths->labels.count;
  for (const Prefix *at = &all[last]; at->parent != NOT_FOUND; at = &all[at->parent]) {
    if (merges && at->label == all[at->parent].label) continue;
    TRY(VECTOR_PUSH(call->scratch, &paths->labels, at->label));
  }
  for (int64_t high = paths->labels.count - 1, *labels = paths->labels.items; low < high;) {
    const int64_t label = labels[low];
    labels[low++] = labels[high];
    labels[high--] = label;
  }
  return OK;
}

static Status store_row(const Call *call, Search *search, int64_t row, Paths *paths) {
  const Tensor *scores = &call->outputs[call->output_count - 1];
  const int64_t count = scores->shape.dims[1];
  if (take_survivors(search) < count) {
    return fail(ERROR_ARGUMENT, "A sequence has fewer than %lld labellings.", (long long)count);
  }
  for (int64_t i = 0; i < count; i++) {
    const int64_t last = search->survivors[i], start = paths[i].labels.count;
    TRY(add_path(call, search, last, &paths[i]));
    paths[i].lengths[row] = paths[i].labels.count - start;
    cast_elements(DTYPE_FLOAT64, &search->prefixes.items[last].now.total, scores->dtype,
                  scores->bytes + (size_t)(row * count + i) * dtype_size(scores->dtype), 1);
  }
  return OK;
}

static Status search_row(const Call *call, Search *search, int64_t row, Paths *paths) {
  const Prefix empty = {NOT_FOUND, NOT_FOUND, NOT_FOUND, NOT_FOUND, .now = {0, 0, -INFINITY}};
  int64_t steps;
  TRY(ctc_read_steps(call, row, &steps));
  search->prefixes.count = 0;
  TRY(VECTOR_PUSH(search->arena, &search->prefixes, empty));
  TRY(enter_beam(search, 0));
  for (int64_t step = 0; step < steps; step++) {
    ctc_log_softmax(&call->inputs[CTC_LOGITS], step, row, search->logs);
    TRY(take_step(search));
  }
  return store_row(call, search, row, paths);
}

static Status search_rows(const Call *call, Search *search, Paths *paths) {
  TRY_ALLOC(search->survivors = ARENA_NEW(search->arena, int64_t, search->width));
  TRY_ALLOC(search->children = ARENA_NEW(search->arena, int64_t, search->classes));
  TRY_ALLOC(search->logs = ARENA_NEW(search->arena, double, search->classes));
  for (int64_t row = 0; row < call->inputs[CTC_LOGITS].shape.dims[1]; row++) {
    TRY(search_row(call, search, row, paths));
  }
  return OK;
}

static Status run_beam_search(const Call *call) {
  const BeamParams *params = call->params;
  const Shape *shape = &call->inputs[CTC_LOGITS].shape;
  const int64_t rows = shape->dims[1];
  Paths *paths;
  TRY_ALLOC(paths = ARENA_NEW(call->scratch, Paths, params->path_count));
  for (int32_t i = 0; i < params->path_count; i++) {
    TRY(rows_allocate_lengths(call->scratch, rows, &paths[i].lengths));
  }
  TRY(tensor_allocate(&call->outputs[call->output_count - 1]));
  TRY(search_rows(call, &(Search){call->scratch, params->width, .classes = shape->dims[2]}, paths));
  for (int64_t i = 0; i < params->path_count; i++) {
    Tensor *sparse = &call->outputs[3 * i];
    TRY(rows_make_sparse(paths[i].lengths, rows, sparse));
    for (int64_t j = 0; j < paths[i].labels.count; j++) sparse[1].i64[j] = paths[i].labels.items[j];
  }
  return OK;
}

static Status infer_beam_search(const Call *call) {
  const BeamParams *params = call->params;
  const Tensor *logits = &call->inputs[CTC_LOGITS];
  TRY(ctc_check_inputs(call));
  for (int64_t i = 0; i < params->path_count; i++) {
    rows_infer_sparse(DTYPE_INT64, &call->outputs[3 * i]);
  }
  call->outputs[call->output_count - 1] =
      tensor_description(logits->dtype, &SHAPE(logits->shape.dims[1], params->path_count));
  return OK;
}

static void rows_of_beam_search(const RowCall *rows) {
  if (!has_logits_by_row(rows)) return;
  const int32_t last = rows->call.output_count - 1;
  for (int32_t first = 0; first < last; first += 3) set_sparse_matrix(rows, first);
  fact_set_apart(&rows->outputs[last], ONE_PER_ROW);
}

static const Op OP_BEAM_SEARCH = {.name = "beam_search",
                                  .infer = infer_beam_search,
                                  .run = run_beam_search,
                                  .allocates = true,
                                  .derive_rows = rows_of_beam_search};

void op_beam_search(Builder *b, Value logits, Value steps, BeamParams params, Value *results) {
  const NodeSpec spec = {&OP_BEAM_SEARCH, PARAMS(params), INPUTS(logits, steps)};
  emit_many(b, &spec, results, 3 * params.path_count + 1);
}
