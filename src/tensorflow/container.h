// The three kinds of file that hold a TensorFlow graph, in binary or as text.
#ifndef THAW_TENSORFLOW_CONTAINER_H
#define THAW_TENSORFLOW_CONTAINER_H

#include "base/arena.h"
#include "proto/saved_model.pb-c.h"

typedef enum {
  CONTAINER_NONE,
  CONTAINER_GRAPH,
  CONTAINER_META_GRAPH,
  CONTAINER_SAVED_MODEL,
} ContainerKind;

typedef struct {
  ProtobufCMessage *message; // The whole file.
  Tf__MetaGraphDef *meta;    // The one in use. For a bare graph it is otherwise empty.
  int32_t meta_index;        // Among those of a SavedModel.
  Tf__GraphDef *graph;
} Container;

// Tells the kind from the first bytes.
ContainerKind container_identify(Span bytes, bool *is_text);

MUST_USE Status container_text_to_wire(Arena *arena, ContainerKind kind, Span text, Span *wire);

// Of several MetaGraphs it takes the one for serving, but first one that has `signature`, unless
// that is NULL.
MUST_USE Status container_unpack(Arena *arena, ContainerKind kind, Span wire, const char *signature,
                                 Container *container);

// These give NULL for what is not there.
const Tf__SignatureDef *container_signature(const Tf__MetaGraphDef *meta, const char *name);
const Tf__CollectionDef *container_collection(const Tf__MetaGraphDef *meta, const char *name);

// The node that fills the tables once the variables are restored, or NULL.
const char *container_init_node(const Tf__MetaGraphDef *meta);

MUST_USE Status container_assets(Arena *arena, const Tf__MetaGraphDef *meta,
                                 Tf__AssetFileDef ***assets, size_t *count);

#endif
