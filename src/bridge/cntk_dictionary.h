// The state of a CNTK user function as an R list.
#ifndef THAW_BRIDGE_CNTK_DICTIONARY_H
#define THAW_BRIDGE_CNTK_DICTIONARY_H

#include "bridge/scope.h"
#include "cntk/dictionary.h"

// A named list, which the scope keeps. It recurses as deep as the message was allowed to nest.
MUST_USE Status dictionary_to_r(Scope *scope, const Dictionary *dictionary, SEXP *list);

#endif
