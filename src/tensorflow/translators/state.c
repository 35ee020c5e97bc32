// Changes to variables, and the other ops that are run for their effect.
#include "ops/state/state.h"
#include "lowering/attributes.h"
#include "lowering/lower.h"
#include "ops/array/gather.h"
#include "ops/array/shapes.h"
#include "ops/control/assertion.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "tensorflow/translators.h"
#include "tensorflow/translators/slicing.h"

static Value old_value(Translation *t) {
  return op_read(t->builder, t->inputs[0]);
}

// The forms for reference variables give the reference again.
static void update(Translation *t, Value value) {
  assign_in_mode(t, t->inputs[0], value);
  if (t->node->translator->flags & TAKES_REFERENCE) add_output(t, t->inputs[0]);
}

static void translate_assign(Translation *t) {
  update(t, t->inputs[1]);
}

static void translate_accumulate(Translation *t) {
  const Value old = old_value(t);
  const Value change = op_ensure_shape(t->builder, t->inputs[1], value_shape(old));
  update(t, op_binary(t->builder, (BinaryKind)t->variant, old, change));
}

static void add_scatter(Translation *t, Indexing indexing) {
  update(t, op_scatter(t->builder, old_value(t), t->inputs[1], t->inputs[2], indexing,
                       (ScatterMode)t->variant));
}

static void translate_scatter(Translation *t) {
  add_scatter(t, (Indexing){0});
}

static void translate_scatter_nd(Translation *t) {
  add_scatter(t, (Indexing){.has_tuples = true});
}

static void translate_slice_assign(Translation *t) {
  const Slice slice = strided_slice_operands(t);
  update(t, op_slice_update(t->builder, old_value(t), &slice, t->inputs[4]));
}

static void translate_is_initialized(Translation *t) {
  add_output(t, op_has_value(t->builder, t->inputs[0]));
}

static void translate_variable_shape(Translation *t) {
  const Value shape = op_shape_of(t->builder, old_value(t));
  add_output(t, op_cast(t->builder, shape, attr_dtype(t, "out_type", DTYPE_INT32)));
}

static void translate_count_up_to(Translation *t) {
  Builder *b = t->builder;
  Value count = old_value(t);
  const Value limit = op_integer(b, value_dtype(count), attr_int(t, "limit", 0));
  count = op_require(b, count, op_less(b, count, limit), "The count has reached its limit.");
  op_assign(b, t->inputs[0], op_binary_number(b, BINARY_ADD, count, 1));
  add_output(t, count);
}

static void translate_temporary(Translation *t) {
  const Shape shape = attr_shape(t, "shape");
  const DType dtype = attr_dtype(t, "dtype", DTYPE_UNKNOWN);
  Variable *variable = NULL;
  if (dtype_size(dtype) == 0) builder_check(t->builder, fail_dtype(dtype));
  builder_check(t->builder, variable_create(t->node->name, dtype, &shape, &variable));
  add_output(t, op_handle(t->builder, &(Handle){{variable}, .is_reference = true}));
  variable_release(variable);
}

static void translate_assert(Translation *t) {
  // Data that cannot be computed is left out of the message.
  Value *data = BUILDER_NEW(t->builder, Value, t->input_count);
  int32_t count = 0;
  for (int32_t i = 1; i < t->input_count && data != NULL; i++) {
    if (t->inputs[i].node->op != &OP_FAILURE) data[count++] = t->inputs[i];
  }
  op_assert(t->builder, t->inputs[0], data, count, attr_int(t, "summarize", 3));
}

static void translate_first(Translation *t) {
  add_output(t, t->inputs[0]);
}

static void translate_nothing(Translation *t) {
  (void)t;
}

#define REFERENCE .flags = TAKES_REFERENCE, .hints = "use_locking"
#define ANY_REFERENCE                                                                              \
  .flags = TAKES_REFERENCE | TRANSLATES_ANY_RANK, .hints = "use_locking validate_shape"
#define RESOURCE .outputs = "", .hints = "use_locking"
#define BOTH_FORMS(op, ...)                                                                        \
  {op, __VA_ARGS__, REFERENCE}, {                                                                  \
    "Resource" op, __VA_ARGS__, RESOURCE                                                           \
  }
#define ANY_INPUTS .is_variadic = true, .flags = PASSES_INPUTS_ON

static const Translator TRANSLATORS[] = {
    {"Assign", translate_assign, 2, ANY_REFERENCE},
    {"AssignAdd", translate_accumulate, 2, BINARY_ADD, REFERENCE},
    {"AssignSub", translate_accumulate, 2, BINARY_SUBTRACT, REFERENCE},
    {"AssignVariableOp", translate_assign, 2, ANY_RANK, .outputs = "", .hints = "validate_shape"},
    {"AssignAddVariableOp", translate_accumulate, 2, BINARY_ADD, RESOURCE},
    {"AssignSubVariableOp", translate_accumulate, 2, BINARY_SUBTRACT, RESOURCE},
    BOTH_FORMS("ScatterUpdate", translate_scatter, 3, SCATTER_UPDATE),
    BOTH_FORMS("ScatterAdd", translate_scatter, 3, SCATTER_ADD),
    BOTH_FORMS("ScatterSub", translate_scatter, 3, SCATTER_SUBTRACT),
    BOTH_FORMS("ScatterMul", translate_scatter, 3, SCATTER_MULTIPLY),
    BOTH_FORMS("ScatterDiv", translate_scatter, 3, SCATTER_DIVIDE),
    BOTH_FORMS("ScatterMin", translate_scatter, 3, SCATTER_MINIMUM),
    BOTH_FORMS("ScatterMax", translate_scatter, 3, SCATTER_MAXIMUM),
    BOTH_FORMS("ScatterNdUpdate", translate_scatter_nd, 3, SCATTER_UPDATE),
    BOTH_FORMS("ScatterNdAdd", translate_scatter_nd, 3, SCATTER_ADD),
    BOTH_FORMS("ScatterNdSub", translate_scatter_nd, 3, SCATTER_SUBTRACT),
    BOTH_FORMS("ScatterNdMin", translate_scatter_nd, 3, SCATTER_MINIMUM),
    BOTH_FORMS("ScatterNdMax", translate_scatter_nd, 3, SCATTER_MAXIMUM),
    {"StridedSliceAssign", translate_slice_assign, 5, .flags = TAKES_REFERENCE,
     .hints = STRIDED_SLICE_HINTS},
    {"ResourceStridedSliceAssign", translate_slice_assign, 5, .outputs = "",
     .hints = STRIDED_SLICE_HINTS},
    {"IsVariableInitialized", translate_is_initialized, 1, ANY_REFERENCE},
    {"VarIsInitializedOp", translate_is_initialized, 1, .outputs = "is_initialized:bool"},
    {"VariableShape", translate_variable_shape, 1, .outputs = "output:out_type=int32"},
    {"CountUpTo", translate_count_up_to, 1, .flags = TAKES_REFERENCE, .outputs = "output:T"},
    {"ResourceCountUpTo", translate_count_up_to, 1, .outputs = "output:T"},
    {"TemporaryVariable", translate_temporary, 0, .hints = "var_name"},
    {"DestroyTemporaryVariable", translate_first, 1, ANY_RANK, .hints = "var_name"},
    {"DisableCopyOnRead", translate_nothing, 1, .outputs = ""},
    {"Assert", translate_assert, 1, ANY_INPUTS, .outputs = ""},
    {"Print", translate_first, 1, ANY_INPUTS, .hints = "message first_n summarize"},
    {"PrintV2", translate_nothing, 1, ANY_INPUTS, .outputs = "", .hints = "output_stream end"},
};

DEFINE_FAMILY(state, TRANSLATORS);
