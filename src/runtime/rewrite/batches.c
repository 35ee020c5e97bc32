// Runs a stretch of nodes on a few examples at a time, so that its values stay in the cache.
#include "ops/array/join.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "runtime/rewrite/rules.h"

enum {
  LARGE_FLOATS = 1 << 20, // A smaller value is still in some cache when it is next read.
  SLICE_FLOATS = 1 << 17,
  LEAST_MATMUL_ROWS = 128, // With fewer, fetching the weights for each slice costs too much.
  MOST_SLICES = 64,
  MOST_NODES = 256,
  MOST_INPUTS = 80,
};

// The nodes from `first` to `last`, but for the constant-folded ones. Only the last is used
// elsewhere. The first axis of each is `examples` equal parts that do not depend on each other.
typedef struct {
  int32_t first, last;
  int64_t examples, slices;
} Stretch;

static int64_t count_of(Value value) {
  return tensor_count(value_type(value));
}

// Marks the inputs of which each slice needs only its own part, by the op's own rule for rows.
// Gives false unless the op keeps the examples apart.
static bool find_cuts(Value value, bool is_cut[MOST_INPUTS]) {
  const Node *node = value.node;
  if (!made_by(value, node->op) || value_rank(value) < 2 || node->input_count > MOST_INPUTS) {
    return false;
  }
  Tensor inputs[MOST_INPUTS];
  for (int32_t i = 0; i < node->input_count; i++) {
    inputs[i] = *value_type(operand(value, i));
    is_cut[i] = i == 0 && is_reshape(value);
  }
  if (node->op->keeps_axis == NULL) return is_reshape(value);
  const Call call = {node->params, inputs, node->input_count, node->outputs, 1, NULL};
  bool has_cut = false;
  for (int32_t i = 0; i < node->input_count; i++) {
    for (int32_t axis = 0; axis < inputs[i].shape.rank; axis++) {
      if (inputs[i].shape.dims[axis] == 1 || node->op->keeps_axis(&call, i, axis) != 0) continue;
      if (axis > 0) return false;
      has_cut = is_cut[i] = true;
    }
  }
  return has_cut;
}

static int64_t common_divisor(int64_t a, int64_t b) {
  while (b > 0) {
    const int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static bool is_inside(const Rewriter *r, const Stretch *stretch, Value value) {
  return value.node->id >= stretch->first && value.node->id <= stretch->last &&
         !is_folded(r, value);
}

// A stretch as it grows. Sizes are those of whole values.
typedef struct {
  Stretch stretch;
  int64_t open_uses; // Of its nodes, by nodes that are not in it yet.
  int64_t largest, large_total;
  int64_t fewest_rows; // Of any matmul with large weights.
} Scan;

static bool extend(const Rewriter *r, Scan *scan, Value value) {
  Stretch *stretch = &scan->stretch;
  bool is_cut[MOST_INPUTS];
  if (!find_cuts(value, is_cut)) return false;
  stretch->examples = common_divisor(stretch->examples, value_size(value, 0));
  for (int32_t i = 0; i < value.node->input_count; i++) {
    const Value input = operand(value, i);
    if (is_cut[i]) {
      const int64_t size = value_rank(input) > 0 ? value_size(input, 0) : 1;
      stretch->examples = common_divisor(stretch->examples, size);
    } else if (is_inside(r, stretch, input)) {
      return false;
    } else if (count_of(input) > SLICE_FLOATS / 2) {
      const int64_t rows = count_of(value) / value_size(value, -1);
      if (rows < scan->fewest_rows) scan->fewest_rows = rows;
    }
    scan->open_uses -= is_inside(r, stretch, input);
  }
  stretch->last = value.node->id;
  scan->open_uses += use_count(r, value);
  if (count_of(value) > scan->largest) scan->largest = count_of(value);
  if (count_of(value) >= LARGE_FLOATS && !is_reshape(value)) scan->large_total += count_of(value);
  int64_t slices = scan->largest / SLICE_FLOATS;
  if (slices > MOST_SLICES) slices = MOST_SLICES;
  const int64_t most_slices = scan->fewest_rows / LEAST_MATMUL_ROWS;
  if (slices > most_slices) slices = most_slices;
  if (slices < 2 || stretch->examples < 2) return false;
  // A matmul that needs larger slices than the nodes before it starts a stretch of its own.
  const int64_t slices_before = stretch->slices;
  stretch->slices = slices < stretch->examples ? slices : stretch->examples;
  return most_slices >= slices_before || most_slices >= stretch->examples;
}

// The stretch that saves the most memory traffic, net of the cost of joining its slices.
static Stretch best_stretch(const Rewriter *r, Value start) {
  const Graph *graph = start.node->graph;
  const int32_t first = start.node->id;
  Scan scan = {.stretch = {.first = first, .last = -1}, .fewest_rows = INT64_MAX};
  Stretch best = scan.stretch;
  int64_t best_gain = 0;
  for (int32_t id = first, length = 0; id < graph->nodes.count && length < MOST_NODES; id++) {
    const Value value = {graph->nodes.items[id], 0};
    if (is_folded(r, value)) continue;
    if (id >= r->original_count || !extend(r, &scan, value)) break;
    length++;
    const int64_t gain = scan.large_total - 2 * count_of(value);
    if (scan.open_uses == use_count(r, value) && gain > best_gain) {
      best = scan.stretch;
      best_gain = gain;
    }
  }
  return best;
}

typedef struct {
  const Stretch *stretch;
  int64_t begin, end; // Examples.
  Value *copies;      // By node, from the stretch's first.
} Part;

static Value copy_for_part(Rewriter *r, const Part *part, Value value) {
  Builder *b = r->builder;
  const Stretch *stretch = part->stretch;
  Value inputs[MOST_INPUTS];
  bool is_cut[MOST_INPUTS] = {0};
  find_cuts(value, is_cut);
  for (int32_t i = 0; i < value.node->input_count; i++) {
    inputs[i] = operand(value, i);
    if (is_inside(r, stretch, inputs[i])) {
      inputs[i] = part->copies[inputs[i].node->id - stretch->first];
    } else if (is_cut[i]) {
      const int64_t rows = value_size(inputs[i], 0) / stretch->examples;
      inputs[i] = op_slice_axis(b, inputs[i], 0, part->begin * rows, part->end * rows, 1);
    }
  }
  if (!is_reshape(value)) {
    return emit_variant(b, value, value.node->params, inputs, value.node->input_count);
  }
  Shape shape = *value_shape(value);
  shape.dims[0] = shape.dims[0] / stretch->examples * (part->end - part->begin);
  return op_reshape_to(b, inputs[0], &shape);
}

static Value run_in_slices(Rewriter *r, const Stretch *stretch) {
  Builder *b = r->builder;
  const int32_t length = stretch->last - stretch->first + 1;
  Part part = {.stretch = stretch, .copies = BUILDER_NEW(b, Value, length)};
  Value results[MOST_SLICES];
  int32_t count = 0;
  for (; count < stretch->slices && builder_ok(b); part.begin = part.end) {
    part.end = stretch->examples * (count + 1) / stretch->slices;
    for (int32_t i = 0; i < length; i++) {
      const Value value = {b->graph->nodes.items[stretch->first + i], 0};
      if (is_inside(r, stretch, value)) part.copies[i] = copy_for_part(r, &part, value);
    }
    results[count++] = part.copies[length - 1];
  }
  return builder_ok(b) ? op_concat(b, results, count, 0) : harmless_value();
}

static Value cut_stretch(Rewriter *r, Value value) {
  Stretch *stretch = r->state;
  if (value.node->id == stretch->last) return run_in_slices(r, stretch);
  if (value.node->id > stretch->last && count_of(value) >= LARGE_FLOATS && !is_folded(r, value)) {
    *stretch = best_stretch(r, value);
  }
  return value;
}

Status cut_batches(Graph *graph) {
  return rewrite_graph(graph, cut_stretch, &(Stretch){.last = -1});
}
