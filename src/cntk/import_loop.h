// Turns one of a network's loops into a node of the main graph.
//
// Only what must come out of the loop does: its states, and the values that are used outside it.
// The other members also have ordinary nodes in the main graph, which compute whole sequences from
// those. So any of them can be fetched, and costs nothing otherwise.
#ifndef THAW_CNTK_IMPORT_LOOP_H
#define THAW_CNTK_IMPORT_LOOP_H

#include "cntk/emitter.h"

// Whether the main graph takes this vertex from its loop.
bool leaves_loop(const Vertex *vertex);

// The main graph must have an identity node for each such member, and this gives it its input.
// `scratch` has room for a node for each vertex, and starts out as NULLs.
MUST_USE Status import_loop(const Emitter *main, const Loop *loop, Node **scratch);

#endif
