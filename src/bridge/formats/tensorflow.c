// Opens TensorFlow's model files, and tells R what it needs to finish loading them.
#include "bridge/building/sites.h"
#include "bridge/entry_points.h"
#include "bridge/formats/keras_metadata.h"
#include "bridge/model/model.h"
#include "bridge/values.h"
#include "proto/unpack.h"
#include "tensorflow/endpoints.h"
#include "tensorflow/import.h"
#include "tensorflow/saved_functions.h"
#include "tensorflow/training/prepare.h"
#include "tensorflow/weights.h"

static const char *const KIND_NAMES[] = {
    [CONTAINER_GRAPH] = "GraphDef",
    [CONTAINER_META_GRAPH] = "MetaGraph",
    [CONTAINER_SAVED_MODEL] = "SavedModel",
};

// Gives a file's `format`, whether it `is_text`, and its binary `bytes`; or NULL if it is not a
// TensorFlow model.
Status entry_tensorflow_identify(Scope *scope, SEXP contents) {
  bool is_text;
  Span bytes = raw_bytes(contents);
  const ContainerKind kind = container_identify(bytes, &is_text);
  if (kind == CONTAINER_NONE) return OK;
  if (is_text) TRY(container_text_to_wire(scope_arena(scope), kind, bytes, &bytes));
  SEXP result = scope_keep(scope, NAMED_LIST("format", "is_text", "bytes"));
  SET_VECTOR_ELT(result, 0, text_to_r(KIND_NAMES[kind]));
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(is_text));
  SET_VECTOR_ELT(result, 2, is_text ? bytes_to_raw(bytes) : contents);
  return scope_return(scope, result);
}

static void add_node_names(SEXP list, R_xlen_t index, const NodeList *nodes) {
  SEXP names = list_add_vector(list, index, STRSXP, nodes->count);
  for (int64_t i = 0; i < nodes->count; i++) set_text(names, i, nodes->items[i]->name);
}

typedef struct {
  const char *name, *tensor;
  Tensor description;
} Port;

typedef VECTOR(Port) PortList;

static Status add_part(Arena *arena, PortList *ports, const char *key, const char *part,
                       const char *tensor) {
  Port port = {.tensor = tensor, .description.shape = UNKNOWN_SHAPE};
  TRY_ALLOC(port.name = arena_format(arena, "%s/%s", key, part));
  return VECTOR_PUSH(arena, ports, port);
}

// A sparse or ragged value is several tensors, each of which becomes a port.
static Status add_ports(Arena *arena, PortList *ports, const char *key,
                        const Tf__TensorInfo *info) {
  if (info->coo_sparse != NULL) {
    TRY(add_part(arena, ports, key, "indices", info->coo_sparse->indices_tensor_name));
    TRY(add_part(arena, ports, key, "values", info->coo_sparse->values_tensor_name));
    return add_part(arena, ports, key, "dense_shape", info->coo_sparse->dense_shape_tensor_name);
  }
  if (info->composite_tensor != NULL) {
    for (size_t i = 0; i < info->composite_tensor->n_components; i++) {
      const char *number;
      TRY_ALLOC(number = arena_format(arena, "%d", (int32_t)i + 1));
      TRY(add_part(arena, ports, key, number, info->composite_tensor->components[i]->name));
    }
    return OK;
  }
  Port port = {key, info->name, {.dtype = dtype_from_number(info->dtype), .shape = UNKNOWN_SHAPE}};
  if (info->tensor_shape) TRY(shape_from_proto(info->tensor_shape, &port.description.shape));
  return VECTOR_PUSH(arena, ports, port);
}

static Status ports_to_r(Scope *scope, Tf__TensorInfoEntry *const entries[], size_t count,
                         SEXP list, R_xlen_t index) {
  PortList ports = {0};
  for (size_t i = 0; i < count; i++) {
    if (entries[i]->value == NULL) continue;
    TRY(add_ports(scope_arena(scope), &ports, entries[i]->key, entries[i]->value));
  }
  SEXP result = SET_VECTOR_ELT(list, index, NAMED_LIST("name", "tensor", "dtype", "shape"));
  SEXP names = list_add_vector(result, 0, STRSXP, ports.count);
  SEXP tensors = list_add_vector(result, 1, STRSXP, ports.count);
  SEXP dtypes = list_add_vector(result, 2, STRSXP, ports.count);
  SEXP shapes = list_add_vector(result, 3, VECSXP, ports.count);
  for (int64_t i = 0; i < ports.count; i++) {
    set_text(names, i, ports.items[i].name);
    set_text(tensors, i, ports.items[i].tensor);
    SET_STRING_ELT(dtypes, i, dtype_to_r_char(ports.items[i].description.dtype));
    SET_VECTOR_ELT(shapes, i, shape_to_r(&ports.items[i].description.shape));
  }
  return OK;
}

static Status signature_to_r(Scope *scope, const Container *container, const Graph *graph,
                             const Tf__SignatureEntry *entry, SEXP result) {
  const Tf__SignatureDef *signature = entry->value ? entry->value : &(Tf__SignatureDef){0};
  SET_VECTOR_ELT(result, 0, text_to_r(entry->key));
  TRY(ports_to_r(scope, signature->inputs, signature->n_inputs, result, 1));
  TRY(ports_to_r(scope, signature->outputs, signature->n_outputs, result, 2));
  const Tf__TensorInfo *first = signature->n_outputs > 0 ? signature->outputs[0]->value : NULL;
  const Node *call = first != NULL ? graph_find_value(graph, bytes_of(first->name)).node : NULL;
  NodeList order = {0};
  if (call != NULL) TRY(tensorflow_keras_inputs(container, call, scope_arena(scope), &order));
  add_node_names(result, 3, &order);
  return OK;
}

static void slot_to_r(const Slot *slot, SEXP columns, R_xlen_t row) {
  const char *const texts[] = {slot->name, dtype_name(slot->description.dtype), slot->shared_name,
                               slot->slice, slot->python_name};
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    set_text(VECTOR_ELT(columns, (R_xlen_t)i), row, texts[i]);
  }
  SET_VECTOR_ELT(VECTOR_ELT(columns, 5), row, shape_to_r(&slot->description.shape));
  SEXP keys = list_add_vector(VECTOR_ELT(columns, 6), row, STRSXP, slot->keys.count);
  for (int64_t i = 0; i < slot->keys.count; i++) set_text(keys, i, slot->keys.items[i]);
  LOGICAL(VECTOR_ELT(columns, 7))[row] = slot->is_table;
  static const char *const TRAINABLE[] = {[TRAINABLE_UNSTATED] = "unstated",
                                          [TRAINABLE_NO] = "no",
                                          [TRAINABLE_YES] = "yes",
                                          [TRAINABLE_UNLISTED] = "unlisted",
                                          [TRAINABLE_LISTED] = "listed"};
  set_text(VECTOR_ELT(columns, 8), row, TRAINABLE[slot->trainable]);
  INTEGER(VECTOR_ELT(columns, 9))[row] = (int)slot->listed_at;
}

static SEXP slots_to_r(Scope *scope, const Slots *slots) {
  static const SEXPTYPE TYPES[] = {STRSXP, STRSXP, STRSXP, STRSXP, STRSXP,
                                   VECSXP, VECSXP, LGLSXP, STRSXP, INTSXP};
  SEXP columns =
      scope_keep(scope, NAMED_LIST("slot", "dtype", "shared_name", "slice", "python_name", "shape",
                                   "keys", "is_table", "trainable", "listed_at"));
  for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
    list_add_vector(columns, (R_xlen_t)i, TYPES[i], slots->all.count);
  }
  for (int64_t i = 0; i < slots->all.count; i++) slot_to_r(&slots->all.items[i], columns, i);
  return columns;
}

static Status assets_to_r(Scope *scope, const Tf__MetaGraphDef *meta, SEXP result) {
  Tf__AssetFileDef **assets;
  size_t count;
  TRY(container_assets(scope_arena(scope), meta, &assets, &count));
  SEXP tensors = list_add_vector(result, 0, STRSXP, (R_xlen_t)count);
  SEXP files = list_add_vector(result, 1, STRSXP, (R_xlen_t)count);
  for (size_t i = 0; i < count; i++) {
    set_text(tensors, (R_xlen_t)i, assets[i]->tensor_info ? assets[i]->tensor_info->name : "");
    set_text(files, (R_xlen_t)i, assets[i]->filename);
  }
  return OK;
}

static Status arguments_to_r(Tf__OpDef__ArgDef *const arguments[], size_t count,
                             const Tf__AttrList *shapes, SEXP list, R_xlen_t index) {
  SEXP result = SET_VECTOR_ELT(list, index, NAMED_LIST("name", "dtype", "shape"));
  SEXP names = list_add_vector(result, 0, STRSXP, (R_xlen_t)count);
  SEXP dtypes = list_add_vector(result, 1, STRSXP, (R_xlen_t)count);
  SEXP sizes = list_add_vector(result, 2, VECSXP, (R_xlen_t)count);
  for (size_t i = 0; i < count; i++) {
    Shape shape = UNKNOWN_SHAPE;
    if (shapes != NULL && i < shapes->n_shape) TRY(shape_from_proto(shapes->shape[i], &shape));
    set_text(names, (R_xlen_t)i, arguments[i]->name);
    SET_STRING_ELT(dtypes, (R_xlen_t)i, dtype_to_r_char(dtype_from_number(arguments[i]->type)));
    SET_VECTOR_ELT(sizes, (R_xlen_t)i, shape_to_r(&shape));
  }
  return OK;
}

static const Tf__AttrList *input_shapes(const Tf__FunctionDef *definition) {
  for (size_t i = 0; i < definition->n_attr; i++) {
    const Tf__AttrEntry *entry = definition->attr[i];
    if (text_equal(entry->key, "_input_shapes") && entry->value != NULL) return entry->value->list;
  }
  return NULL;
}

static void options_to_r(const Options *options, SEXP result) {
  SEXP names = list_add_vector(result, 0, STRSXP, options->count);
  SEXP values = list_add_vector(result, 1, STRSXP, options->count);
  SEXP defaults = list_add_vector(result, 2, STRSXP, options->count);
  for (R_xlen_t i = 0; i < options->count; i++) {
    const Option *option = &options->items[i];
    set_text(names, i, option->name);
    set_text(values, i, option->value);
    set_text(defaults, i, option->usual != NULL ? option->usual : "");
  }
}

static Status saved_function_to_r(Arena *arena, const SavedFunction *function, SEXP result) {
  const Tf__OpDef *signature = function->definition->signature;
  SET_VECTOR_ELT(result, 0, text_to_r(function->method));
  SET_VECTOR_ELT(result, 1, text_to_r(signature->name));
  TRY(arguments_to_r(signature->input_arg, signature->n_input_arg,
                     input_shapes(function->definition), result, 2));
  TRY(arguments_to_r(signature->output_arg, signature->n_output_arg, NULL, result, 3));
  SEXP captures = list_add_vector(result, 4, STRSXP, (R_xlen_t)function->capture_count);
  for (R_xlen_t i = 0; i < XLENGTH(captures); i++) {
    const char *name;
    TRY_ALLOC(name = tensor_name(arena, function->captures[i]));
    set_text(captures, i, name);
  }
  const Tf__StructuredValue__Dict *named = function->named_results;
  SEXP keys = list_add_vector(result, 5, STRSXP, named != NULL ? (R_xlen_t)named->n_fields : 0);
  for (R_xlen_t i = 0; i < XLENGTH(keys); i++) set_text(keys, i, named->fields[i]->key);
  options_to_r(&function->options,
               SET_VECTOR_ELT(result, 6, NAMED_LIST("name", "value", "default")));
  return OK;
}

static Status saved_functions_to_r(const Container *container, const SavedObjects *objects,
                                   SEXP list, R_xlen_t index) {
  SavedFunctions functions = {0};
  TRY(tensorflow_saved_functions(container, objects, &functions));
  SEXP all = list_add_vector(list, index, VECSXP, functions.count);
  for (int64_t i = 0; i < functions.count; i++) {
    SEXP function = SET_VECTOR_ELT(
        all, i,
        NAMED_LIST("method", "name", "inputs", "outputs", "captures", "result_keys", "options"));
    TRY(saved_function_to_r(objects->arena, &functions.items[i], function));
  }
  return OK;
}

// R/tensorflow-collections.R describes these.
static void collections_to_r(const Tf__MetaGraphDef *meta, SEXP result) {
  const Tf__CollectionDef *terms = container_collection(meta, "regularization_losses");
  const size_t count = terms != NULL && terms->node_list != NULL ? terms->node_list->n_value : 0;
  SEXP names = list_add_vector(result, 0, STRSXP, (R_xlen_t)count);
  for (size_t i = 0; i < count; i++) set_text(names, (R_xlen_t)i, terms->node_list->value[i]);
  const Tf__CollectionDef *own = container_collection(meta, "thaw_training");
  if (own == NULL || own->bytes_list == NULL || own->bytes_list->n_value != 1) return;
  SEXP text = list_add_vector(result, 1, STRSXP, 1);
  SET_STRING_ELT(text, 0, bytes_to_r_char(proto_bytes(own->bytes_list->value[0])));
}

static Status add_file_facts(Scope *scope, const Container *container, const Source *source,
                             const Slots *slots, const SavedObjects *objects, SEXP result) {
  const Tf__MetaGraphDef *meta = container->meta;
  SEXP signatures = list_add_vector(result, 1, VECSXP, (R_xlen_t)meta->n_signature_def);
  for (size_t i = 0; i < meta->n_signature_def; i++) {
    SEXP signature = SET_VECTOR_ELT(signatures, (R_xlen_t)i,
                                    NAMED_LIST("name", "inputs", "outputs", "keras_order"));
    TRY(signature_to_r(scope, container, source->main, meta->signature_def[i], signature));
  }
  SET_VECTOR_ELT(result, 2, slots_to_r(scope, slots));
  TRY(assets_to_r(scope, meta, SET_VECTOR_ELT(result, 3, NAMED_LIST("tensor", "file"))));
  const char *init = container_init_node(meta);
  if (init != NULL) SET_VECTOR_ELT(result, 4, text_to_r(init));
  NodeList outputs = {0};
  TRY(tensorflow_likely_outputs(source->main, scope_arena(scope), &outputs));
  add_node_names(result, 5, &outputs);
  SET_VECTOR_ELT(result, 6, Rf_ScalarInteger(container->meta_index + 1));
  collections_to_r(meta, SET_VECTOR_ELT(result, 10, NAMED_LIST("terms", "settings")));
  keras_objects_to_r(objects, result, 9);
  return saved_functions_to_r(container, objects, result, 7);
}

// A character vector that is named by the anchors' tensors.
static Status notes_to_r(Scope *scope, const TrainingNotes *notes, SEXP list, R_xlen_t index) {
  SEXP texts = list_add_vector(list, index, STRSXP, notes->count);
  SEXP anchors = scope_keep(scope, Rf_allocVector(STRSXP, notes->count));
  for (int64_t i = 0; i < notes->count; i++) {
    const TrainingNote *note = &notes->items[i];
    const char *anchor = "";
    if (note->anchor != NULL) {
      TRY_ALLOC(anchor = arena_format(scope_arena(scope), "%s:0", note->anchor->name));
    }
    set_text(texts, i, note->text);
    set_text(anchors, i, anchor);
  }
  Rf_setAttrib(texts, R_NamesSymbol, anchors);
  return OK;
}

// Its `name`, `inputs` and `outputs`. It must be one of the file's.
static Status function_to_r(const Container *container, const Graph *function, SEXP list,
                            R_xlen_t index) {
  Tf__FunctionDef *const *definition = container->graph->library->function;
  while (!text_equal((*definition)->signature->name, function->name)) definition++;
  const Tf__OpDef *signature = (*definition)->signature;
  SEXP result = SET_VECTOR_ELT(list, index, NAMED_LIST("name", "inputs", "outputs"));
  SET_VECTOR_ELT(result, 0, text_to_r(function->name));
  TRY(arguments_to_r(signature->input_arg, signature->n_input_arg, NULL, result, 1));
  return arguments_to_r(signature->output_arg, signature->n_output_arg, NULL, result, 2);
}

static Status swapped_call_to_r(Scope *scope, const Container *container,
                                const SwappedCall *swapped, SEXP result) {
  const Node *form = swapped->call->in_training;
  SET_VECTOR_ELT(result, 0, text_to_r(swapped->call->name));
  TRY(function_to_r(container, form->bodies[0], result, 1));
  TRY(function_to_r(container, node_function(swapped->call, "f"), result, 4));
  SEXP arguments = list_add_vector(result, 2, STRSXP, form->input_count);
  for (int32_t i = 0; i < form->input_count; i++) {
    const char *name;
    TRY_ALLOC(name = tensor_name(scope_arena(scope), form->inputs[i]));
    set_text(arguments, i, name);
  }
  int *results = INTEGER(list_add_vector(result, 3, INTSXP, swapped->result_count));
  for (int64_t i = 0; i < swapped->result_count; i++) results[i] = swapped->results[i] + 1;
  return OK;
}

static Status training_to_r(Scope *scope, const Container *container, const Source *source,
                            const TrainingFacts *facts, SEXP list, R_xlen_t index) {
  SEXP result = SET_VECTOR_ELT(list, index,
                               NAMED_LIST("loss_nodes", "untrainable", "has_training_form",
                                          "swaps_functions", "calls", "updates"));
  SEXP updates = SET_VECTOR_ELT(result, 5, NAMED_LIST("write", "measure"));
  SEXP writes = list_add_vector(updates, 0, STRSXP, source->main->updates.count);
  SEXP measures = list_add_vector(updates, 1, STRSXP, source->main->updates.count);
  for (int64_t i = 0; i < source->main->updates.count; i++) {
    set_text(writes, i, source->main->updates.items[i].write->name);
    set_text(measures, i, source->main->updates.items[i].measure->name);
  }
  SEXP calls = list_add_vector(result, 4, VECSXP, facts->calls.count);
  for (int64_t i = 0; i < facts->calls.count; i++) {
    SEXP call =
        SET_VECTOR_ELT(calls, i, NAMED_LIST("node", "trace", "arguments", "results", "called"));
    TRY(swapped_call_to_r(scope, container, &facts->calls.items[i], call));
  }
  SET_VECTOR_ELT(result, 2, Rf_ScalarLogical(source->has_training_form));
  SET_VECTOR_ELT(result, 3, Rf_ScalarLogical(facts->swaps_functions));
  TRY(notes_to_r(scope, &facts->loss_terms, result, 0));
  return notes_to_r(scope, &facts->untrainable, result, 1);
}

// `bytes` are binary, `signature_name` may be NULL, and `object_graph` is the checkpoint's. Gives
// the `native` model; `with_facts` adds what R needs to bind its variables.
Status entry_tensorflow_open(Scope *scope, SEXP bytes, SEXP format, SEXP signature_name,
                             SEXP is_big_endian, SEXP object_graph, SEXP with_facts) {
  ContainerKind kind = CONTAINER_SAVED_MODEL;
  while (kind > CONTAINER_GRAPH && !text_equal(text_at(format, 0), KIND_NAMES[kind])) kind--;
  const char *signature = signature_name == R_NilValue ? NULL : text_at(signature_name, 0);
  const ByteOrder order = Rf_asLogical(is_big_endian) ? BYTE_ORDER_BIG : BYTE_ORDER_LITTLE;

  Container container;
  Model *model;
  SEXP pointer;
  TRY(container_unpack(scope_arena(scope), kind, raw_bytes(bytes), signature, &container));
  TRY(model_to_new_pointer(scope, &model, &pointer));
  TRY(tensorflow_import(&container, order, &model->source));
  SEXP result = scope_keep(scope, NAMED_LIST("native", "signatures", "slots", "assets", "init_node",
                                             "likely_outputs", "meta_place", "functions",
                                             "training", "keras_layers", "collections"));
  SET_VECTOR_ELT(result, 0, pointer);
  Source *source = &model->source;
  Slots slots = {.arena = scope_arena(scope)};
  SavedObjects objects;
  TrainingFacts training = {0};
  TRY(tensorflow_find_slots(&container, source, raw_bytes(object_graph), &slots));
  TRY(objects_read(&container, source->main, &slots, &objects));
  if (Rf_asLogical(with_facts) == TRUE) {
    TRY(add_file_facts(scope, &container, source, &slots, &objects, result));
  }
  TRY(prepare_training(&container, &objects, source, &training));
  TRY(training_to_r(scope, &container, source, &training, result, 8));
  return scope_return(scope, result);
}

// Gives columns for the variables of find_variable_uses(): the `slot`, the three flags, and the
// slots of the `scale` and `offset` that each follows.
Status entry_tensorflow_variable_uses(Scope *scope, SEXP native, SEXP feeds, SEXP fetches) {
  enum { TEXTS = 3, FLAGS = 3 };
  Model *model;
  Request request;
  VariableUses uses = {0};
  TRY(model_from_r(native, &model));
  TRY(request_from_r(scope_arena(scope), model, feeds, fetches, R_NilValue, &request));
  TRY(find_variable_uses(&model->source, &request, scope_arena(scope), &uses));
  SEXP columns = scope_keep(
      scope, NAMED_LIST("slot", "scale", "offset", "is_averaged", "normalizes", "is_written"));
  for (int32_t k = 0; k < TEXTS + FLAGS; k++) {
    list_add_vector(columns, k, k < TEXTS ? STRSXP : LGLSXP, uses.count);
  }
  for (int64_t i = 0; i < uses.count; i++) {
    const VariableUse *use = &uses.items[i];
    const Node *const nodes[TEXTS] = {use->node, use->follows[0], use->follows[1]};
    const bool flags[FLAGS] = {use->is_averaged, use->normalizes, use->is_written};
    for (int32_t k = 0; k < TEXTS; k++) {
      const char *slot = NULL;
      if (nodes[k] != NULL) TRY_ALLOC(slot = slot_name(scope_arena(scope), nodes[k], ""));
      set_text(VECTOR_ELT(columns, k), i, slot);
    }
    for (int32_t k = 0; k < FLAGS; k++) LOGICAL(VECTOR_ELT(columns, TEXTS + k))[i] = flags[k];
  }
  return scope_return(scope, columns);
}
