#include "tensorflow/container.h"

#include "proto/text.h"
#include "proto/text_scanner.h"
#include "proto/unpack.h"
#include "proto/wire.h"

static const ProtobufCMessageDescriptor *const DESCRIPTORS[] = {
    [CONTAINER_GRAPH] = &tf__graph_def__descriptor,
    [CONTAINER_META_GRAPH] = &tf__meta_graph_def__descriptor,
    [CONTAINER_SAVED_MODEL] = &tf__saved_model__descriptor,
};

static bool is_word_byte(uint8_t byte) {
  return byte == '_' || (byte >= '0' && byte <= '9') || ((byte | 32) >= 'a' && (byte | 32) <= 'z');
}

// A text file begins with the name of a field, after any byte-order mark, blanks and comments.
static ContainerKind identify_text(Span text) {
  Scanner scanner = scanner_start(text);
  const Span first = scanner_word(&scanner);
  char word[32] = "";
  if (first.size > 0 && first.size < sizeof word) memcpy(word, first.data, first.size);
  if (text_equal(word, "version")) return CONTAINER_NONE; // As a Git LFS pointer starts.
  for (ContainerKind kind = CONTAINER_GRAPH; kind <= CONTAINER_SAVED_MODEL; kind++) {
    if (protobuf_c_message_descriptor_get_field_by_name(DESCRIPTORS[kind], word)) return kind;
  }
  return CONTAINER_NONE;
}

// The bytes of the first such field, or as many of them as a file that was cut short still has.
static Span peek_field(Span message, uint32_t number) {
  for (WireField field;;) {
    Span rest = message;
    uint64_t tag, size;
    if (wire_take_varint(&rest, &tag) && tag == (number << 3 | 2) &&
        wire_take_varint(&rest, &size)) {
      return (Span){rest.data, size < rest.size ? (size_t)size : rest.size};
    }
    if (!wire_take_field(&message, &field)) return (Span){0};
  }
}

// The three kinds use the same field numbers, so only the depth of the first node tells them apart.
static bool looks_like_graph(Span message) {
  const Span op = peek_field(peek_field(message, 1), 2);
  return op.size > 0 && is_word_byte(op.data[0]);
}

static ContainerKind identify_wire(Span bytes) {
  if (looks_like_graph(bytes)) return CONTAINER_GRAPH;
  const Span inner = peek_field(bytes, 2);
  const bool starts_with_version = bytes.size > 0 && bytes.data[0] == 1 << 3;
  if (!starts_with_version && looks_like_graph(inner)) return CONTAINER_META_GRAPH;
  return looks_like_graph(peek_field(inner, 2)) ? CONTAINER_SAVED_MODEL : CONTAINER_NONE;
}

ContainerKind container_identify(Span bytes, bool *is_text) {
  const ContainerKind kind = identify_wire(bytes);
  *is_text = kind == CONTAINER_NONE;
  return *is_text ? identify_text(bytes) : kind;
}

Status container_text_to_wire(Arena *arena, ContainerKind kind, Span text, Span *wire) {
  static const ProtobufCMessageDescriptor *const any_types[] = {&tf__asset_file_def__descriptor,
                                                                NULL};
  return proto_text_to_wire(arena, DESCRIPTORS[kind], any_types, text, wire);
}

static int32_t serving_rank(const Tf__MetaGraphDef *meta, const char *signature) {
  const Tf__MetaInfoDef *info = meta->meta_info_def;
  int32_t rank = 0;
  for (size_t i = 0; info != NULL && i < info->n_tags; i++) {
    // Further tags, such as "gpu", mark a copy for other hardware.
    if (text_equal(info->tags[i], "serve")) rank = info->n_tags == 1 ? 2 : 1;
  }
  return signature != NULL && container_signature(meta, signature) != NULL ? rank + 3 : rank;
}

static void choose_meta_graph(const char *signature, Container *container) {
  const Tf__SavedModel *model = (const Tf__SavedModel *)container->message;
  int32_t best_rank = -1;
  for (size_t i = 0; i < model->n_meta_graphs; i++) {
    const int32_t rank = serving_rank(model->meta_graphs[i], signature);
    if (rank <= best_rank) continue;
    container->meta = model->meta_graphs[i];
    container->meta_index = (int32_t)i;
    best_rank = rank;
  }
}

Status container_unpack(Arena *arena, ContainerKind kind, Span wire, const char *signature,
                        Container *container) {
  *container = (Container){0};
  TRY(proto_unpack(arena, DESCRIPTORS[kind], wire, &container->message));
  if (kind == CONTAINER_GRAPH) {
    TRY_ALLOC(container->meta = PROTO_NEW(arena, tf__meta_graph_def));
    container->meta->graph_def = (Tf__GraphDef *)container->message;
  } else if (kind == CONTAINER_META_GRAPH) {
    container->meta = (Tf__MetaGraphDef *)container->message;
  } else {
    choose_meta_graph(signature, container);
  }
  container->graph = container->meta != NULL ? container->meta->graph_def : NULL;
  if (container->graph != NULL && container->graph->n_node > 0) return OK;
  return fail(ERROR_FORMAT, "It holds no graph.");
}

const Tf__SignatureDef *container_signature(const Tf__MetaGraphDef *meta, const char *name) {
  for (size_t i = 0; i < meta->n_signature_def; i++) {
    if (text_equal(meta->signature_def[i]->key, name)) return meta->signature_def[i]->value;
  }
  return NULL;
}

const Tf__CollectionDef *container_collection(const Tf__MetaGraphDef *meta, const char *name) {
  for (size_t i = 0; i < meta->n_collection_def; i++) {
    if (text_equal(meta->collection_def[i]->key, name)) return meta->collection_def[i]->value;
  }
  return NULL;
}

const char *container_init_node(const Tf__MetaGraphDef *meta) {
  const Tf__SignatureDef *init = container_signature(meta, "__saved_model_init_op");
  if (init != NULL && init->n_outputs > 0 && init->outputs[0]->value != NULL) {
    return init->outputs[0]->value->name;
  }
  static const char *const COLLECTIONS[] = {"saved_model_main_op", "legacy_init_op"};
  for (size_t i = 0; i < COUNT_OF(COLLECTIONS); i++) {
    const Tf__CollectionDef *found = container_collection(meta, COLLECTIONS[i]);
    if (found != NULL && found->node_list != NULL && found->node_list->n_value > 0) {
      return found->node_list->value[0];
    }
  }
  return NULL;
}

Status container_assets(Arena *arena, const Tf__MetaGraphDef *meta, Tf__AssetFileDef ***assets,
                        size_t *count) {
  *assets = meta->asset_file_def;
  *count = meta->n_asset_file_def;
  const Tf__CollectionDef *older = container_collection(meta, "saved_model_assets");
  if (*count > 0 || older == NULL || older->any_list == NULL) return OK;
  *count = older->any_list->n_value;
  TRY_ALLOC(*assets = ARENA_NEW(arena, Tf__AssetFileDef *, *count));
  for (size_t i = 0; i < *count; i++) {
    const Span item = proto_bytes(older->any_list->value[i]->value);
    TRY(PROTO_UNPACK(arena, tf__asset_file_def, item, &(*assets)[i]));
  }
  return OK;
}
