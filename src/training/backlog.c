#include "training/backlog.h"

#include "base/threads.h"
#include "ops/array/gather.h"
#include "ops/state/state.h"
#include "tensor/cast.h"

enum {
  MOST_STEPS = 32,          // A full backlog is settled.
  LEAST_ELEMENTS = 1 << 20, // A smaller weight stays in the cache, where plain passes are faster.
};

// It belongs to the plan, and is empty after each run that settles.
typedef struct {
  DescentVariables variables;
  bool nesterov;
  int64_t row_count, row_size;
  float terms[MOST_STEPS][DESCENT_TERM_COUNT];
  int32_t step_count;
  bool moves_resting_weights; // As in IdleSteps, for any of those steps.
  uint8_t *steps_taken;       // How many of them each row has had.
} Backlog;

// Catching up ------------------------------------------------------------------------------------

typedef struct {
  int64_t row;
  int32_t steps_taken;
} LateRow;

typedef struct {
  const Backlog *backlog;
  DescentArrays arrays;
  const LateRow *rows; // Those that are being looked up.
} CatchUp;

static void take_missed_steps(const CatchUp *work, int32_t taken, int64_t begin, int64_t end) {
  const Backlog *backlog = work->backlog;
  if (taken == backlog->step_count) return;
  const IdleSteps steps = {backlog->terms[taken], backlog->step_count - taken,
                           backlog->moves_resting_weights};
  kernels()->descend_idle(&work->arrays, &steps, begin * backlog->row_size,
                          end * backlog->row_size);
}

static void catch_up_late_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const CatchUp *work = context;
  for (const LateRow *late = work->rows + begin; late < work->rows + end; late++) {
    take_missed_steps(work, late->steps_taken, late->row, late->row + 1);
  }
}

// Neighbours that have missed the same steps go together, which fills the vectors of narrow rows.
static void catch_up_all_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const CatchUp *work = context;
  const uint8_t *taken = work->backlog->steps_taken;
  for (int64_t next = begin; begin < end; begin = next) {
    while (next < end && taken[next] == taken[begin]) next++;
    take_missed_steps(work, taken[begin], begin, next);
  }
}

// With no `rows`, the first `count` of the weight.
static Status catch_up(const Backlog *backlog, const LateRow *rows, int64_t count) {
  CatchUp work = {.backlog = backlog, .arrays.nesterov = backlog->nesterov, .rows = rows};
  TRY(descent_edit_arrays(&backlog->variables, &work.arrays));
  return parallel_for(count, backlog->row_size * (backlog->step_count + 1),
                      rows != NULL ? catch_up_late_rows : catch_up_all_rows, &work);
}

// Gives how many steps the row had taken. One that is out of range, which is for a gather to
// report, has missed none.
static int32_t mark_up_to_date(Backlog *backlog, int64_t row) {
  if (row < 0 || row >= backlog->row_count) return backlog->step_count;
  const int32_t taken = backlog->steps_taken[row];
  backlog->steps_taken[row] = (uint8_t)backlog->step_count;
  return taken;
}

// Looking up -------------------------------------------------------------------------------------

typedef struct {
  Backlog *backlog;
  Indexing indexing;
} LookUpParams;

static Status gather_from(const Tensor *weight, const Call *call, Status (*part)(const Call *)) {
  const LookUpParams *params = call->params;
  Tensor inputs[] = {*weight, call->inputs[1]};
  return part(&(Call){&params->indexing, inputs, 2, call->outputs, 1, call->scratch});
}

static Status infer_look_up(const Call *call) {
  const LookUpParams *params = call->params;
  const Tensor weight = variable_description(params->backlog->variables.weight);
  return gather_from(&weight, call, OP_GATHER.infer);
}

static Status run_look_up(const Call *call) {
  Backlog *backlog = ((const LookUpParams *)call->params)->backlog;
  const Tensor *indices = &call->inputs[1];
  const int64_t count = tensor_count(indices);
  LateRow *late;
  int64_t late_count = 0;
  TRY_ALLOC(late = arena_uninitialized(call->scratch, count, sizeof *late));
  for (int64_t i = 0; i < count; i++) {
    const int64_t row = tensor_integer(indices, i);
    const int32_t taken = mark_up_to_date(backlog, row);
    if (taken < backlog->step_count) late[late_count++] = (LateRow){row, taken};
  }
  Tensor *weight;
  if (late_count > 0) TRY(catch_up(backlog, late, late_count));
  TRY(variable_edit(backlog->variables.weight, &weight));
  return gather_from(weight, call, OP_GATHER.run);
}

// (the weight's handle, indices)
static const Op OP_LOOK_UP = {.name = "look_up",
                              .infer = infer_look_up,
                              .run = run_look_up,
                              .takes_objects = true,
                              .has_effects = true};

static bool gathers_rows_of(const Node *node, const Variable *weight) {
  if (node->op != &OP_GATHER || value_variable(node->inputs[0]) != weight) return false;
  const Indexing *indexing = node->params;
  return indexing->axis == 0 && !indexing->has_tuples;
}

// Whether the value is a handle on the weight, or on a partitioned variable, which may include it.
static bool may_reach(Value value, const Variable *weight) {
  const Handle *handle = tensor_handle(value_type(value));
  const Part *parts;
  if (handle == NULL) return value_dtype(value) == DTYPE_RESOURCE;
  const Variable *variable = handle->variables[0];
  return variable == weight || (variable != NULL && variable_parts(variable, &parts) > 0);
}

// Whether the graph does nothing with the weight but gather its rows, and its bodies not even that.
static bool is_only_gathered(const Graph *graph, const Variable *weight) {
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    Node *node = graph->nodes.items[id];
    const bool is_plain_read = graph->parent == NULL && value_variable((Value){node, 0}) == weight;
    for (int32_t i = gathers_rows_of(node, weight); i < node->input_count && !is_plain_read; i++) {
      const Value input = node->inputs[i];
      if (value_variable(input) == weight || may_reach(input, weight)) return false;
    }
    for (int32_t i = 0; i < node->body_count; i++) {
      if (!is_only_gathered(node->bodies[i], weight)) return false;
    }
  }
  return true;
}

static void replace_gathers(Builder *b, Backlog *backlog) {
  for (int64_t id = 0; id < b->graph->nodes.count; id++) {
    Node *node = b->graph->nodes.items[id];
    if (!gathers_rows_of(node, backlog->variables.weight)) continue;
    LookUpParams *params = BUILDER_NEW(b, LookUpParams, 1);
    if (params == NULL) return;
    *params = (LookUpParams){backlog, *(const Indexing *)node->params};
    node->op = &OP_LOOK_UP;
    node->params = params;
    node->params_size = sizeof *params;
    node->inputs[0] = node->inputs[0].node->inputs[0];
    node->has_effects = true;
  }
}

// Putting off ------------------------------------------------------------------------------------

typedef struct {
  Backlog *backlog;
} PutOffParams;

// The node's inputs are the terms, and then these.
enum { INPUT_INDICES = DESCENT_TERM_COUNT, INPUT_SETTLES, INPUT_COUNT };

static Status run_put_off(const Call *call) {
  Backlog *backlog = ((const PutOffParams *)call->params)->backlog;
  float *terms = backlog->terms[backlog->step_count++];
  for (int32_t i = 0; i < DESCENT_TERM_COUNT; i++) {
    terms[i] = (float)tensor_number(&call->inputs[i], 0);
  }
  const bool may_divide_by_zero = backlog->variables.second != NULL &&
                                  terms[DESCENT_INNER_EPSILON] + terms[DESCENT_OUTER_EPSILON] == 0;
  backlog->moves_resting_weights |= terms[DESCENT_WEIGHT_DECAY] != 0 || may_divide_by_zero;
  const Tensor *indices = &call->inputs[INPUT_INDICES];
  for (int64_t i = tensor_count(indices) - 1; i >= 0; i--) {
    mark_up_to_date(backlog, tensor_integer(indices, i));
  }
  if (backlog->step_count < MOST_STEPS && tensor_integer(&call->inputs[INPUT_SETTLES], 0) == 0) {
    return OK;
  }
  TRY(catch_up(backlog, NULL, backlog->row_count));
  memset(backlog->steps_taken, 0, (size_t)backlog->row_count);
  backlog->step_count = 0;
  backlog->moves_resting_weights = false;
  return OK;
}

static const Op OP_PUT_OFF = {.name = "put_off", .run = run_put_off, .has_effects = true};

bool op_descend_later(Builder *b, const Descent *descent, DescentVariables variables, Value indices,
                      Value settles) {
  if (!builder_ok(b)) return false;
  const Shape shape = variable_description(variables.weight).shape;
  if (!shape_is_known(&shape) || shape_count(&shape) < LEAST_ELEMENTS) return false;
  if (!is_only_gathered(b->graph, variables.weight)) return false;
  Backlog *backlog = BUILDER_NEW(b, Backlog, 1);
  uint8_t *steps_taken = BUILDER_NEW(b, uint8_t, shape.dims[0]);
  if (!builder_ok(b)) return false;
  *backlog = (Backlog){.variables = variables,
                       .nesterov = descent->nesterov,
                       .row_count = shape.dims[0],
                       .row_size = shape_span(&shape, 1, shape.rank),
                       .steps_taken = steps_taken};
  replace_gathers(b, backlog);
  Value inputs[INPUT_COUNT] = {[INPUT_INDICES] = indices, [INPUT_SETTLES] = settles};
  descent_terms(b, descent, DTYPE_FLOAT64, inputs);
  const PutOffParams params = {backlog};
  const NodeSpec spec = {
      .op = &OP_PUT_OFF, PARAMS(params), .inputs = inputs, .input_count = INPUT_COUNT};
  emit_many(b, &spec, NULL, 0);
  return true;
}
