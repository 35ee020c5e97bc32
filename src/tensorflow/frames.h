// Finds the loops in a graph of TensorFlow 1, which states them as cycles through `Enter`, `Merge`,
// `Switch`, `NextIteration` and `Exit` nodes.
//
// Each loop gets one more node, whose outputs replace the `Exit` nodes. Its inputs are the `Enter`
// nodes, those of the loop's variables first. No node moves: the loop's one body only points into
// the graph, with the `Merge` nodes as parameters, and as results the `NextIteration` nodes and
// then the `LoopCond`. A frame that is not a well-formed loop fails only the runs that need it.
#ifndef THAW_TENSORFLOW_FRAMES_H
#define THAW_TENSORFLOW_FRAMES_H

#include "lowering/translator.h"

MUST_USE Status tensorflow_find_loops(Graph *graph);

// The translators of a loop's node, and of what takes the place of its `Merge` nodes outside it.
extern const Translator FRAME_LOOP, INSIDE_FRAME;

#endif
