// Gradients of whole formulas, which are far cheaper than those of their nodes one by one. The
// values inside a formula get no gradient from it.
#ifndef THAW_TRAINING_SHORTCUTS_H
#define THAW_TRAINING_SHORTCUTS_H

#include "training/rule.h"

// If the node ends such a formula, gives the formula's operands their gradients.
bool take_shortcut(const Backward *r);

#endif
