// Dense and sparse tensors as strings. A sparse one that TensorFlow would keep in variants, as
// `tf.map_fn()` does, is serialized in them all the same.
#include "ops/text/serialized.h"
#include "lowering/attributes.h"
#include "tensorflow/translators.h"

static void translate_serialize(Translation *t) {
  add_output(t, op_serialize_tensor(t->builder, t->inputs[0]));
}

static void translate_parse(Translation *t) {
  add_output(t,
             op_parse_tensor(t->builder, t->inputs[0], attr_dtype(t, "out_type", DTYPE_UNKNOWN)));
}

enum { WHOLE, BY_ROW };

static void translate_serialize_sparse(Translation *t) {
  const SerializeSparseParams params = {attr_dtype(t, "out_type", DTYPE_STRING),
                                        .splits_rows = t->variant == BY_ROW};
  add_output(t, op_serialize_sparse(t->builder, t->inputs, params));
}

static void translate_parse_sparse(Translation *t) {
  const DType dtype = attr_dtype(t, "dtype", DTYPE_UNKNOWN);
  Value *results = add_outputs(t, 3);
  if (results != NULL) op_parse_sparse(t->builder, t->inputs[0], dtype, results);
}

#define SERIALIZED .outputs = "serialized_sparse:out_type=string"
#define SPARSE ANY_RANK, .outputs = "sparse_indices:int64 sparse_values:dtype sparse_shape:int64"

static const Translator TRANSLATORS[] = {
    {"SerializeTensor", translate_serialize, 1, ANY_RANK, .outputs = "serialized:string"},
    {"ParseTensor", translate_parse, 1, ANY_RANK, .outputs = "output:out_type"},
    {"SerializeSparse", translate_serialize_sparse, 3, WHOLE, SERIALIZED},
    {"SerializeManySparse", translate_serialize_sparse, 3, BY_ROW, SERIALIZED},
    {"DeserializeSparse", translate_parse_sparse, 1, SPARSE},
    {"DeserializeManySparse", translate_parse_sparse, 1, SPARSE},
};

DEFINE_FAMILY(serialized, TRANSLATORS);
