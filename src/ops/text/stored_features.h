// Features as tf.Example and tf.SequenceExample records hold them. A feature may be NULL.
#ifndef THAW_OPS_TEXT_STORED_FEATURES_H
#define THAW_OPS_TEXT_STORED_FEATURES_H

#include "ops/core/op.h"
#include "proto/example.pb-c.h"

DType stored_dtype(const Tf__Feature *stored); // DTYPE_UNKNOWN if it has no list of values.
size_t stored_count(const Tf__Feature *stored);
// Into a tensor of its dtype, from index `first` on.
void copy_stored(const Tf__Feature *stored, const Tensor *values, int64_t first);

// Sets the pointer at `record` to the message in one of the strings of the call's first input.
MUST_USE Status unpack_record(const Call *call, int64_t row, const ProtobufCMessageDescriptor *type,
                              const char *type_name, void *record);

#endif
