// Writes each string among the values of a fixture from tools/fixtures/op_cases.py as a file.
// Usage: split_strings UNCOMPRESSED-FIXTURE PREFIX
#include <stdio.h>

#include "proto/graph.pb-c.h"
#include "proto/unpack.h"
#include "support/exercise.h"

static Arena arena;

static Status split(const char *path, const char *prefix) {
  Tf__GraphDef *fixture;
  TRY(PROTO_UNPACK(&arena, tf__graph_def, read_whole_file(&arena, path), &fixture));
  for (size_t i = 0; i < fixture->n_node; i++) {
    const Tf__NodeDef *node = fixture->node[i];
    if (strncmp(node->name, "value", 5) != 0) continue;
    const Tf__TensorProto *value = node->attr[node->n_attr - 1]->value->tensor;
    for (size_t j = 0; j < value->n_string_val; j++) {
      write_whole_file(arena_format(&arena, "%s-%zu-%zu", prefix, i, j),
                       proto_bytes(value->string_val[j]));
    }
  }
  return OK;
}

int main(int count, char *arguments[]) {
  Status status = count == 3 ? split(arguments[1], arguments[2])
                             : fail(ERROR_ARGUMENT, "It takes a fixture and a prefix.");
  if (status != OK) fprintf(stderr, "%s\n", status->message);
  return status != OK;
}
