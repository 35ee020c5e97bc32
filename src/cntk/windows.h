// The windows that CNTK's convolution and pooling attributes describe.
#ifndef THAW_CNTK_WINDOWS_H
#define THAW_CNTK_WINDOWS_H

#include "cntk/operators.h"
#include "ops/nn/window.h"

// The window of a convolution over the last `rank` axes of its kernel, which is operand 0.
Window convolution_window(Application *a, int32_t rank);

// The window in attribute `name`, over the last axes of `x`.
Window pooling_window(Application *a, const Operand *x, const char *name);

#endif
