// Shape inference for a source: lowers a request on dtypes and shapes alone, and runs nothing.
#ifndef THAW_LOWERING_SHAPE_INFERENCE_H
#define THAW_LOWERING_SHAPE_INFERENCE_H

#include "lowering/lower.h"

// Infers the dtype and shape of each fetch from those of the feeds. One that cannot be translated
// gets DTYPE_UNKNOWN and an unknown rank. `observer` may be NULL.
MUST_USE Status infer_shapes(const Source *source, const Request *request, const Tensor *inputs,
                             Observer *observer, Tensor *descriptions);

// The core graph behind infer_shapes(), in a module of the caller's. It is not for running.
// An input that has data becomes a constant.
MUST_USE Status infer_graph(const Source *source, const Request *request, const Tensor *inputs,
                            Observer *observer, Module *module, Graph **graph);

#endif
