// The source nodes that a request depends on.
#ifndef THAW_LOWERING_REACHABLE_H
#define THAW_LOWERING_REACHABLE_H

#include "lowering/lower.h"

typedef VECTOR(Node *) NodeList;

// Lists every node that the request might run, those of functions included.
MUST_USE Status find_reachable(const Request *request, Arena *arena, NodeList *nodes);

#endif
