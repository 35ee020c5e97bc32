#include "bridge/model/model.h"

#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/options.h"
#include "bridge/pointers.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "graph/inner_values.h"

static void finalize_model(SEXP pointer) {
  model_free(pointer_take(pointer));
}

static PointerKind model_kind = {.name = "thaw_model", .finalize = finalize_model};

Status model_to_new_pointer(Scope *scope, Model **model, SEXP *pointer) {
  *pointer = pointer_create(scope, &model_kind, R_NilValue);
  TRY(model_create(model));
  R_SetExternalPtrAddr(*pointer, *model);
  return OK;
}

Status model_from_r(SEXP pointer, Model **model) {
  *model = pointer_address(pointer, &model_kind);
  return *model != NULL ? OK : fail(ERROR_UNAVAILABLE, "The model is not open.");
}

// Gives whether the pointer holds a model, which it does not after unserialize().
Status entry_model_is_open(Scope *scope, SEXP native) {
  return scope_return(scope, Rf_ScalarLogical(pointer_address(native, &model_kind) != NULL));
}

// Binds variables, which are named by slot.
Status entry_model_bind(Scope *scope, SEXP native, SEXP handles) {
  (void)scope;
  Model *model;
  TRY(model_from_r(native, &model));
  model_forget_plans(model);
  R_SetExternalPtrProtected(native, R_NilValue); // The prepared calls: see call_cache.c.
  SEXP slots = Rf_getAttrib(handles, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(slots); i++) {
    Variable *variable;
    TRY(variable_from_r(VECTOR_ELT(handles, i), &variable));
    TRY(source_bind(&model->source, text_at(slots, i), variable));
  }
  return OK;
}

static Status find_values(Arena *arena, const Model *model, SEXP names, const Value **values,
                          int32_t *count) {
  Value *found;
  *count = Rf_length(names);
  TRY_ALLOC(*values = found = ARENA_NEW(arena, Value, *count));
  for (int32_t i = 0; i < *count; i++) {
    const char *name = text_at(names, i);
    TRY(graph_find_fetch(model->source.main, bytes_of(name), &found[i]));
    if (found[i].node == NULL) return fail(ERROR_FORMAT, "The graph has no node `%s`.", name);
  }
  return OK;
}

Status request_from_r(Arena *arena, const Model *model, SEXP feeds, SEXP fetches, SEXP targets,
                      Request *request) {
  const Value *values;
  Node **nodes;
  *request = (Request){0};
  TRY(find_values(arena, model, feeds, &request->feeds, &request->feed_count));
  TRY(find_values(arena, model, fetches, &request->fetches, &request->fetch_count));
  TRY(find_values(arena, model, targets, &values, &request->target_count));
  TRY_ALLOC(request->targets = nodes = ARENA_NEW(arena, Node *, Rf_length(targets)));
  for (int32_t i = 0; i < request->target_count; i++) nodes[i] = values[i].node;
  return OK;
}

Status ports_from_r(Arena *arena, SEXP list, Ports *ports) {
  SEXP dtype, shape;
  TRY(PICK_FIELDS(list, "ports", MEMBER(ports, name), MEMBER(ports, tensor), FIELD(dtype),
                  FIELD(shape)));
  const R_xlen_t count = Rf_xlength(ports->tensor);
  TRY_ALLOC(ports->descriptions = ARENA_NEW(arena, Tensor, count));
  for (R_xlen_t i = 0; i < count; i++) {
    ports->descriptions[i].dtype = dtype_from_name(text_at(dtype, i));
    TRY(shape_from_r(VECTOR_ELT(shape, i), &ports->descriptions[i].shape));
  }
  return OK;
}

static Status input_from_r(Scope *scope, const Tensor *wanted, SEXP value, Tensor *input) {
  TRY(tensor_from_r(scope, value, wanted, input));
  if (shape_compatible(&input->shape, &wanted->shape)) return OK;
  const ShapeText expected = shape_text(&wanted->shape), actual = shape_text(&input->shape);
  Status status = fail(ERROR_SHAPE, "It must have shape %s, not %s.", expected.text, actual.text);
  return status_fact(status_fact(status, "expected", expected.text), "actual", actual.text);
}

Status inputs_from_r(Scope *scope, const Ports *ports, SEXP values, Tensor **inputs) {
  if (Rf_xlength(values) != Rf_xlength(ports->tensor)) {
    return fail(ERROR_ARGUMENT, "A run needs one value for each input.");
  }
  TRY(scope_tensors(scope, Rf_xlength(values), inputs));
  for (R_xlen_t i = 0; i < Rf_xlength(values); i++) {
    Status status =
        input_from_r(scope, &ports->descriptions[i], VECTOR_ELT(values, i), &(*inputs)[i]);
    if (status == OK) continue;
    const char *name = text_at(ports->name, i);
    return status_fact(status_context(status, "Can't use input `%s`.", name), "input", name);
  }
  return OK;
}

Status run_from_r(Arena *arena, const RunFields *spec, Run *run) {
  *run = (Run){.fetch_names = spec->fetches};
  TRY(model_from_r(spec->native, &run->model));
  TRY(ports_from_r(arena, spec->ports, &run->ports));
  TRY(request_from_r(arena, run->model, run->ports.tensor, spec->fetches, spec->targets,
                     &run->request));
  run->form = int64_form_from_r(spec->int64);
  return mode_kind_from_name(text_at(spec->mode, 0), &run->request.mode.kind);
}

static bool is_unknown_op(const Error *error) {
  for (int32_t i = 0; i < error->fact_count; i++) {
    if (text_equal(error->facts[i].name, "unknown_op")) return true;
  }
  return false;
}

Status run_on_values(Scope *scope, const Run *run, SEXP values, SEXP *arrays) {
  const int32_t count = run->request.fetch_count;
  Tensor *inputs, *outputs;
  TRY(apply_thread_option());
  TRY(inputs_from_r(scope, &run->ports, values, &inputs));
  TRY(scope_tensors(scope, count, &outputs));
  Status status = model_run(run->model, &run->request, inputs, outputs);
  *arrays = R_NilValue;
  if (status != OK && !is_unknown_op(status)) return status;
  if (status != OK) {
    status_free(status);
    return OK;
  }
  *arrays = scope_keep(scope, Rf_allocVector(VECSXP, count));
  for (int32_t i = 0; i < count; i++) {
    SEXP array;
    if (dtype_size(outputs[i].dtype) == 0) {
      return fail(ERROR_DTYPE, "Output `%s` is a %s, which has no value in R.",
                  text_at(run->fetch_names, i), dtype_name(outputs[i].dtype));
    }
    TRY(tensor_to_r(scope, &outputs[i], run->form, &array));
    SET_VECTOR_ELT(*arrays, i, array);
    tensor_release(&outputs[i]);
  }
  return OK;
}

// Runs a request once, without preparing a call. Gives what run_on_values() does.
Status entry_model_run(Scope *scope, SEXP native, SEXP ports, SEXP values, SEXP fetches,
                       SEXP targets, SEXP int64, SEXP mode) {
  const RunFields spec = {native, ports, fetches, targets, int64, mode};
  Run run;
  SEXP arrays;
  TRY(run_from_r(scope_arena(scope), &spec, &run));
  TRY(run_on_values(scope, &run, values, &arrays));
  return scope_return(scope, arrays);
}
