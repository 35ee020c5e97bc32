#include "cntk/link.h"

#include "base/host.h"

// In the units of host_check_interrupt().
enum { WORK_PER_LABEL = 100 };

typedef struct {
  Network *network;
  Arena *arena;
  const StoredFunction *functions;
  int32_t function_count;
  Map function_uids;
  int32_t *output_counts;
} Linker;

static Status fail_repeated(const char *uid) {
  return fail(ERROR_FORMAT, "Two variables or functions have the uid `%s`.", uid);
}

static Status index_functions(Linker *linker) {
  for (int32_t i = 0; i < linker->function_count; i++) {
    const char *uid = linker->functions[i].uid;
    if (map_get(&linker->function_uids, bytes_of(uid)) != NOT_FOUND) return fail_repeated(uid);
    TRY(map_put(linker->arena, &linker->function_uids, bytes_of(uid), i));
  }
  return OK;
}

// The index of a function that is listed before `end`.
static Status find_root(const Linker *linker, const char *uid, int32_t end, int32_t *index) {
  const int64_t found = map_get(&linker->function_uids, bytes_of(uid));
  *index = (int32_t)found;
  if (found != NOT_FOUND && found < end) return OK;
  return fail(ERROR_FORMAT, "The root function `%s` is missing or out of order.", uid);
}

static void need_outputs(const Linker *linker, int64_t function, int32_t count) {
  if (linker->output_counts[function] < count) linker->output_counts[function] = count;
}

static void note_output_uids(const Linker *linker, Uids uids) {
  static const char INFIX[] = "_Output_";
  for (int32_t i = 0; i < uids.count; i++) {
    Span uid = bytes_of(uids.items[i]);
    int32_t output = 0;
    for (int32_t scale = 1; uid.size > 0 && scale <= MAX_CNTK_OUTPUTS; scale *= 10, uid.size--) {
      const uint8_t digit = uid.data[uid.size - 1];
      if (digit < '0' || digit > '9') break;
      output += scale * (digit - '0');
    }
    if (uid.size < strlen(INFIX) || output >= MAX_CNTK_OUTPUTS) continue;
    uid.size -= strlen(INFIX);
    if (memcmp(uid.data + uid.size, INFIX, strlen(INFIX)) != 0) continue;
    const int64_t function = map_get(&linker->function_uids, uid);
    if (function != NOT_FOUND) need_outputs(linker, function, output + 1);
  }
}

// Counts the outputs that are used, which is all that a file tells of some functions. Then it adds
// the unused outputs of the others.
static Status count_outputs(const Linker *linker, Uids user_outputs) {
  int32_t *counts = linker->output_counts, root;
  note_output_uids(linker, user_outputs);
  for (int32_t i = 0; i < linker->function_count; i++) {
    note_output_uids(linker, linker->functions[i].inputs);
    note_output_uids(linker, linker->functions[i].arguments);
  }
  for (int32_t i = linker->function_count - 1; i >= 0; i--) {
    need_outputs(linker, i, 1);
    if (linker->functions[i].op != OP_NUMBER_BLOCK) continue;
    TRY(find_root(linker, linker->functions[i].root, i, &root));
    need_outputs(linker, root, counts[i]);
  }
  for (int32_t i = 0; i < linker->function_count; i++) {
    const StoredFunction *function = &linker->functions[i];
    const Operator *primitive = cntk_operator(function->op);
    if (function->op == OP_NUMBER_BLOCK) {
      TRY(find_root(linker, function->root, i, &root));
      counts[i] = counts[root];
    } else if (function->op == OP_NUMBER_COMBINE) {
      counts[i] = function->inputs.count;
    } else if (primitive != NULL && primitive->apply != NULL) {
      counts[i] = operator_second_output(primitive, function) != NULL ? 2 : 1;
    }
  }
  return OK;
}

static Status add_label(Network *network, Label label) {
  Label *added;
  TRY(host_check_interrupt(WORK_PER_LABEL));
  if (network->labels.count >= MAX_NODES) {
    return fail(ERROR_LIMIT, "The model has more than the limit of %d values.", MAX_NODES);
  }
  if (network_find(network, label.uid) != NULL) return fail_repeated(label.uid);
  TRY_ALLOC(added = ARENA_COPY(network->arena, &label, 1));
  TRY(VECTOR_PUSH(network->arena, &network->labels, added));
  return map_put(network->arena, &network->uids, bytes_of(label.uid), network->labels.count - 1);
}

static Status add_value(Network *network, Vertex vertex) {
  Label label = {.uid = vertex.uid, .name = vertex.name, .is_public = true};
  TRY(network_add_vertex(network, vertex, &label.vertex));
  return add_label(network, label);
}

static Status add_aliases(const Linker *linker, const StoredFunction *function, int32_t count) {
  const bool is_block = function->op == OP_NUMBER_BLOCK;
  for (int32_t i = 0; i < count; i++) {
    Label label = {.name = function->name, .is_public = is_block};
    TRY_ALLOC(label.uid = output_uid(linker->arena, function->uid, i));
    TRY_ALLOC(label.target = is_block ? output_uid(linker->arena, function->root, i)
                                      : function->inputs.items[i]);
    TRY(add_label(linker->network, label));
  }
  for (int32_t i = 0; i < function->placeholders.count; i++) {
    const Label label = {function->placeholders.items[i], "",
                         .target = function->arguments.items[i]};
    TRY(add_label(linker->network, label));
  }
  return OK;
}

static Status add_outputs_of(const Linker *linker, const StoredFunction *function, int32_t count) {
  Vertex vertex = {.kind = VERTEX_PRIMITIVE,
                   .uid = function->uid,
                   .name = function->name,
                   .function = function,
                   .primitive = cntk_operator(function->op)};
  if (vertex.primitive == NULL || vertex.primitive->apply == NULL) {
    Vertex *call;
    vertex.primitive = NULL;
    vertex.output = count;
    vertex.kind = VERTEX_USER_CALL;
    TRY(network_add_vertex(linker->network, vertex, &call));
    vertex.kind = VERTEX_USER_OUTPUT;
    vertex.output = 0;
    vertex.operand_count = 1;
    TRY_ALLOC(vertex.operands = ARENA_COPY(linker->arena, &call, 1));
  }
  for (; vertex.output < count; vertex.output++) {
    vertex.uid = output_uid(linker->arena, function->uid, vertex.output);
    if (vertex.output == 1 && vertex.primitive != NULL && *function->name != '\0') {
      const char *suffix = operator_second_output(vertex.primitive, function);
      TRY_ALLOC(vertex.name = arena_format(linker->arena, "%s%s", function->name, suffix));
    }
    TRY(add_value(linker->network, vertex));
  }
  return OK;
}

static Status add_functions(const Linker *linker) {
  for (int32_t i = 0; i < linker->function_count; i++) {
    const StoredFunction *function = &linker->functions[i];
    const bool is_alias = function->op == OP_NUMBER_BLOCK || function->op == OP_NUMBER_COMBINE;
    TRY((is_alias ? add_aliases : add_outputs_of)(linker, function, linker->output_counts[i]));
  }
  return OK;
}

// A placeholder that stands for nothing was saved unbound, and is an input.
static Status add_variables(Network *network) {
  static const VertexKind KINDS[] = {[KIND_INPUT] = VERTEX_INPUT,
                                     [KIND_PARAMETER] = VERTEX_PARAMETER,
                                     [KIND_CONSTANT] = VERTEX_CONSTANT,
                                     [KIND_PLACEHOLDER] = VERTEX_INPUT};
  for (int32_t i = 0; i < network->file->variable_count; i++) {
    const StoredVariable *variable = &network->file->variables[i];
    if (variable->kind == KIND_PLACEHOLDER && network_find(network, variable->uid) != NULL) {
      continue;
    }
    TRY(add_value(network, (Vertex){.kind = KINDS[variable->kind],
                                    .uid = variable->uid,
                                    .name = variable->name,
                                    .variable = variable}));
  }
  return OK;
}

// Follows a label's targets to the end, and points each label on the way straight there.
static Status resolve(const Network *network, Label *first) {
  Label *last = first;
  for (int64_t hops = 0; last->vertex == NULL; hops++) {
    if (hops > network->labels.count) {
      return fail(ERROR_FORMAT, "The uid `%s` refers to itself.", first->uid);
    }
    TRY(network_require(network, last->target, &last));
  }
  for (Label *label = first; label != last; label = network_find(network, label->target)) {
    label->vertex = last->vertex;
  }
  return OK;
}

static void attach_forward_references(const Network *network) {
  for (int32_t i = 0; i < network->file->variable_count; i++) {
    const StoredVariable *variable = &network->file->variables[i];
    const Label *label = network_find(network, variable->uid);
    if (label->is_public && label->vertex->variable == NULL) label->vertex->variable = variable;
  }
}

static Status wire(Network *network, Vertex *vertex) {
  if (vertex->kind == VERTEX_PRIMITIVE || vertex->kind == VERTEX_USER_CALL) {
    const Uids inputs = vertex->function->inputs;
    TRY_ALLOC(vertex->operands = ARENA_NEW(network->arena, Vertex *, inputs.count));
    for (Label *label; vertex->operand_count < inputs.count; vertex->operand_count++) {
      TRY(network_require(network, inputs.items[vertex->operand_count], &label));
      vertex->operands[vertex->operand_count] = label->vertex;
    }
  }
  Use *uses;
  TRY_ALLOC(uses = ARENA_NEW(network->arena, Use, vertex->operand_count));
  for (int32_t i = 0; i < vertex->operand_count; i++) {
    uses[i] = (Use){vertex, i, vertex->operands[i]->uses};
    vertex->operands[i]->uses = &uses[i];
  }
  return OK;
}

static Status list_outputs(const Linker *linker) {
  Network *network = linker->network;
  int32_t root;
  TRY(find_root(linker, network->file->root, linker->function_count, &root));
  for (int32_t i = 0; i < linker->output_counts[root]; i++) {
    const char *uid;
    TRY_ALLOC(uid = output_uid(linker->arena, network->file->root, i));
    const Label *label = network_public_label(network, uid);
    label->vertex->is_output = true;
    TRY(VECTOR_PUSH(linker->arena, &network->outputs, label));
  }
  return OK;
}

Status link_functions(Network *network, Uids user_outputs) {
  Linker linker = {.network = network,
                   .arena = network->arena,
                   .functions = network->file->functions,
                   .function_count = network->file->function_count};
  TRY_ALLOC(linker.output_counts = ARENA_NEW(linker.arena, int32_t, linker.function_count));
  TRY(index_functions(&linker));
  TRY(count_outputs(&linker, user_outputs));
  TRY(add_functions(&linker));
  TRY(add_variables(network));
  for (int64_t i = 0; i < network->labels.count; i++) {
    TRY(resolve(network, network->labels.items[i]));
  }
  attach_forward_references(network);
  for (int64_t i = 0; i < network->vertices.count; i++) {
    TRY(wire(network, network->vertices.items[i]));
  }
  return list_outputs(&linker);
}
