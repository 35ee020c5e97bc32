#include "bridge/model.h"

#include "bridge/entry_points.h"
#include "bridge/host.h"
#include "bridge/values.h"
#include "bridge/variable.h"

static SEXP model_tag(void) {
  static SEXP tag = NULL;
  if (tag == NULL) tag = Rf_install("thaw_model");
  return tag;
}

static void finalize_model(SEXP pointer) {
  model_free(R_ExternalPtrAddr(pointer));
  R_ClearExternalPtr(pointer);
}

Status model_to_new_pointer(Scope *scope, Model **model, SEXP *pointer) {
  *pointer = scope_keep(scope, R_MakeExternalPtr(NULL, model_tag(), R_NilValue));
  R_RegisterCFinalizerEx(*pointer, finalize_model, FALSE);
  TRY(model_create(model));
  R_SetExternalPtrAddr(*pointer, *model);
  return OK;
}

static Model *find_model(SEXP pointer) {
  const bool is_ours = TYPEOF(pointer) == EXTPTRSXP && R_ExternalPtrTag(pointer) == model_tag();
  return is_ours ? R_ExternalPtrAddr(pointer) : NULL;
}

Status model_from_r(SEXP pointer, Model **model) {
  *model = find_model(pointer);
  return *model != NULL ? OK : fail(ERROR_UNAVAILABLE, "The model is not open.");
}

// (pointer or NULL) -> whether it holds a model, which none does after unserialize()
Status entry_model_is_open(Scope *scope, const SEXP args[]) {
  return scope_return(scope, Rf_ScalarLogical(find_model(args[0]) != NULL));
}

// (pointer, variables named by slot) -> NULL
Status entry_model_bind(Scope *scope, const SEXP args[]) {
  (void)scope;
  Model *model;
  TRY(model_from_r(args[0], &model));
  model_forget_programs(model);
  SEXP slots = Rf_getAttrib(args[1], R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(slots); i++) {
    Variable *variable;
    TRY(variable_from_r(VECTOR_ELT(args[1], i), &variable));
    TRY(source_bind(&model->source, text_at(slots, i), variable));
  }
  return OK;
}

static Status find_values(Scope *scope, const Model *model, SEXP names, const Value **values,
                          int32_t *count) {
  Value *found;
  *count = Rf_length(names);
  TRY_ALLOC(*values = found = ARENA_NEW(scope_arena(scope), Value, *count));
  for (int32_t i = 0; i < *count; i++) {
    const char *name = text_at(names, i);
    found[i] = graph_find_value(model->source.main, bytes_of(name));
    if (found[i].node == NULL) return fail(ERROR_FORMAT, "The graph has no node `%s`.", name);
  }
  return OK;
}

Status request_from_r(Scope *scope, const Model *model, SEXP feeds, SEXP fetches, SEXP targets,
                      Request *request) {
  const Value *values;
  Node **nodes;
  *request = (Request){0};
  TRY(find_values(scope, model, feeds, &request->feeds, &request->feed_count));
  TRY(find_values(scope, model, fetches, &request->fetches, &request->fetch_count));
  TRY(find_values(scope, model, targets, &values, &request->target_count));
  TRY_ALLOC(request->targets = nodes = ARENA_NEW(scope_arena(scope), Node *, Rf_length(targets)));
  for (int32_t i = 0; i < request->target_count; i++) nodes[i] = values[i].node;
  return OK;
}

Status port_description(SEXP ports, R_xlen_t index, Tensor *description) {
  *description = (Tensor){.dtype = dtype_from_name(text_at(list_element(ports, "dtype"), index))};
  return shape_from_r(VECTOR_ELT(list_element(ports, "shape"), index), &description->shape);
}

Status port_descriptions(Scope *scope, SEXP ports, Tensor **descriptions) {
  const R_xlen_t count = Rf_xlength(list_element(ports, "tensor"));
  TRY(scope_tensors(scope, count, descriptions));
  for (R_xlen_t i = 0; i < count; i++) TRY(port_description(ports, i, &(*descriptions)[i]));
  return OK;
}

static Status input_from_r(Scope *scope, SEXP ports, R_xlen_t index, SEXP value, Tensor *input) {
  Tensor wanted;
  TRY(port_description(ports, index, &wanted));
  TRY(tensor_from_r(scope, value, &wanted, input));
  if (shape_compatible(&input->shape, &wanted.shape)) return OK;
  const ShapeText expected = shape_text(&wanted.shape), actual = shape_text(&input->shape);
  Status status = fail(ERROR_SHAPE, "It must have shape %s, not %s.", expected.text, actual.text);
  return status_fact(status_fact(status, "expected", expected.text), "actual", actual.text);
}

Status inputs_from_r(Scope *scope, SEXP ports, SEXP values, Tensor **inputs) {
  TRY(scope_tensors(scope, Rf_xlength(values), inputs));
  for (R_xlen_t i = 0; i < Rf_xlength(values); i++) {
    Status status = input_from_r(scope, ports, i, VECTOR_ELT(values, i), &(*inputs)[i]);
    if (status == OK) continue;
    const char *name = text_at(list_element(ports, "name"), i);
    return status_fact(status_context(status, "Can't use input `%s`.", name), "input", name);
  }
  return OK;
}

static bool is_unknown_op(const Error *error) {
  for (int32_t i = 0; i < error->fact_count; i++) {
    if (text_equal(error->facts[i].name, "unknown_op")) return true;
  }
  return false;
}

// (pointer, ports, a value for each, fetches, targets, int64 form, whether it is a prediction) -> a
// list of arrays, or NULL if an operator is unknown, so that R can report them all
Status entry_model_run(Scope *scope, const SEXP args[]) {
  SEXP ports = args[1], fetches = args[3];
  const Int64Form form = int64_form_from_r(args[5]);
  Model *model;
  Request request;
  Tensor *inputs, *outputs;
  TRY(model_from_r(args[0], &model));
  TRY(apply_thread_option());
  TRY(request_from_r(scope, model, list_element(ports, "tensor"), fetches, args[4], &request));
  request.is_prediction = Rf_asLogical(args[6]) == TRUE;
  TRY(inputs_from_r(scope, ports, args[2], &inputs));
  TRY(scope_tensors(scope, request.fetch_count, &outputs));
  Status status = model_run(model, &request, inputs, outputs);
  if (status != OK && !is_unknown_op(status)) return status;
  if (status != OK) {
    status_free(status);
    return OK;
  }
  SEXP results = scope_keep(scope, Rf_allocVector(VECSXP, request.fetch_count));
  for (int32_t i = 0; i < request.fetch_count; i++) {
    SEXP array;
    if (dtype_size(outputs[i].dtype) == 0) {
      return fail(ERROR_DTYPE, "Output `%s` is a %s, which has no value in R.", text_at(fetches, i),
                  dtype_name(outputs[i].dtype));
    }
    TRY(tensor_to_r(scope, &outputs[i], form, &array));
    SET_VECTOR_ELT(results, i, array);
    tensor_release(&outputs[i]);
  }
  return scope_return(scope, results);
}
