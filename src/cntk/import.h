// Turns a network into a source, whose main graph has a node for each value, named by its uid.
// Beside it there may be:
//
//   <uid>/steps     the steps of a sequence that starts there, which must be fed if it is
//   <uid>/padded    the sequence with zeros where no step is, which is the form to fetch
//   <uid>/indices   of a sparse input: the indices of its ones, which may be fed in its stead
//
// A parameter's slot is its uid. A user call is a node with no translator, named by its uid, in a
// function of that name. Its inputs there are <uid>/input_0 and so on: the operands, padded with
// zeros, and then the lengths of those that are sequences.
#ifndef THAW_CNTK_IMPORT_H
#define THAW_CNTK_IMPORT_H

#include "cntk/network.h"

MUST_USE Status cntk_import(const Network *network, Source *source);

// Whether the vertex has a node for indices.
bool takes_indices(const Vertex *vertex);

#endif
