// Opens and writes CNTK's model files, and tells R what it needs to finish loading them.
#include "bridge/entry_points.h"
#include "bridge/formats/cntk_dictionary.h"
#include "bridge/formats/files.h"
#include "bridge/model/model.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "cntk/array.h"
#include "cntk/import.h"
#include "cntk/predictions.h"
#include "cntk/writer.h"

static Status uids_from_r(Scope *scope, SEXP strings, Uids *uids) {
  uids->count = Rf_length(strings);
  TRY_ALLOC(uids->items = ARENA_NEW(scope_arena(scope), const char *, uids->count));
  for (int32_t i = 0; i < uids->count; i++) uids->items[i] = text_at(strings, i);
  return OK;
}

static Status amendments_from_r(Scope *scope, SEXP cuts, SEXP user_axes, Amendments *amendments) {
  if (TYPEOF(cuts) != STRSXP || TYPEOF(user_axes) != INTSXP) {
    return fail(ERROR_ARGUMENT, "This is not a model that thaw read, or it has been changed.");
  }
  TRY(uids_from_r(scope, cuts, &amendments->cuts));
  amendments->user_axes = INTEGER(user_axes);
  return uids_from_r(scope, Rf_getAttrib(user_axes, R_NamesSymbol), &amendments->user_outputs);
}

static void value_to_r(const Label *label, SEXP columns, R_xlen_t row) {
  const Vertex *vertex = label->vertex;
  const char *const texts[] = {label->uid, label->name, vertex->uid,
                               vertex->steps != NULL ? vertex->steps->uid : NULL,
                               vertex->loop != NULL ? vertex->loop->name : NULL};
  const int numbers[] = {(int)vertex->axes, vertex->kind == VERTEX_INPUT, takes_indices(vertex),
                         vertex->function != NULL && vertex->variable != NULL,
                         vertex->function != NULL};
  R_xlen_t column = 0;
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    set_text(VECTOR_ELT(columns, column++), row, texts[i]);
  }
  INTEGER(VECTOR_ELT(columns, column++))[row] = numbers[0];
  for (size_t i = 1; i < COUNT_OF(numbers); i++) {
    LOGICAL(VECTOR_ELT(columns, column++))[row] = numbers[i];
  }
}

// R/cntk-values.R describes the columns.
static SEXP values_to_r(Scope *scope, const Network *network) {
  static const SEXPTYPE TYPES[] = {STRSXP, STRSXP, STRSXP, STRSXP, STRSXP,
                                   INTSXP, LGLSXP, LGLSXP, LGLSXP, LGLSXP};
  SEXP columns =
      scope_keep(scope, NAMED_LIST("uid", "name", "node", "steps", "loop", "axes", "is_input",
                                   "takes_indices", "is_described", "is_computed"));
  R_xlen_t count = 0;
  for (int64_t i = 0; i < network->labels.count; i++) count += network->labels.items[i]->is_public;
  for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
    list_add_vector(columns, (R_xlen_t)i, TYPES[i], count);
  }
  for (int64_t i = 0, row = 0; i < network->labels.count; i++) {
    if (network->labels.items[i]->is_public) value_to_r(network->labels.items[i], columns, row++);
  }
  return columns;
}

static void add_uids(SEXP list, R_xlen_t index, const Labels *labels) {
  SEXP uids = list_add_vector(list, index, STRSXP, labels->count);
  for (int64_t i = 0; i < labels->count; i++) set_text(uids, i, labels->items[i]->uid);
}

static Status parameter_to_r(Scope *scope, const Vertex *vertex, SEXP list) {
  const StoredVariable *stored = vertex->variable;
  Tensor *value;
  SEXP handle;
  TRY(scope_tensors(scope, 1, &value));
  TRY(status_context(stored_array_read(stored->value, value), "Parameter `%s` is not valid.",
                     stored->uid));
  TRY(tensor_to_variable(scope, stored->uid, value, &handle));
  SET_VECTOR_ELT(list, 0, handle);
  SET_VECTOR_ELT(list, 1, text_to_r(stored->name));
  SET_VECTOR_ELT(list, 2, Rf_ScalarLogical(stored->needs_gradient));
  const Vertex *normalization = vertex_normalization(vertex);
  if (normalization == NULL) return OK;
  SEXP follows = list_add_vector(list, 3, STRSXP, 2);
  set_text(follows, 0, normalization->operands[NORM_SCALE]->uid);
  set_text(follows, 1, normalization->operands[NORM_BIAS]->uid);
  return OK;
}

static Status user_call_to_r(Scope *scope, const Network *network, const Vertex *call, SEXP list) {
  const StoredFunction *function = call->function;
  const char *op;
  SEXP state;
  TRY_ALLOC(op = user_op_name(scope_arena(scope), call));
  const char *const texts[] = {call->uid, call->name, op,
                               function->udf != NULL ? function->udf->class_name : op};
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    SET_VECTOR_ELT(list, (R_xlen_t)i, text_to_r(texts[i]));
  }
  SEXP operands = list_add_vector(list, 4, STRSXP, function->inputs.count);
  for (int32_t i = 0; i < function->inputs.count; i++) {
    set_text(operands, i, network_public_label(network, function->inputs.items[i])->uid);
  }
  SET_VECTOR_ELT(list, 5, Rf_ScalarInteger(call->output));
  TRY(dictionary_to_r(
      scope, function->udf != NULL ? item_dictionary(function->udf->state) : function->attributes,
      &state));
  SET_VECTOR_ELT(list, 6, state);
  return OK;
}

static bool is_user_call(const Vertex *vertex) {
  return vertex->kind == VERTEX_USER_CALL;
}

static SEXP add_list_of(SEXP list, R_xlen_t index, const Network *network,
                        bool (*belongs)(const Vertex *vertex)) {
  R_xlen_t count = 0;
  for (int64_t i = 0; i < network->vertices.count; i++) {
    count += belongs(network->vertices.items[i]);
  }
  return list_add_vector(list, index, VECSXP, count);
}

static Status add_contents(Scope *scope, const Network *network, SEXP result) {
  SEXP parameters = add_list_of(result, 4, network, vertex_is_variable);
  SEXP calls = add_list_of(result, 5, network, is_user_call);
  R_xlen_t parameter = 0, call = 0;
  for (int64_t i = 0; i < network->vertices.count; i++) {
    const Vertex *vertex = network->vertices.items[i];
    if (vertex_is_variable(vertex)) {
      SEXP list = SET_VECTOR_ELT(parameters, parameter++,
                                 NAMED_LIST("variable", "name", "trainable", "follows"));
      TRY(parameter_to_r(scope, vertex, list));
    } else if (is_user_call(vertex)) {
      SEXP list = SET_VECTOR_ELT(
          calls, call++,
          NAMED_LIST("uid", "name", "op", "class", "operands", "output_count", "state"));
      TRY(user_call_to_r(scope, network, vertex, list));
    }
  }
  return OK;
}

// `cuts` are uids, and `user_axes` are dynamic axes named by the uids of user functions' outputs.
// Gives the `native` model, its `values`, and the uids of its `outputs` and `predictions`;
// `with_contents` adds its `parameters` and `calls`.
Status entry_cntk_open(Scope *scope, SEXP bytes, SEXP cuts, SEXP user_axes, SEXP with_contents) {
  Amendments amendments;
  ModelFile file;
  Network network;
  Labels predictions;
  Model *model;
  SEXP pointer;
  TRY(amendments_from_r(scope, cuts, user_axes, &amendments));
  TRY(cntk_read_file(scope_arena(scope), raw_bytes(bytes), &file));
  TRY(cntk_network(scope_arena(scope), &file, &amendments, &network));
  TRY(find_predictions(&network, &predictions));
  TRY(model_to_new_pointer(scope, &model, &pointer));
  TRY(cntk_import(&network, &model->source));

  SEXP result = scope_keep(
      scope, NAMED_LIST("native", "values", "outputs", "predictions", "parameters", "calls"));
  SET_VECTOR_ELT(result, 0, pointer);
  SET_VECTOR_ELT(result, 1, values_to_r(scope, &network));
  add_uids(result, 2, &network.outputs);
  add_uids(result, 3, &predictions);
  if (Rf_asLogical(with_contents) == TRUE) TRY(add_contents(scope, &network, result));
  return scope_return(scope, result);
}

static Status replace_states(Scope *scope, const ModelFile *file, SEXP states) {
  for (int32_t i = 0; i < file->function_count; i++) {
    const StoredFunction *function = &file->functions[i];
    SEXP state = function->udf != NULL ? list_element(states, function->uid) : R_NilValue;
    if (state == R_NilValue) continue;
    TRY(status_context(dictionary_from_r(scope, state, function->udf->state),
                       "Can't write the state of user function `%s`.", function->uid));
  }
  return OK;
}

// `states` are the new states of user functions, named by uid. Returns once the file is on the
// disk.
Status entry_cntk_write(Scope *scope, SEXP bytes, SEXP native, SEXP path, SEXP states) {
  Model *model;
  ModelFile file;
  OutputFile *output;
  TRY(model_from_r(native, &model));
  TRY(cntk_read_file(scope_arena(scope), raw_bytes(bytes), &file));
  TRY(replace_states(scope, &file, states));
  TRY(output_for_scope(scope, path, &output));
  TRY(cntk_write_file(scope_arena(scope), &file, &model->source, output));
  return output_finish(output);
}

// Gives the names of the operators that can be run.
Status entry_cntk_operators(Scope *scope) {
  R_xlen_t count = 0;
  while (cntk_operator(count) != NULL) count++;
  SEXP names = scope_keep(scope, Rf_allocVector(STRSXP, count));
  for (R_xlen_t op = 0; op < count; op++) {
    const Operator *primitive = cntk_operator(op);
    const bool runs = primitive->apply != NULL || op == OP_NUMBER_BLOCK || op == OP_NUMBER_COMBINE;
    set_text(names, op, runs ? primitive->name : NULL);
  }
  return scope_return(scope, names);
}
