// What the translators of sparse tensors share.
#ifndef THAW_TENSORFLOW_TRANSLATORS_SPARSE_H
#define THAW_TENSORFLOW_TRANSLATORS_SPARSE_H

#include "lowering/translator.h"

typedef struct {
  Value indices, values, sizes;
} Sparse;

// From three inputs, the first of which is that one.
Sparse sparse_input(Translation *t, int32_t first);

// Row-major indices, given rows of coordinates; and the reverse.
Value ravel(Builder *b, Value indices, Value sizes);
Value unravel(Builder *b, Value indices, Value sizes);

#endif
