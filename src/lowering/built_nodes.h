// The source nodes that only the graph builder makes, and no file can name. Each function gives a
// new node its translator and params.
#ifndef THAW_LOWERING_BUILT_NODES_H
#define THAW_LOWERING_BUILT_NODES_H

#include "lowering/lower.h"
#include "ops/core/user.h"

// The node gives the handle of whichever variable is bound to `slot` when it is lowered.
MUST_USE Status node_set_slot(Node *node, const char *slot);

// The node calls a user's function, which must outlive it.
void node_set_user_function(Node *node, const UserFunction *function);

// One model applied inside another.
typedef struct {
  const Source *source;
  Request request;
  const Binding *bindings; // The inner model's, for the slots that the node's inputs fill.
  int32_t binding_count;
} InnerModel;

// The node's inputs are a value for each feed, and then a variable's handle for each binding.
// `inner` and all that it points to must outlive the node.
MUST_USE Status node_set_inner_model(Node *node, const InnerModel *inner);

// Those that need only their attributes go by name: the two of mode.h, `KeyIndices` (see
// op_key_indices()) and `Require` (see op_require()). NULL for any other.
const Translator *built_node_translator(const char *op);

#endif
