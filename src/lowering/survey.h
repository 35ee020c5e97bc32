// What can be told of a source without running it.
#ifndef THAW_LOWERING_SURVEY_H
#define THAW_LOWERING_SURVEY_H

#include "lowering/lower.h"

// Describes the request's fetches, given descriptions of its feeds. One that cannot be translated
// gets DTYPE_UNKNOWN and an unknown rank. `observer` may be NULL.
MUST_USE Status survey_describe(const Source *source, const Request *request, const Tensor *inputs,
                                Observer *observer, Tensor *descriptions);

// The core graph behind survey_describe(), in a module of the caller's. It is not for running.
// An input that has data becomes a constant.
MUST_USE Status survey_build(const Source *source, const Request *request, const Tensor *inputs,
                             Observer *observer, Module *module, Graph **graph);

typedef VECTOR(Node *) NodeList;

// Lists every node that the request might run, those of functions included.
MUST_USE Status survey_reachable(const Request *request, Arena *arena, NodeList *nodes);

#endif
