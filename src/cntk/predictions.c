#include "cntk/predictions.h"

typedef enum { IS_LEARNED = 1, IS_LOSS = 2, IS_LISTED = 4 } Mark;

// Marks the vertex and all that depends on it.
static Status spread(const Network *network, Vertex *start, Mark mark, uint8_t *marks) {
  Vertices queue = {0};
  if (!(marks[start->id] & mark)) TRY(VECTOR_PUSH(network->arena, &queue, start));
  marks[start->id] |= mark;
  for (int64_t i = 0; i < queue.count; i++) {
    for (const Use *use = queue.items[i]->uses; use != NULL; use = use->next) {
      if (marks[use->user->id] & mark) continue;
      marks[use->user->id] |= mark;
      TRY(VECTOR_PUSH(network->arena, &queue, use->user));
    }
  }
  return OK;
}

// Newer files hold a criterion as a block, with the label of the operator that it replaces.
static bool is_criterion(const StoredFunction *function) {
  static const char *const LABELS[] = {"CrossEntropyWithSoftmax", "ClassificationError",
                                       "SquaredError", "BinaryCrossEntropy", "NCE"};
  for (size_t i = 0; function->op == OP_NUMBER_BLOCK && i < COUNT_OF(LABELS); i++) {
    if (text_equal(function->label, LABELS[i])) return true;
  }
  const Operator *primitive = cntk_operator(function->op);
  return primitive != NULL && (primitive->flags & IS_CRITERION) != 0;
}

// A trainer sums its loss and its metric under these names, whatever they are made of.
static bool is_aggregate(const StoredFunction *function) {
  return text_equal(function->name, "aggregateLoss") ||
         text_equal(function->name, "aggregateEvalMetric");
}

static Uids operands_of(const StoredFunction *function) {
  return function->op == OP_NUMBER_BLOCK ? function->arguments : function->inputs;
}

static Status mark_loss(const Network *network, const StoredFunction *function, uint8_t *marks) {
  const Uids operands = operands_of(function);
  const char *uid = NULL;
  if (is_aggregate(function) && operands.count > 0) {
    uid = operands.items[0];
  } else if (is_criterion(function)) {
    TRY_ALLOC(uid = output_uid(network->arena, function->uid, 0));
  }
  const Label *loss = uid != NULL ? network_find(network, uid) : NULL;
  return loss != NULL ? spread(network, loss->vertex, IS_LOSS, marks) : OK;
}

static Status list_scored(const Network *network, Uids operands, uint8_t *marks, Labels *scored) {
  for (int32_t i = 0; i < operands.count; i++) {
    const Label *label = network_public_label(network, operands.items[i]);
    if (marks[label->vertex->id] != IS_LEARNED) continue;
    marks[label->vertex->id] |= IS_LISTED;
    TRY(VECTOR_PUSH(network->arena, scored, label));
  }
  return OK;
}

Status find_predictions(const Network *network, Labels *predictions) {
  const StoredFunction *functions = network->file->functions;
  const int32_t function_count = network->file->function_count;
  uint8_t *marks;
  TRY_ALLOC(marks = ARENA_NEW(network->arena, uint8_t, network->vertices.count));
  for (int64_t i = 0; i < network->vertices.count; i++) {
    Vertex *vertex = network->vertices.items[i];
    if (vertex->kind == VERTEX_PARAMETER) TRY(spread(network, vertex, IS_LEARNED, marks));
  }
  for (int32_t i = 0; i < function_count; i++) TRY(mark_loss(network, &functions[i], marks));

  *predictions = (Labels){0};
  for (int64_t i = 0; i < network->outputs.count; i++) {
    const Label *output = network->outputs.items[i];
    if (!(marks[output->vertex->id] & IS_LOSS)) {
      TRY(VECTOR_PUSH(network->arena, predictions, output));
    }
  }
  if (predictions->count > 0) return OK;
  for (int32_t i = 0; i < function_count; i++) {
    if (!is_criterion(&functions[i])) continue;
    TRY(list_scored(network, operands_of(&functions[i]), marks, predictions));
  }
  if (predictions->count == 0) *predictions = network->outputs;
  return OK;
}
