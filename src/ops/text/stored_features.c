#include "ops/text/stored_features.h"

#include "proto/unpack.h"

DType stored_dtype(const Tf__Feature *stored) {
  switch (stored != NULL ? stored->kind_case : TF__FEATURE__KIND__NOT_SET) {
  case TF__FEATURE__KIND_BYTES_LIST: return DTYPE_STRING;
  case TF__FEATURE__KIND_FLOAT_LIST: return DTYPE_FLOAT32;
  case TF__FEATURE__KIND_INT64_LIST: return DTYPE_INT64;
  default: return DTYPE_UNKNOWN;
  }
}

size_t stored_count(const Tf__Feature *stored) {
  switch (stored_dtype(stored)) {
  case DTYPE_STRING: return stored->bytes_list->n_value;
  case DTYPE_FLOAT32: return stored->float_list->n_value;
  case DTYPE_INT64: return stored->int64_list->n_value;
  default: return 0;
  }
}

void copy_stored(const Tf__Feature *stored, const Tensor *values, int64_t first) {
  for (size_t i = 0, count = stored_count(stored), at = (size_t)first; i < count; i++, at++) {
    switch (values->dtype) {
    case DTYPE_STRING: values->strings[at] = proto_bytes(stored->bytes_list->value[i]); break;
    case DTYPE_FLOAT32: values->f32[at] = stored->float_list->value[i]; break;
    default: values->i64[at] = stored->int64_list->value[i]; break;
    }
  }
}

Status unpack_record(const Call *call, int64_t row, const ProtobufCMessageDescriptor *type,
                     const char *type_name, void *record) {
  Status status = proto_unpack_shallow(call->scratch, type, call->inputs[0].strings[row], record);
  if (status == OK || status->kind != ERROR_FORMAT) return status;
  status_free(status);
  return fail(ERROR_ARGUMENT, "String %lld is not a serialized %s.", (long long)row + 1, type_name);
}
