#include "runtime/independence.h"

#include "base/host.h"
#include "ops/control/control.h"
#include "ops/control/list_items.h"
#include "ops/core/basic.h"
#include "ops/independence/derive.h"
#include "ops/state/state.h"
#include "runtime/loop_forms.h"

enum {
  // A loop's step is visited until its facts settle, and loops nest. This keeps the work linear.
  VISITS_PER_NODE = 64,
  WORK_PER_VISIT = 200, // In the units of host_check_interrupt().
};

typedef struct {
  RowContext context;
  WrittenVariables written;
  int64_t visits_left;
  int64_t row_bytes;
} Analysis;

// Some values of a graph, and room for their facts.
typedef struct {
  const Value *values;
  int64_t count;
  RowFact *facts;
} Wanted;

static Wanted results_of(const Graph *graph, RowFact *facts) {
  return (Wanted){graph->results.items, graph->results.count, facts};
}

// It recurses as deep as bodies lie, which lowering has bounded.
static Status visit_graph(Analysis *analysis, const Graph *graph, const RowFact *arguments,
                          Wanted wanted);

// Control flow -----------------------------------------------------------------------------------

// Visits a body, whose arguments are what a loop carries and then what the body captures.
static Status visit_body(Analysis *analysis, const Node *node, int32_t body, const RowFact *inputs,
                         const RowFact *carried, Wanted wanted, Arena *arena) {
  const Graph *graph = node->bodies[body];
  const int64_t own = graph->parameters.count - graph->captures.count;
  const RowFact *captured = inputs + first_capture(node, body);
  RowFact *arguments;
  TRY_ALLOC(arguments = ARENA_NEW(arena, RowFact, graph->parameters.count));
  for (int64_t i = 0; i < graph->parameters.count; i++) {
    arguments[i] = i < own ? carried[i] : captured[i - own];
  }
  return visit_graph(analysis, graph, arguments, wanted);
}

// What depends on the batch chooses the path for all rows at once.
static void mix_unless_shared(const Node *node, const RowFact *condition, RowFact *outputs) {
  for (int32_t i = 0; i < node->output_count && condition->kind != ROWS_SHARED; i++) {
    if (condition->cause != NULL) outputs[i].cause = condition->cause;
    outputs[i].varies = outputs[i].varies || condition->varies;
    fact_set_mixed(&outputs[i], node);
  }
}

static Status visit_if(Analysis *analysis, const Node *node, const RowFact *inputs,
                       RowFact *outputs, Arena *arena) {
  const Size selector = fact_element(&inputs[0], 0);
  const int32_t last = node->body_count - 1;
  const int64_t taken = selector.number >= 0 && selector.number < last ? selector.number : last;
  RowFact *results;
  TRY_ALLOC(results = ARENA_NEW(arena, RowFact, node->output_count));
  for (int32_t i = 0; i < node->output_count; i++) {
    outputs[i] = (RowFact){ROWS_UNUSED, node->outputs[i], .varies = true, .cause = node};
  }
  for (int32_t body = 0; body <= last; body++) {
    if (selector.kind == SIZE_KNOWN && body != taken) continue;
    bool changed;
    TRY(visit_body(analysis, node, body, inputs, NULL, results_of(node->bodies[body], results),
                   arena));
    for (int32_t i = 0; i < node->output_count; i++) {
      TRY(fact_join(&outputs[i], &results[i], analysis->context.arena, &changed));
    }
  }
  mix_unless_shared(node, &inputs[0], outputs);
  return OK;
}

// A step for each row. What it carries from other steps is mixed, but for the row's number. So an
// item that comes out as shared was made from this row alone.
static Status visit_map(Analysis *analysis, const Node *node, const RowFact *inputs,
                        RowFact *carried, Arena *arena) {
  const int64_t count = node->output_count;
  Size *this_row;
  Value *written; // The index and the item, for each list.
  RowFact *facts;
  TRY_ALLOC(this_row = ARENA_NEW(analysis->context.arena, Size, 1));
  TRY_ALLOC(written = ARENA_NEW(arena, Value, 2 * count));
  TRY_ALLOC(facts = ARENA_NEW(arena, RowFact, 2 * count));
  *this_row = (Size){SIZE_THIS_ROW, .loop = node};
  for (int32_t i = 0; i < count; i++) {
    const Node *write = loop_list_write(node, i);
    const Value result = node->bodies[LOOP_STEP]->results.items[i];
    written[i] = write != NULL ? write->inputs[1] : result;
    written[count + i] = write != NULL ? write->inputs[2] : result;
    carried[i] = (RowFact){.type = tensor_describe(value_type(node->inputs[i])), .cause = node};
    if (loop_counts_steps(node, i)) fact_set_sizes(&carried[i], this_row);
  }
  TRY(visit_body(analysis, node, LOOP_STEP, inputs, carried, (Wanted){written, 2 * count, facts},
                 arena));
  for (int32_t i = 0; i < count; i++) {
    const RowFact *item = &facts[count + i];
    carried[i] = (RowFact){.type = node->outputs[i], .varies = true, .cause = item->cause};
    if (loop_list_write(node, i) != NULL && fact_fits_layout(&inputs[i], ONE_PER_ROW) &&
        size_equal(fact_element(&facts[i], 0), *this_row) && item->kind == ROWS_SHARED) {
      carried[i].type = list_description(item->type.dtype, 1, &item->type.shape, false);
      fact_set_apart(&carried[i], ONE_PER_ROW);
    }
  }
  return OK;
}

// For a loop that runs as long as the longest row. A value stays apart only if the extra steps
// leave a shorter row unchanged.
static void keep_resting_rows(const Node *node, const Tensor *lengths, RowFact *carried) {
  for (int32_t i = 0; i < node->output_count; i++) {
    const Shape item = list_item_shape(&carried[i].type);
    const bool keeps_shape =
        shape_is_known(carried[i].type.dtype == DTYPE_LIST ? &item : &carried[i].type.shape);
    if (carried[i].kind != ROWS_APART || !keeps_shape || !loop_rests_after(node, i, lengths)) {
      fact_set_mixed(&carried[i], node);
    }
  }
}

static Status visit_loop(Analysis *analysis, const Node *node, const RowFact *inputs,
                         RowFact *carried, Arena *arena) {
  const Size bound = loop_bound(node, inputs);
  if (size_equal(bound, size_of_batch(UNKNOWN)))
    return visit_map(analysis, node, inputs, carried, arena);
  RowFact *next, condition = {.varies = true};
  TRY_ALLOC(next = ARENA_NEW(arena, RowFact, node->output_count));
  for (int32_t i = 0; i < node->output_count; i++) carried[i] = inputs[i];
  bool changed = true;
  while (changed && analysis->visits_left > 0) {
    changed = false;
    TRY(visit_body(analysis, node, LOOP_STEP, inputs, carried,
                   results_of(node->bodies[LOOP_STEP], next), arena));
    for (int32_t i = 0; i < node->output_count; i++) {
      TRY(fact_join(&carried[i], &next[i], analysis->context.arena, &changed));
    }
  }
  if (!changed && bound.kind == SIZE_LONGEST) {
    keep_resting_rows(node, bound.lengths, carried);
    return OK;
  }
  const Wanted wanted = results_of(node->bodies[LOOP_CONDITION], &condition);
  if (!changed) TRY(visit_body(analysis, node, LOOP_CONDITION, inputs, carried, wanted, arena));
  mix_unless_shared(node, &condition, carried);
  return OK;
}

// Graphs -----------------------------------------------------------------------------------------

static void note_row_bytes(Analysis *analysis, const RowFact *fact) {
  const Tensor *type = &fact->type;
  const DType dtype = type->dtype == DTYPE_LIST ? type->item_dtype : type->dtype;
  const int64_t bytes = size_multiply(tensor_count(type), (int64_t)dtype_size(dtype)) /
                        batch_rows(analysis->context.batch_size);
  if (fact->kind == ROWS_APART && bytes > analysis->row_bytes) analysis->row_bytes = bytes;
}

static Status visit_node(Analysis *analysis, Node *node, const RowFact *inputs, RowFact *outputs,
                         Arena *scratch) {
  RowContext context = analysis->context;
  context.scratch = scratch;
  if (node->op == &OP_IF) {
    TRY(visit_if(analysis, node, inputs, outputs, scratch));
  } else if (node->op == &OP_LOOP) {
    TRY(visit_loop(analysis, node, inputs, outputs, scratch));
  } else if (node->op == &OP_CONSTANT && may_be_written(&analysis->written, node->outputs)) {
    outputs[0] = (RowFact){.varies = true};
  } else if (node->op != &OP_PARAMETER) {
    TRY(derive_rows(&context, node, inputs, outputs));
  }
  for (int32_t i = 0; i < node->output_count; i++) {
    settle_fact(&outputs[i], (Value){node, i}, context.batch_size);
    note_row_bytes(analysis, &outputs[i]);
  }
  analysis->visits_left--;
  return host_check_interrupt(WORK_PER_VISIT);
}

static Status visit_nodes(Analysis *analysis, const Graph *graph, const RowFact *arguments,
                          Wanted wanted, Arena *arena, Arena *scratch) {
  RowFact **facts; // By node.
  TRY_ALLOC(facts = ARENA_NEW(arena, RowFact *, graph->nodes.count));
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    TRY_ALLOC(facts[id] = ARENA_NEW(arena, RowFact, graph->nodes.items[id]->output_count));
  }
  for (int64_t i = 0; i < graph->parameters.count; i++) {
    *facts[graph->parameters.items[i]->id] = arguments[i];
  }
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    Node *node = graph->nodes.items[id];
    RowFact *inputs;
    TRY_ALLOC(inputs = ARENA_NEW(scratch, RowFact, node->input_count));
    for (int32_t i = 0; i < node->input_count; i++) {
      inputs[i] = facts[node->inputs[i].node->id][node->inputs[i].index];
    }
    TRY(visit_node(analysis, node, inputs, facts[id], scratch));
    arena_reset(scratch);
  }
  for (int64_t i = 0; i < wanted.count; i++) {
    const Value value = wanted.values[i];
    // A constant or a failure that a branch made stays in the branch's graph.
    wanted.facts[i] = value.node->graph == graph ? facts[value.node->id][value.index]
                                                 : (RowFact){.kind = ROWS_MIXED};
  }
  return OK;
}

static Status visit_graph(Analysis *analysis, const Graph *graph, const RowFact *arguments,
                          Wanted wanted) {
  Arena arena = {0}, scratch = {0};
  Status status = visit_nodes(analysis, graph, arguments, wanted, &arena, &scratch);
  arena_free(&arena);
  arena_free(&scratch);
  return status;
}

// Verdicts ---------------------------------------------------------------------------------------

static OutputRows judge(const RowFact *fact, Value value, int64_t batch_size) {
  const Shape *shape = &fact->type.shape;
  // With one row to a batch there is no other to depend on.
  const bool is_only_row = batch_size == 1 && !fact->varies && shape_is_known(shape) &&
                           shape->rank > 0 && shape->dims[0] == 1;
  OutputRows output = {.type = tensor_describe(&fact->type)};
  if (fact->kind == ROWS_SHARED) {
    output.verdict = VERDICT_CONSTANT;
  } else if (is_only_row || fact_fits_layout(fact, ONE_PER_ROW)) {
    output.verdict = VERDICT_INDEPENDENT;
  } else {
    output.cause = fact->cause != NULL ? fact->cause : value.node;
  }
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    if (fact_axis_size(fact, axis, batch_size).kind != SIZE_KNOWN)
      output.type.shape.dims[axis] = UNKNOWN;
  }
  return output;
}

static RowFact parameter_fact(Value parameter, bool is_batched, int64_t batch_size) {
  RowFact fact = {ROWS_SHARED, .type = *value_type(parameter)};
  if (is_batched) fact_set_apart(&fact, ONE_PER_ROW);
  if (is_batched && value_size(parameter, 0) != batch_size) fact_set_mixed(&fact, parameter.node);
  return fact;
}

static Status analyze(const Graph *graph, const bool *is_batched, Arena *arena,
                      Independence *found) {
  Analysis analysis = {.context = {.batch_size = UNKNOWN, .arena = arena},
                       .visits_left = VISITS_PER_NODE * graph->module->node_count};
  const int64_t count = graph->parameters.count;
  RowFact *arguments, *results;
  TRY(find_written_variables(graph, arena, &analysis.written));
  TRY_ALLOC(arguments = ARENA_NEW(arena, RowFact, count));
  TRY_ALLOC(results = ARENA_NEW(arena, RowFact, graph->results.count));
  int64_t *batch_size = &analysis.context.batch_size;
  for (int64_t i = 0; i < count; i++) {
    const int64_t size = value_size((Value){graph->parameters.items[i], 0}, 0);
    if (is_batched[i] && size > 0) *batch_size = size;
  }
  for (int64_t i = 0; i < count; i++) {
    arguments[i] =
        parameter_fact((Value){graph->parameters.items[i], 0}, is_batched[i], *batch_size);
  }
  TRY(visit_graph(&analysis, graph, arguments, results_of(graph, results)));
  for (int64_t i = 0; i < graph->results.count; i++) {
    found->outputs[i] = judge(&results[i], graph->results.items[i], *batch_size);
  }
  found->writes_state = analysis.written.variables.count > 0 || analysis.written.has_unknown;
  found->row_bytes = analysis.row_bytes;
  return OK;
}

Status derive_independence(const Graph *graph, const bool *is_batched, Independence *found) {
  Arena arena = {0};
  Status status = analyze(graph, is_batched, &arena, found);
  arena_free(&arena);
  return status;
}
