// What slicing and padding share with the ops that include them.
#ifndef THAW_TENSORFLOW_TRANSLATORS_SLICING_H
#define THAW_TENSORFLOW_TRANSLATORS_SLICING_H

#include "lowering/translator.h"
#include "ops/array/pad.h"
#include "ops/array/slice.h"

// A mask is not read where another one overrides it.
#define STRIDED_SLICE_HINTS "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"

// The slice that inputs 1 to 3 and the five masks describe.
Slice strided_slice_operands(Translation *t);

// Reads `mode`.
PadMode mirror_mode(Translation *t);

#endif
