// A source node's attribute as TensorFlow's message.
#ifndef THAW_TENSORFLOW_EXPORT_ATTR_H
#define THAW_TENSORFLOW_EXPORT_ATTR_H

#include "base/arena.h"
#include "graph/attr.h"

// Packs an AttrValue. It takes any kind of attribute but functions.
MUST_USE Status export_attr(Arena *arena, const Attr *attr, Span *wire);

#endif
