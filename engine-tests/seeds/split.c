// Splits a fixture from tools/fixtures/op_cases.py into files. With `cases`, each case becomes a
// graph whose placeholders have its values as their defaults. With `strings`, each string among the
// values becomes a file.
// Usage: split cases|strings UNCOMPRESSED-FIXTURE PREFIX
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): asks for memmem()
#include <stdio.h>

#include "base/map.h"
#include "base/vector.h"
#include "proto/graph.pb-c.h"
#include "proto/unpack.h"
#include "support/exercise.h"

enum { COLUMN_PLACEHOLDERS = 2, COLUMN_VALUES, COLUMN_OUTPUTS, COLUMNS = 6 };

typedef VECTOR(Tf__NodeDef *) Nodes;

static Arena arena;
static Tf__GraphDef *fixture;
static Map indices;

static Tf__NodeDef *find_node(const char *name) {
  return fixture->node[map_get(&indices, (Span){(const uint8_t *)name, strcspn(name, ":")})];
}

static Status add_node(Nodes *nodes, char *name, char *op, char *input) {
  Tf__NodeDef *node = PROTO_NEW(&arena, tf__node_def);
  *node = (Tf__NodeDef){node->base, name, op, 1, ARENA_COPY(&arena, &input, 1), .device = ""};
  return VECTOR_PUSH(&arena, nodes, node);
}

static Status add_values(const ProtobufCBinaryData *row, Nodes *nodes) {
  char *names = arena_text(&arena, proto_bytes(row[COLUMN_PLACEHOLDERS]));
  char *values = arena_text(&arena, proto_bytes(row[COLUMN_VALUES]));
  while (names != NULL && *names != '\0') {
    Tf__NodeDef *placeholder = find_node(strsep(&names, " "));
    Tf__NodeDef *value = ARENA_COPY(&arena, find_node(strsep(&values, " ")), 1);
    value->name = arena_format(&arena, "value%d", (int)nodes->count);
    placeholder->op = "PlaceholderWithDefault";
    placeholder->input = &value->name;
    placeholder->n_input = 1;
    TRY(VECTOR_PUSH(&arena, nodes, value));
  }
  char *outputs = arena_text(&arena, proto_bytes(row[COLUMN_OUTPUTS]));
  while (outputs != NULL && *outputs != '\0') {
    char *name = arena_format(&arena, "output%d", (int)nodes->count);
    TRY(add_node(nodes, name, "Identity", strsep(&outputs, " ")));
  }
  return OK;
}

// Adds the functions whose names the graph holds, until there are no more.
static Status pack_with_functions(Tf__GraphDef *graph, Span *bytes) {
  const size_t count = fixture->library != NULL ? fixture->library->n_function : 0;
  Tf__FunctionDefLibrary *library = graph->library = PROTO_NEW(&arena, tf__function_def_library);
  library->function = ARENA_NEW(&arena, Tf__FunctionDef *, count);
  for (size_t before = SIZE_MAX; before != library->n_function;) {
    TRY(proto_pack(&arena, &graph->base, bytes));
    before = library->n_function;
    library->n_function = 0;
    for (size_t i = 0; i < count; i++) {
      Tf__FunctionDef *function = fixture->library->function[i];
      const char *name = function->signature->name;
      if (memmem(bytes->data, bytes->size, name, strlen(name)) == NULL) continue;
      library->function[library->n_function++] = function;
    }
  }
  return OK;
}

static Status write_case(const ProtobufCBinaryData *row, int32_t number, const char *prefix) {
  static size_t next = 0;
  const char *scope = arena_format(&arena, "case%d/", number);
  Nodes nodes = {0};
  TRY(add_values(row, &nodes));
  for (; next < fixture->n_node; next++) {
    Tf__NodeDef *node = fixture->node[next];
    if (strncmp(node->name, "value", 5) == 0) continue;
    if (strstr(node->name, scope) == NULL && strncmp(node->name, "case", 4) == 0) break;
    TRY(VECTOR_PUSH(&arena, &nodes, node));
  }
  Tf__GraphDef graph = *fixture;
  graph.node = nodes.items;
  graph.n_node = (size_t)nodes.count;
  Span bytes;
  TRY(pack_with_functions(&graph, &bytes));
  write_whole_file(arena_format(&arena, "%s-%d", prefix, number), bytes);
  return OK;
}

static const Tf__TensorProto *constant_value(const Tf__NodeDef *node) {
  return node->attr[node->n_attr - 1]->value->tensor;
}

static Status write_cases(const char *prefix) {
  for (size_t i = 0; i < fixture->n_node; i++) {
    TRY(map_put(&arena, &indices, bytes_of(fixture->node[i]->name), (int64_t)i));
  }
  const Tf__TensorProto *table = constant_value(find_node("cases"));
  for (size_t row = 0; row < table->n_string_val / COLUMNS; row++) {
    TRY(write_case(&table->string_val[row * COLUMNS], (int32_t)row + 1, prefix));
  }
  return OK;
}

static Status write_strings(const char *prefix) {
  for (size_t i = 0; i < fixture->n_node; i++) {
    if (strncmp(fixture->node[i]->name, "value", 5) != 0) continue;
    const Tf__TensorProto *value = constant_value(fixture->node[i]);
    for (size_t j = 0; j < value->n_string_val; j++) {
      write_whole_file(arena_format(&arena, "%s-%zu-%zu", prefix, i, j),
                       proto_bytes(value->string_val[j]));
    }
  }
  return OK;
}

static Status split(const char *what, const char *path, const char *prefix) {
  TRY(PROTO_UNPACK(&arena, tf__graph_def, read_whole_file(&arena, path), &fixture));
  return strcmp(what, "strings") == 0 ? write_strings(prefix) : write_cases(prefix);
}

int main(int count, char *arguments[]) {
  Status status =
      count == 4 ? split(arguments[1], arguments[2], arguments[3])
                 : fail(ERROR_ARGUMENT, "It takes `cases` or `strings`, a fixture and a prefix.");
  if (status != OK) fprintf(stderr, "%s\n", status->message);
  return status != OK;
}
