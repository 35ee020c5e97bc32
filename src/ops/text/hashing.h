// Hashing strings into buckets, and crossing features.
#ifndef THAW_OPS_TEXT_HASHING_H
#define THAW_OPS_TEXT_HASHING_H

#include "ops/core/builder.h"

typedef enum { HASH_FINGERPRINT, HASH_MURMUR, HASH_SIP } HashKind;

typedef struct {
  HashKind kind;
  int64_t buckets; // 0 for the hash itself.
  uint64_t key[2]; // For HASH_SIP.
} HashParams;

// The int64 bucket of each string. Of an int64, the low four bytes are hashed, as TensorFlow's
// crosses do.
Value op_hash(Builder *b, Value x, HashParams params);

typedef struct {
  bool is_hashed;  // Into int64. Otherwise the features are joined as text.
  int64_t buckets; // 0 for no bound.
  uint64_t key;
  Span separator;  // It must last as long as the graph.
  bool has_no_key; // The hash starts as that of the first feature.
} CrossParams;

// For each of `row_count` rows, every way to take one feature from each column. A column is two
// vectors in `columns`: the row of each feature, in order, and the features, int64 or strings.
// The results are a sparse matrix: indices, values and shape.
void op_cross(Builder *b, Value row_count, const Value *columns, int32_t column_count,
              CrossParams params, Value results[3]);

// The two vectors of a column that is given as a matrix.
void op_dense_column(Builder *b, Value matrix, Value row_count, Value column[2]);

#endif
