// What can be told of the result of arithmetic on sizes, for a batch of any number of rows.
#ifndef THAW_OPS_INDEPENDENCE_SIZE_ARITHMETIC_H
#define THAW_OPS_INDEPENDENCE_SIZE_ARITHMETIC_H

#include "ops/independence/facts.h"
#include "ops/math/elementwise.h"

Size size_combine(BinaryKind kind, Size x, Size y);
Size size_select(Size condition, Size x, Size y);
Size size_cast(Size x, DType dtype); // To bool, int32 or int64.

#endif
