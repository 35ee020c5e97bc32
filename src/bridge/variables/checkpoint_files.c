// The files of a checkpoint that R puts together: new ones, the state file and the object graph.
#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "bridge/variables/checkpoint.h"
#include "bridge/variables/variable.h"
#include "proto/checkpoint.pb-c.h"
#include "proto/text.h"
#include "proto/unpack.h"
#include "variables/save.h"

static void free_writer(void *writer) {
  writer_free(writer);
}

// Writes the variables, and an index at each path that claims the matching number of shards. The
// data files are named for the first number.
Status entry_checkpoint_write(Scope *scope, SEXP handles, SEXP keys, SEXP prefix, SEXP index_paths,
                              SEXP shard_counts) {
  const R_xlen_t count = XLENGTH(handles);
  Variable **variables;
  TRY(variables_from_r(scope, handles, &variables));
  int64_t expected_bytes = 0;
  for (R_xlen_t i = 0; i < count; i++) {
    const int64_t size = variable_byte_size(variables[i]);
    if (size != UNKNOWN) expected_bytes = size_add(expected_bytes, size);
  }
  Writer *writer;
  TRY(writer_create(path_at(prefix, 0), INTEGER_ELT(shard_counts, 0), expected_bytes, &writer));
  TRY(scope_defer(scope, free_writer, writer));
  for (R_xlen_t i = 0; i < count; i++) {
    TRY(variable_save(variables[i], text_at(keys, i), writer));
  }
  TRY(writer_finish_data(writer));
  for (R_xlen_t i = 0; i < XLENGTH(index_paths); i++) {
    TRY(writer_write_index(writer, path_at(index_paths, i), INTEGER_ELT(shard_counts, i)));
  }
  return OK;
}

// Parses the raw text of a state file. Gives list(latest, paths, times, preserved).
Status entry_checkpoint_state(Scope *scope, SEXP text) {
  Arena *arena = scope_arena(scope);
  Span wire;
  const Tf__CheckpointState *state;
  TRY(proto_text_to_wire(arena, &tf__checkpoint_state__descriptor, NULL, raw_bytes(text), &wire));
  // Its paths may be in any encoding.
  TRY(proto_unpack_shallow(arena, &tf__checkpoint_state__descriptor, wire, &state));
  SEXP fields = scope_keep(scope, NAMED_LIST("latest", "paths", "times", "preserved"));
  SET_VECTOR_ELT(fields, 0, Rf_mkString(state->model_checkpoint_path));
  SEXP paths = list_add_vector(fields, 1, STRSXP, (R_xlen_t)state->n_all_model_checkpoint_paths);
  for (R_xlen_t i = 0; i < XLENGTH(paths); i++) {
    SET_STRING_ELT(paths, i, Rf_mkChar(state->all_model_checkpoint_paths[i]));
  }
  SEXP times =
      list_add_vector(fields, 2, REALSXP, (R_xlen_t)state->n_all_model_checkpoint_timestamps);
  for (R_xlen_t i = 0; i < XLENGTH(times); i++) {
    REAL(times)[i] = state->all_model_checkpoint_timestamps[i];
  }
  SET_VECTOR_ELT(fields, 3, Rf_ScalarReal(state->last_preserved_timestamp));
  return scope_return(scope, fields);
}

// Parses an object graph. Gives list(node, key, python_name), with a row for each saved attribute.
Status entry_checkpoint_objects(Scope *scope, SEXP bytes) {
  const Tf__CheckpointObjects *graph;
  TRY(PROTO_UNPACK(scope_arena(scope), tf__checkpoint_objects, raw_bytes(bytes), &graph));
  R_xlen_t count = 0, row = 0;
  for (size_t i = 0; i < graph->n_nodes; i++) count += (R_xlen_t)graph->nodes[i]->n_attributes;
  SEXP columns = scope_keep(scope, NAMED_LIST("node", "key", "python_name"));
  SEXP nodes = list_add_vector(columns, 0, INTSXP, count);
  SEXP keys = list_add_vector(columns, 1, STRSXP, count);
  SEXP names = list_add_vector(columns, 2, STRSXP, count);
  for (size_t node = 0; node < graph->n_nodes; node++) {
    for (size_t i = 0; i < graph->nodes[node]->n_attributes; i++, row++) {
      const Tf__CheckpointObjects__Object__Attribute *saved = graph->nodes[node]->attributes[i];
      INTEGER(nodes)[row] = (int)node;
      set_text(keys, row, saved->checkpoint_key);
      set_text(names, row, saved->full_name);
    }
  }
  return scope_return(scope, columns);
}
