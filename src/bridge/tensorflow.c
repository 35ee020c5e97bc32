// Opens TensorFlow's model files, and tells R what it needs to finish loading them.
#include "bridge/entry_points.h"
#include "bridge/model.h"
#include "bridge/sites.h"
#include "bridge/values.h"
#include "tensorflow/endpoints.h"
#include "tensorflow/import.h"
#include "tensorflow/saved_functions.h"

static const char *const KIND_NAMES[] = {
    [CONTAINER_GRAPH] = "GraphDef",
    [CONTAINER_META_GRAPH] = "MetaGraph",
    [CONTAINER_SAVED_MODEL] = "SavedModel",
};

// (a file's bytes) -> its `format`, whether it `is_text`, and its binary `bytes`; NULL if it is not
// a TensorFlow model
Status entry_tensorflow_identify(Scope *scope, const SEXP args[]) {
  bool is_text;
  Span bytes = raw_bytes(args[0]);
  const ContainerKind kind = container_identify(bytes, &is_text);
  if (kind == CONTAINER_NONE) return OK;
  if (is_text) TRY(container_text_to_wire(scope_arena(scope), kind, bytes, &bytes));
  SEXP result = scope_keep(scope, NAMED_LIST("format", "is_text", "bytes"));
  SET_VECTOR_ELT(result, 0, text_to_r(KIND_NAMES[kind]));
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(is_text));
  SET_VECTOR_ELT(result, 2, is_text ? bytes_to_raw(bytes) : args[0]);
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
  int *is_table = LOGICAL(VECTOR_ELT(columns, 7)), *trainable = LOGICAL(VECTOR_ELT(columns, 8));
  is_table[row] = slot->is_table;
  trainable[row] =
      slot->trainable == TRAINABLE_UNSTATED ? NA_LOGICAL : slot->trainable == TRAINABLE_YES;
}

static SEXP slots_to_r(Scope *scope, const Slots *slots) {
  static const SEXPTYPE TYPES[] = {STRSXP, STRSXP, STRSXP, STRSXP, STRSXP,
                                   VECSXP, VECSXP, LGLSXP, LGLSXP};
  SEXP columns =
      scope_keep(scope, NAMED_LIST("slot", "dtype", "shared_name", "slice", "python_name", "shape",
                                   "keys", "is_table", "trainable"));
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
  return OK;
}

static Status saved_functions_to_r(const Container *container, const Graph *graph,
                                   const Slots *slots, SEXP list, R_xlen_t index) {
  SavedFunctions functions = {0};
  TRY(tensorflow_saved_functions(container, graph, slots, &functions));
  SEXP all = list_add_vector(list, index, VECSXP, functions.count);
  for (int64_t i = 0; i < functions.count; i++) {
    SEXP function = SET_VECTOR_ELT(
        all, i, NAMED_LIST("method", "name", "inputs", "outputs", "captures", "result_keys"));
    TRY(saved_function_to_r(slots->arena, &functions.items[i], function));
  }
  return OK;
}

static Status describe_file(Scope *scope, const Container *container, const Source *source,
                            Span objects, SEXP result) {
  const Tf__MetaGraphDef *meta = container->meta;
  SEXP signatures = list_add_vector(result, 1, VECSXP, (R_xlen_t)meta->n_signature_def);
  for (size_t i = 0; i < meta->n_signature_def; i++) {
    SEXP signature = SET_VECTOR_ELT(signatures, (R_xlen_t)i,
                                    NAMED_LIST("name", "inputs", "outputs", "keras_order"));
    TRY(signature_to_r(scope, container, source->main, meta->signature_def[i], signature));
  }
  Slots slots = {.arena = scope_arena(scope)};
  TRY(tensorflow_find_slots(container, source, objects, &slots));
  SET_VECTOR_ELT(result, 2, slots_to_r(scope, &slots));
  TRY(assets_to_r(scope, meta, SET_VECTOR_ELT(result, 3, NAMED_LIST("tensor", "file"))));
  const char *init = container_init_node(meta);
  if (init != NULL) SET_VECTOR_ELT(result, 4, text_to_r(init));
  NodeList outputs = {0};
  TRY(tensorflow_likely_outputs(source->main, scope_arena(scope), &outputs));
  add_node_names(result, 5, &outputs);
  SET_VECTOR_ELT(result, 6, Rf_ScalarInteger(container->meta_place + 1));
  return saved_functions_to_r(container, source->main, &slots, result, 7);
}

// (binary bytes, format, signature or NULL, whether constants are big-endian, the checkpoint's
// object graph) -> the `native` model and the facts for binding it. With NULL for the object graph,
// only the model.
Status entry_tensorflow_open(Scope *scope, const SEXP args[]) {
  ContainerKind kind = CONTAINER_SAVED_MODEL;
  while (kind > CONTAINER_GRAPH && !text_equal(text_at(args[1], 0), KIND_NAMES[kind])) kind--;
  const char *signature = args[2] == R_NilValue ? NULL : text_at(args[2], 0);
  const ByteOrder order = Rf_asLogical(args[3]) ? BYTE_ORDER_BIG : BYTE_ORDER_LITTLE;

  Container container;
  Model *model;
  SEXP pointer;
  TRY(container_unpack(scope_arena(scope), kind, raw_bytes(args[0]), signature, &container));
  TRY(model_to_new_pointer(scope, &model, &pointer));
  TRY(tensorflow_import(&container, order, &model->source));
  SEXP result = scope_keep(scope, NAMED_LIST("native", "signatures", "slots", "assets", "init_node",
                                             "likely_outputs", "meta_place", "functions"));
  SET_VECTOR_ELT(result, 0, pointer);
  if (args[4] != R_NilValue) {
    TRY(describe_file(scope, &container, &model->source, raw_bytes(args[4]), result));
  }
  return scope_return(scope, result);
}
