#include "cntk/network.h"

#include <inttypes.h>

#include "cntk/axes.h"
#include "cntk/link.h"
#include "cntk/loops.h"

Label *network_find(const Network *network, const char *uid) {
  const int64_t position = map_get(&network->uids, bytes_of(uid));
  return position == NOT_FOUND ? NULL : network->labels.items[position];
}

const Label *network_public_label(const Network *network, const char *uid) {
  const Label *label = network_find(network, uid);
  if (!label->is_public) label = network_find(network, label->target);
  return label->is_public ? label : network_find(network, label->vertex->uid);
}

Status network_require(const Network *network, const char *uid, Label **label) {
  *label = network_find(network, uid);
  if (*label != NULL) return OK;
  return fail(ERROR_FORMAT, "The uid `%s` is used, but no variable or function has it.", uid);
}

Status network_add_vertex(Network *network, Vertex vertex, Vertex **added) {
  if (network->vertices.count >= MAX_NODES) {
    return fail(ERROR_LIMIT, "The model has more than the limit of %d nodes.", MAX_NODES);
  }
  vertex.id = (int32_t)network->vertices.count;
  TRY_ALLOC(vertex.uid);
  TRY_ALLOC(*added = ARENA_COPY(network->arena, &vertex, 1));
  return VECTOR_PUSH(network->arena, &network->vertices, *added);
}

const char *output_uid(Arena *arena, const char *function_uid, int32_t output) {
  return arena_format(arena, "%s_Output_%d", function_uid, output);
}

const char *user_op_name(Arena *arena, const Vertex *call) {
  const StoredFunction *function = call->function;
  if (function->udf != NULL) return function->udf->op_name;
  const Operator *primitive = cntk_operator(function->op);
  if (primitive != NULL) return primitive->name;
  return arena_format(arena, "op %" PRIu64, (uint64_t)function->op);
}

bool vertex_has_flag(const Vertex *vertex, uint32_t flags) {
  return vertex->primitive != NULL && (vertex->primitive->flags & flags) != 0;
}

bool vertex_reads(const Vertex *vertex, int32_t operand) {
  return !operator_ignores(vertex->primitive, operand) ||
         vertex->operands[operand]->axes != BATCH_AND_TIME;
}

// A cut keeps the axes that were inferred for it, and breaks any cycle that ran through it.
static Status cut(Network *network, Uids cuts) {
  for (int32_t i = 0; i < cuts.count; i++) {
    Label *label;
    TRY(network_require(network, cuts.items[i], &label));
    if (label->vertex->function == NULL) continue;
    label->vertex->kind = VERTEX_INPUT;
    label->vertex->primitive = NULL;
    label->vertex->operand_count = 0;
  }
  return OK;
}

static DType parameter_dtype(const ModelFile *file) {
  for (int32_t i = 0; i < file->variable_count; i++) {
    if (file->variables[i].kind == KIND_PARAMETER) return file->variables[i].sample.dtype;
  }
  return DTYPE_FLOAT32;
}

Status cntk_network(Arena *arena, const ModelFile *file, const Amendments *amendments,
                    Network *network) {
  *network = (Network){.arena = arena, .file = file, .dtype = parameter_dtype(file)};
  TRY(link_functions(network, amendments->user_outputs));
  TRY(infer_axes(network, amendments));
  TRY(cut(network, amendments->cuts));
  return find_loops(network);
}

const Vertex *vertex_normalization(const Vertex *vertex) {
  if (vertex->kind != VERTEX_CONSTANT && vertex->kind != VERTEX_PARAMETER) return NULL;
  for (const Use *use = vertex->uses; use != NULL; use = use->next) {
    if (vertex_has_flag(use->user, KEEPS_STATISTICS) && use->operand >= NORM_MEAN) return use->user;
  }
  return NULL;
}

bool vertex_is_variable(const Vertex *vertex) {
  return vertex->kind == VERTEX_PARAMETER || vertex_normalization(vertex) != NULL;
}
