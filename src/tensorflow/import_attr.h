// TensorFlow's attribute values as a source node holds them.
#ifndef THAW_TENSORFLOW_IMPORT_ATTR_H
#define THAW_TENSORFLOW_IMPORT_ATTR_H

#include "graph/graph.h"
#include "proto/graph.pb-c.h"
#include "proto/tensor_proto.h"

// Copies the attribute into the module. One that cannot be read becomes ATTR_UNREADABLE.
MUST_USE Status import_attr(Module *module, const char *name, const Tf__AttrValue *value,
                            ByteOrder order, Attr *attr);

#endif
