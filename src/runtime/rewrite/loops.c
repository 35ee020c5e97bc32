// Replaces each loop with a recurrence if it can. From any other's step it takes what is the same
// each time, and the matmuls of a sequence's items with one matrix, which are far faster as one.
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/math/matmul.h"
#include "ops/math/reduce.h"
#include "runtime/rewrite/rules.h"

enum {
  MOST_ITEM_ROWS = 2 * STRIP_ROWS, // With more, each step's matmul already runs at full speed.
  MOST_HOISTED_FLOATS = 1 << 24,
};

// The value around the loop that one in its step stands for. It has no node if there is none.
static Value outside(Value value) {
  if (value_constant(value) != NULL) return value;
  const Graph *step = value.node->graph;
  const int64_t first = step->parameters.count - step->captures.count;
  int64_t low = 0, high = value.node->op == &OP_PARAMETER ? step->captures.count : 0;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    const Node *capture = step->parameters.items[first + middle];
    if (capture == value.node) return step->captures.items[middle];
    if (capture->id < value.node->id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return (Value){0};
}

bool is_safe_to_hoist(const Node *node) {
  static const Op *const SAFE[] = {&OP_MATMUL, &OP_REDUCE, &OP_TRANSPOSE, &OP_SLICE,
                                   &OP_CONCAT, &OP_SPLIT,  &OP_RESHAPE,   &OP_REGROUP,
                                   &OP_TILE,   &OP_CAST,   &OP_BROADCAST};
  bool is_safe =
      (node->op == &OP_UNARY || node->op == &OP_BINARY) && node->outputs->dtype == DTYPE_FLOAT32;
  for (size_t i = 0; i < COUNT_OF(SAFE); i++) is_safe = is_safe || node->op == SAFE[i];
  return is_safe && has_known_inputs(node);
}

static Value hoist_invariant(Builder *outer, Value value) {
  const Node *node = value.node;
  if (!is_safe_to_hoist(node)) return value;
  for (int32_t i = 0; i < node->input_count; i++) {
    if (outside(node->inputs[i]).node == NULL) return value;
  }
  Value *inputs = BUILDER_NEW(outer, Value, node->input_count);
  for (int32_t i = 0; inputs != NULL && i < node->input_count; i++) {
    inputs[i] = outside(node->inputs[i]);
  }
  return emit_variant(outer, value, node->params, inputs, node->input_count);
}

// The tensor around the loop of which the value is one item, or a value with no node.
static Value sequence_of(Value item) {
  if (item.node->op != &OP_LIST_GET) return (Value){0};
  const Value list = outside(operand(item, 0));
  return list.node != NULL ? unstacked_tensor(list) : list;
}

static Value hoist_matmul(Builder *inner, Builder *outer, Value value) {
  const MatmulParams *params = value.node->params;
  const Value item = operand(value, 0), sequence = sequence_of(item);
  const Value weights = outside(operand(value, 1));
  if (sequence.node == NULL || weights.node == NULL || params->transposes_left ||
      value_rank(value) != 2 || value_size(value, 0) > MOST_ITEM_ROWS ||
      value_rank(sequence) != 3 || value_size(sequence, 1) != value_size(item, 0) ||
      value_size(sequence, 2) != value_size(item, 1)) {
    return value;
  }
  const int64_t count = size_multiply(value_size(sequence, 0), tensor_count(value_type(value)));
  if (count == UNKNOWN || count > MOST_HOISTED_FLOATS) return value;
  const Value products = op_matmul(outer, sequence, weights, false, params->transposes_right);
  const Value list = builder_capture(inner, op_list_unstack(outer, products));
  return op_list_get(inner, list, operand(item, 1));
}

static Value hoist(Rewriter *r, Value value) {
  Builder outer = {.graph = value.node->graph->parent, .origin = value.node};
  Value hoisted = hoist_invariant(&outer, value);
  if (value_equal(hoisted, value) && made_by(value, &OP_MATMUL)) {
    hoisted = hoist_matmul(r->builder, &outer, value);
  }
  builder_check(r->builder, outer.status);
  return builder_capture(r->builder, hoisted);
}

// The step is the last body, so what it newly captures comes last among the loop's inputs.
static Status hoist_from(Node *loop) {
  Graph *step = loop->bodies[loop->body_count - 1];
  const int32_t first = first_capture(loop, loop->body_count - 1);
  TRY(rewrite_graph(step, hoist, NULL));
  Value *inputs;
  loop->input_count = first + (int32_t)step->captures.count;
  TRY_ALLOC(inputs = ARENA_NEW(&step->module->arena, Value, loop->input_count));
  for (int32_t i = 0; i < loop->input_count; i++) {
    inputs[i] = i < first ? loop->inputs[i] : step->captures.items[i - first];
  }
  loop->inputs = inputs;
  return OK;
}

// A loop that has been replaced stays behind as this op, with the replacements as its inputs.
static const Op OP_REPLACED = {.name = "replaced"};

static void follow_replacements(Value *values, int64_t count) {
  for (Value *value = values; count > 0; value++, count--) {
    if (value->node->op == &OP_REPLACED) *value = operand(*value, value->index);
  }
}

static Status rewrite_node(Graph *graph, Node *node) {
  follow_replacements(node->inputs, node->input_count);
  for (int32_t i = 0; i < node->body_count; i++) {
    follow_replacements(node->bodies[i]->captures.items, node->bodies[i]->captures.count);
    TRY(rewrite_loops(node->bodies[i]));
  }
  if (node->op == &OP_LOOP) {
    Builder b = {.graph = graph, .origin = node};
    Value *results = fuse_recurrence(&b, node);
    TRY(b.status);
    if (results != NULL) {
      node->op = &OP_REPLACED;
      node->inputs = results;
      return OK;
    }
    TRY(hoist_from(node));
  }
  node->id = (int32_t)graph->nodes.count;
  return VECTOR_PUSH(&graph->module->arena, &graph->nodes, node);
}

// The nodes are added again one by one, so that what is built for a loop comes before it.
Status rewrite_loops(Graph *graph) {
  Node **nodes = graph->nodes.items;
  const int64_t count = graph->nodes.count;
  graph->nodes.items = NULL;
  graph->nodes.count = graph->nodes.capacity = 0;
  for (int64_t i = 0; i < count; i++) TRY(rewrite_node(graph, nodes[i]));
  follow_replacements(graph->results.items, graph->results.count);
  return OK;
}
