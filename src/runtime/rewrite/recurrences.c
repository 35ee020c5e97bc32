// Turns a loop over a sequence into one node, if its step can be a cell.
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/nn/recurrence.h"
#include "ops/state/state.h"
#include "runtime/loop_forms.h"
#include "runtime/rewrite/cell_operands.h"
#include "runtime/rewrite/cells.h"
#include "runtime/rewrite/rules.h"
#include "tensor/cast.h"

enum {
  MOST_CONDITION_DEPTH = 4,
  MOST_PAIRED_ROWS = 2 * STRIP_ROWS, // With more, the threads can share one cell's rows.
};

// The least of the bounds that a loop's counters must stay below.
typedef struct {
  int64_t constant;
  Value computed; // It has no node if all are constant.
} Bound;

static bool find_bound(Builder *b, const Node *loop, Value condition, int32_t depth, Bound *bound) {
  const Node *node = condition.node;
  if (node->op != &OP_BINARY || depth == MOST_CONDITION_DEPTH) return false;
  const BinaryKind kind = *(const BinaryKind *)node->params;
  if (kind == BINARY_AND) {
    return find_bound(b, loop, node->inputs[0], depth + 1, bound) &&
           find_bound(b, loop, node->inputs[1], depth + 1, bound);
  }
  if (kind != BINARY_LESS || !loop_is_counter(loop, LOOP_CONDITION, node->inputs[0])) return false;
  const Tensor *constant = value_constant(node->inputs[1]);
  if (constant != NULL) {
    if (tensor_integer(constant, 0) < bound->constant)
      bound->constant = tensor_integer(constant, 0);
    return true;
  }
  const int32_t input = loop_input_of(loop, LOOP_CONDITION, node->inputs[1]);
  if (input < loop->output_count || value_rank(loop->inputs[input]) != 0) return false;
  const Value own = op_cast(b, loop->inputs[input], DTYPE_INT64);
  bound->computed = bound->computed.node != NULL ? op_minimum(b, bound->computed, own) : own;
  return true;
}

static Value count_steps(Builder *b, const Bound *bound) {
  const Value most = op_integer(b, DTYPE_INT64, bound->constant);
  if (bound->computed.node == NULL) return most;
  return op_clamp(b, bound->computed, op_integer(b, DTYPE_INT64, 0), most);
}

static bool has_list_of_length(const Node *loop, int64_t length) {
  for (int32_t i = 0; i < loop->input_count; i++) {
    const Value input = loop->inputs[i];
    if (value_dtype(input) == DTYPE_LIST && value_list_length(input) == length) return length > 0;
  }
  return false;
}

// Pairs ------------------------------------------------------------------------------------------

// The graph's latest recurrence, if it has room for a cell and the nodes after it may be reordered.
static Node *find_partner(const Graph *graph) {
  for (int64_t id = graph->nodes.count - 1; id >= 0; id--) {
    Node *node = graph->nodes.items[id];
    if (node->has_effects || (node->varies && node->op != &OP_READ)) break;
    if (node->op != &OP_RECURRENCE) continue;
    const RecurrenceParams *params = node->params;
    return params->count < MOST_CELLS && params->cells[0]->rows <= MOST_PAIRED_ROWS ? node : NULL;
  }
  return NULL;
}

// `follows` has a flag for each node from `first` on.
static bool any_follows(const Value *values, int64_t count, int32_t first, const bool *follows) {
  for (int64_t i = 0; i < count; i++) {
    if (values[i].node->id >= first && follows[values[i].node->id - first]) return true;
  }
  return false;
}

// Moves the partner and all that follows from it to the end of the graph, unless the cell needs
// some of that.
static bool put_off(Builder *b, const Node *partner, const CompiledCell *compiled) {
  const int32_t first = partner->id;
  const int64_t count = b->graph->nodes.count - first;
  Node **nodes = b->graph->nodes.items + first, **later = BUILDER_NEW(b, Node *, count);
  bool *follows = BUILDER_NEW(b, bool, count);
  if (!builder_ok(b)) return false;
  for (int64_t i = 0; i < count; i++) {
    follows[i] = i == 0 || any_follows(nodes[i]->inputs, nodes[i]->input_count, first, follows);
  }
  if (any_follows(compiled->inputs.items, compiled->inputs.count, first, follows)) return false;
  int64_t kept = 0, moved = 0;
  for (int64_t i = 0; i < count; i++) *(follows[i] ? &later[moved++] : &nodes[kept++]) = nodes[i];
  for (int64_t i = 0; i < moved; i++) nodes[kept + i] = later[i];
  for (int32_t i = 0; i < count; i++) nodes[i]->id = first + i;
  return true;
}

static void add_cell(Builder *b, Node *node, const CompiledCell *compiled, Value *results) {
  Cell *cell = compiled->cell;
  RecurrenceParams *params = BUILDER_NEW(b, RecurrenceParams, 1);
  Value *inputs = BUILDER_NEW(b, Value, node->input_count + cell->input_count);
  Tensor *outputs = BUILDER_NEW(b, Tensor, node->output_count + cell->output_count);
  if (!builder_ok(b)) return;
  *params = *(const RecurrenceParams *)node->params;
  params->cells[params->count++] = cell;
  node->params = params;
  node->inputs = memcpy(inputs, node->inputs, (size_t)node->input_count * sizeof *inputs);
  node->outputs = memcpy(outputs, node->outputs, (size_t)node->output_count * sizeof *outputs);
  for (int32_t i = 0; i < cell->input_count; i++) {
    inputs[node->input_count++] = compiled->inputs.items[i];
  }
  for (int32_t i = 0; i < cell->output_count; i++) {
    results[i] = (Value){node, node->output_count};
    outputs[node->output_count++] = compiled->outputs.items[i];
  }
}

// A cell with few rows joins an earlier one if it can, so that each may have a thread.
static void emit_cell(Builder *b, const CompiledCell *compiled, Value *results) {
  Cell *cell = compiled->cell;
  Node *partner = cell->rows <= MOST_PAIRED_ROWS ? find_partner(b->graph) : NULL;
  if (partner != NULL && put_off(b, partner, compiled)) {
    add_cell(b, partner, compiled, results);
    return;
  }
  const RecurrenceParams params = {1, {cell}};
  const NodeSpec spec = {.op = &OP_RECURRENCE,
                         PARAMS(params),
                         .inputs = compiled->inputs.items,
                         .input_count = cell->input_count,
                         .outputs = compiled->outputs.items};
  emit_many(b, &spec, results, cell->output_count);
}

Value *fuse_recurrence(Builder *b, const Node *loop) {
  if (loop->has_effects) return NULL;
  Bound bound = {.constant = INT64_MAX};
  if (!find_bound(b, loop, loop->bodies[LOOP_CONDITION]->results.items[0], 0, &bound) ||
      !has_list_of_length(loop, bound.constant)) {
    return NULL;
  }
  const Value steps = count_steps(b, &bound);
  CompiledCell compiled;
  if (!compile_cell(b, loop, steps, bound.constant, &compiled)) return NULL;
  Value *outputs = BUILDER_NEW(b, Value, compiled.outputs.count);
  Value *results = BUILDER_NEW(b, Value, loop->output_count);
  if (builder_ok(b)) emit_cell(b, &compiled, outputs);
  for (int32_t i = 0; i < loop->output_count && builder_ok(b); i++) {
    const DType dtype = loop->outputs[i].dtype;
    const int32_t place = compiled.places[i];
    results[i] = place == NOT_FOUND    ? op_cast(b, steps, dtype)
                 : dtype == DTYPE_LIST ? op_list_unstack(b, outputs[place])
                                       : outputs[place];
  }
  return results;
}

// The order in which a recurrence writes that output, or NULL if it is a state.
static ItemOrder *written_order(Value output) {
  const RecurrenceParams *params = output.node->params;
  Cell *const *cell = params->cells;
  int64_t index = output.index;
  for (; index >= (*cell)->output_count; cell++) index -= (*cell)->output_count;
  index -= (*cell)->states.count;
  return index >= 0 ? &(*cell)->writes.items[index].order : NULL;
}

// A recurrence can write its items where a transpose or a reversal would put them.
Value write_in_order(Rewriter *r, Value value) {
  if (value.node->input_count == 0) return value;
  const Value output = operand(value, 0);
  if (output.node->op != &OP_RECURRENCE || use_count(r, output) > 1) return value;
  ItemOrder *order = written_order(output);
  if (order == NULL || !reorders_items(value, order)) return value;
  output.node->outputs[output.index].shape = *value_shape(value);
  return output;
}
