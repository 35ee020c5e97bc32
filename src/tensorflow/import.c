#include "tensorflow/import.h"

#include <stdlib.h>

#include "base/host.h"
#include "lowering/lower.h"
#include "lowering/signature.h"
#include "tensorflow/frames.h"
#include "tensorflow/import_attr.h"
#include "tensorflow/translators.h"

// Up to this version of the format, an input with an empty shape could have any shape.
enum { LAST_VAGUE_PRODUCER = 21 };

typedef struct {
  Module *module;
  Arena *scratch;
  ByteOrder order;
  bool has_vague_shapes;
  Map definition_names;
  VECTOR(const Tf__OpDef *) definitions; // Of the ops and functions that the file describes.
} Importer;

static Status add_definition(Importer *importer, const Tf__OpDef *definition) {
  TRY(map_put(importer->scratch, &importer->definition_names, bytes_of(definition->name),
              importer->definitions.count));
  return VECTOR_PUSH(importer->scratch, &importer->definitions, definition);
}

static const Tf__OpDef *find_definition(const Importer *importer, const char *op) {
  const int64_t position = map_get(&importer->definition_names, bytes_of(op));
  return position == NOT_FOUND ? NULL : importer->definitions.items[position];
}

static bool is_vague_shape(const Importer *importer, const Node *node, const Attr *attr) {
  return importer->has_vague_shapes && text_equal(node->op_name, "Placeholder") &&
         attr->kind == ATTR_SHAPE && attr->shapes[0].rank == 0;
}

static Status import_attrs(const Importer *importer, const Tf__NodeDef *message, Node *node) {
  // Translators know their own defaults. A user's function learns them from the file.
  const Tf__OpDef *definition = node->translator ? NULL : find_definition(importer, message->op);
  const size_t default_count = definition != NULL ? definition->n_attr : 0;
  if (message->n_attr + default_count > MAX_NODE_ATTRS) {
    return fail(ERROR_LIMIT, "It has more than the limit of %d attributes.", MAX_NODE_ATTRS);
  }
  Module *module = importer->module;
  Attr *attrs;
  TRY_ALLOC(node->attrs = attrs = ARENA_NEW(&module->arena, Attr, message->n_attr + default_count));
  for (size_t i = 0; i < message->n_attr; i++) {
    const Tf__AttrEntry *entry = message->attr[i];
    if (entry->key[0] == '_') continue;
    Attr *attr = &attrs[node->attr_count];
    TRY(import_attr(module, entry->key, entry->value, importer->order, attr));
    node->attr_count += !is_vague_shape(importer, node, attr);
  }
  for (size_t i = 0; i < default_count; i++) {
    const Tf__OpDef__AttrDef *entry = definition->attr[i];
    if (entry->default_value == NULL || node_find_attr(node, entry->name) != NULL) continue;
    TRY(import_attr(module, entry->name, entry->default_value, importer->order,
                    &attrs[node->attr_count]));
    node->attr_count++;
  }
  return OK;
}

static const Attr *first_attr(const Node *node, const char *a, const char *b, AttrKind kind) {
  const Attr *attr = node_find_attr(node, a);
  if (attr == NULL) attr = node_find_attr(node, b);
  return attr != NULL && attr->kind == kind ? attr : NULL;
}

// Queues and iterators say what they give, which is what a user must feed in their place.
static Status infer_unknown(Arena *arena, Node *node) {
  const Attr *dtypes = first_attr(node, "output_types", "component_types", ATTR_DTYPE);
  const Attr *shapes = first_attr(node, "output_shapes", "shapes", ATTR_SHAPE);
  if (dtypes == NULL || dtypes->count > MAX_NODE_OUTPUTS) return OK;
  TRY_ALLOC(node->outputs = ARENA_NEW(arena, Tensor, dtypes->count));
  node->output_count = (int32_t)dtypes->count;
  for (int32_t i = 0; i < node->output_count; i++) {
    const bool has_shape = shapes != NULL && i < shapes->count;
    const Shape shape = has_shape ? shapes->shapes[i] : UNKNOWN_SHAPE;
    node->outputs[i] = tensor_description(dtypes->dtypes[i], &shape);
  }
  return OK;
}

static Status add_node(const Importer *importer, Graph *graph, const Tf__NodeDef *message) {
  Arena *arena = &importer->module->arena;
  int32_t control_count = 0;
  for (size_t i = 0; i < message->n_input; i++) control_count += message->input[i][0] == '^';
  Node *node;
  TRY(graph_add_named_node(graph, message->name, message->op,
                           (int32_t)message->n_input - control_count, &node));
  TRY_ALLOC(node->controls = ARENA_NEW(arena, Node *, control_count));
  node->translator = tensorflow_translator(message->op);
  TRY(import_attrs(importer, message, node));

  // TensorFlow 1 calls a function by using its name as an op.
  Graph *function = module_find_function(importer->module, message->op);
  if (node->translator == NULL && function != NULL) {
    node->translator = &CALL_BODY;
    node->body_count = 1;
    TRY_ALLOC(node->bodies = ARENA_COPY(arena, &function, 1));
  }
  return node->translator == NULL ? infer_unknown(arena, node) : OK;
}

static int64_t group_size(const Node *node, const Tf__OpDef__ArgDef *group) {
  const Attr *types = node_find_attr(node, group->type_list_attr);
  const Attr *size = node_single_attr(node, group->number_attr, ATTR_INT);
  if (types != NULL) return types->count;
  // A SavedModel leaves out an attribute that has its default, which for a group's size is none.
  if (size == NULL && (*group->type_list_attr != '\0' || *group->number_attr != '\0')) return 0;
  return size != NULL && size->ints[0] >= 0 && size->ints[0] < MAX_NODE_OUTPUTS ? size->ints[0] : 1;
}

// The index of the first output in a named group.
static int64_t find_group(const Tf__OpDef *definition, const Node *node, Span name) {
  int64_t first = 0;
  for (size_t i = 0; definition != NULL && i < definition->n_output_arg; i++) {
    if (bytes_equal(bytes_of(definition->output_arg[i]->name), name)) return first;
    first += group_size(node, definition->output_arg[i]);
  }
  if (node->translator == NULL || signature_is_one_group(node)) return 0;
  first = signature_find_group(node, name);
  return first == NOT_FOUND ? MAX_NODE_OUTPUTS : first;
}

// Inside a function a reference may also be `node:group:index`.
static Status find_value(const Importer *importer, const Graph *graph, const char *reference,
                         Value *value) {
  *value = graph_find_value(graph, bytes_of(reference));
  const char *colon = strchr(reference, ':');
  if (value->node == NULL && colon != NULL && *graph->name != '\0') {
    value->node = graph_find_node(graph, (Span){(const uint8_t *)reference, colon - reference});
    const Span group = {(const uint8_t *)colon + 1, strcspn(colon + 1, ":")};
    const char *number = colon + 1 + group.size;
    const int64_t within = *number == ':' ? strtoll(number + 1, NULL, 10) : 0;
    int64_t index = MAX_NODE_OUTPUTS;
    if (value->node != NULL && within >= 0 && within < MAX_NODE_OUTPUTS) {
      const Tf__OpDef *definition = find_definition(importer, value->node->op_name);
      if (definition != NULL) TRY(host_check_interrupt((int64_t)definition->n_output_arg));
      index = find_group(definition, value->node, group) + within;
    }
    value->index = (int32_t)(index < MAX_NODE_OUTPUTS ? index : MAX_NODE_OUTPUTS);
  }
  if (value->node != NULL) return OK;
  return fail(ERROR_FORMAT, "It refers to `%s`, which is not in the graph.", reference);
}

static Status connect_node(const Importer *importer, Node *node, const Tf__NodeDef *message) {
  int32_t input_count = 0;
  for (size_t i = 0; i < message->n_input; i++) {
    const bool is_control = message->input[i][0] == '^';
    Value value;
    TRY(find_value(importer, node->graph, message->input[i] + is_control, &value));
    if (is_control) {
      node->controls[node->control_count++] = value.node;
    } else {
      node->inputs[input_count++] = value;
    }
  }
  return OK;
}

static Status in_message(Status status, const Tf__NodeDef *message) {
  return status_context(status, "Node `%s` is not valid.", message->name);
}

static Status import_nodes(const Importer *importer, Graph *graph, Tf__NodeDef *const messages[],
                           size_t count) {
  const size_t first = (size_t)graph->nodes.count;
  for (size_t i = 0; i < count; i++) {
    TRY(in_message(add_node(importer, graph, messages[i]), messages[i]));
  }
  for (size_t i = 0; i < count; i++) {
    Node *node = graph->nodes.items[first + i];
    TRY(in_message(connect_node(importer, node, messages[i]), messages[i]));
  }
  return tensorflow_find_loops(graph);
}

static Status import_results(const Importer *importer, Graph *graph,
                             const Tf__FunctionDef *message) {
  Arena *arena = &importer->module->arena;
  Map results = {0};
  for (size_t i = 0; i < message->n_ret; i++) {
    TRY(map_put(importer->scratch, &results, bytes_of(message->ret[i]->key), (int64_t)i));
  }
  Value value;
  for (size_t i = 0; i < message->signature->n_output_arg; i++) {
    const char *name = message->signature->output_arg[i]->name;
    const int64_t position = map_get(&results, bytes_of(name));
    if (position == NOT_FOUND) return fail(ERROR_FORMAT, "It does not compute `%s`.", name);
    TRY(find_value(importer, graph, message->ret[position]->value, &value));
    TRY(VECTOR_PUSH(arena, &graph->results, value));
  }
  for (size_t i = 0; i < message->n_control_ret; i++) {
    TRY(find_value(importer, graph, message->control_ret[i]->value, &value));
    TRY(VECTOR_PUSH(arena, &graph->targets, value.node));
  }
  return OK;
}

static Status import_function(const Importer *importer, const Tf__FunctionDef *message) {
  Graph *graph = module_find_function(importer->module, message->signature->name);
  if (graph->nodes.count > 0) return OK; // TensorFlow accepts a function that is listed twice.
  for (size_t i = 0; i < message->signature->n_input_arg; i++) {
    Node *node;
    TRY(graph_add_named_node(graph, message->signature->input_arg[i]->name, "_Arg", 0, &node));
    node->translator = tensorflow_translator("Placeholder");
    TRY(VECTOR_PUSH(&importer->module->arena, &graph->parameters, node));
  }
  TRY(import_nodes(importer, graph, message->node_def, message->n_node_def));
  return import_results(importer, graph, message);
}

static Status import_library(Importer *importer, const Tf__FunctionDefLibrary *library) {
  for (size_t i = 0; i < library->n_function; i++) {
    const Tf__OpDef *signature = library->function[i]->signature;
    if (signature == NULL || signature->name[0] == '\0') {
      return fail(ERROR_FORMAT, "A function has no name.");
    }
    Graph *graph;
    TRY(module_add_graph(importer->module, signature->name, &graph));
    TRY(add_definition(importer, signature));
  }
  for (size_t i = 0; i < library->n_function; i++) {
    const Tf__FunctionDef *function = library->function[i];
    TRY(status_context(import_function(importer, function), "Function `%s` is not valid.",
                       function->signature->name));
  }
  return OK;
}

static Status import_all(Importer *importer, const Container *container, Source *source) {
  const Tf__MetaInfoDef *info = container->meta->meta_info_def;
  const Tf__OpList *ops = info != NULL ? info->stripped_op_list : NULL;
  for (size_t i = 0; ops != NULL && i < ops->n_op; i++) TRY(add_definition(importer, ops->op[i]));
  const Tf__GraphDef *graph = container->graph;
  if (graph->library != NULL) TRY(import_library(importer, graph->library));
  return import_nodes(importer, source->main, graph->node, graph->n_node);
}

Status tensorflow_import(const Container *container, ByteOrder order, Source *source) {
  const Tf__VersionDef *versions = container->graph->versions;
  Arena scratch = {0};
  Importer importer = {
      .module = &source->module,
      .scratch = &scratch,
      .order = order,
      .has_vague_shapes = versions == NULL || versions->producer <= LAST_VAGUE_PRODUCER,
  };
  Status status = import_all(&importer, container, source);
  arena_free(&scratch);
  return status;
}
