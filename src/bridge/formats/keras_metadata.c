#include "bridge/formats/keras_metadata.h"

#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "proto/unpack.h"

static bool is_keras_object(const Tf__SavedObject *object) {
  const char *const prefix = "_tf_keras_";
  return object->user_object != NULL &&
         strncmp(object->user_object->identifier, prefix, strlen(prefix)) == 0;
}

// NULL for a child that is no variable of the main graph.
static const Node *child_variable(const SavedObjects *objects, const Tf__SavedObject *parent,
                                  size_t index) {
  const int32_t id = parent->children[index]->node_id;
  const Tf__SavedObject *child = objects_at(objects, id);
  return child != NULL && child->variable != NULL ? objects->values[id].node : NULL;
}

static void weights_to_r(const SavedObjects *objects, const Tf__SavedObject *layer, SEXP list,
                         R_xlen_t index) {
  R_xlen_t count = 0;
  for (size_t i = 0; i < layer->n_children; i++) count += child_variable(objects, layer, i) != NULL;
  SEXP slots = list_add_vector(list, index, STRSXP, count);
  SEXP names = PROTECT(Rf_allocVector(STRSXP, count));
  count = 0;
  for (size_t i = 0; i < layer->n_children; i++) {
    const Node *variable = child_variable(objects, layer, i);
    if (variable == NULL) continue;
    set_text(slots, count, variable->name);
    set_text(names, count++, layer->children[i]->local_name);
  }
  Rf_setAttrib(slots, R_NamesSymbol, names);
  UNPROTECT(1);
}

void keras_objects_to_r(const SavedObjects *objects, SEXP list, R_xlen_t index) {
  const size_t total = objects->graph != NULL ? objects->graph->n_nodes : 0;
  R_xlen_t count = 0;
  for (size_t id = 0; id < total; id++) count += is_keras_object(objects->graph->nodes[id]);
  SEXP columns = SET_VECTOR_ELT(list, index, NAMED_LIST("id", "weights", "metadata"));
  SEXP ids = list_add_vector(columns, 0, INTSXP, count);
  SEXP weights = list_add_vector(columns, 1, VECSXP, count);
  SEXP metadata = list_add_vector(columns, 2, STRSXP, count);
  count = 0;
  for (size_t id = 0; id < total; id++) {
    const Tf__SavedObject *object = objects->graph->nodes[id];
    if (!is_keras_object(object)) continue;
    INTEGER(ids)[count] = (int)id;
    weights_to_r(objects, object, weights, count);
    set_text(metadata, count++, object->user_object->metadata);
  }
}

// Parses keras_metadata.pb. Gives the `id` and `metadata` of each object.
Status entry_keras_metadata(Scope *scope, SEXP bytes) {
  Tf__KerasMetadata *file;
  TRY(PROTO_UNPACK(scope_arena(scope), tf__keras_metadata, raw_bytes(bytes), &file));
  SEXP columns = scope_keep(scope, NAMED_LIST("id", "metadata"));
  SEXP ids = list_add_vector(columns, 0, INTSXP, (R_xlen_t)file->n_nodes);
  SEXP metadata = list_add_vector(columns, 1, STRSXP, (R_xlen_t)file->n_nodes);
  for (R_xlen_t i = 0; i < XLENGTH(ids); i++) {
    INTEGER(ids)[i] = file->nodes[i]->node_id;
    set_text(metadata, i, file->nodes[i]->metadata);
  }
  return scope_return(scope, columns);
}
