// The state of a CNTK user function as an R list, and back.
#ifndef THAW_BRIDGE_FORMATS_CNTK_DICTIONARY_H
#define THAW_BRIDGE_FORMATS_CNTK_DICTIONARY_H

#include "bridge/scope.h"
#include "cntk/dictionary.h"

// A named list, which the scope keeps. It recurses as deep as the message was allowed to nest.
MUST_USE Status dictionary_to_r(Scope *scope, const Dictionary *dictionary, SEXP *list);

// Replaces the item's dictionary with a named list. CNTK converts nothing as it reads, so a value
// that the item held under the same key keeps its type if it can.
MUST_USE Status dictionary_from_r(Scope *scope, SEXP list, Item *item);

#endif
