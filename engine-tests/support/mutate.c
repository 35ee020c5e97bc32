#include "support/mutate.h"

#include <math.h>

#include "proto/unpack.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

size_t random_below(Mutation *mutation, size_t count) {
  mutation->state = mutation->state * UINT64_C(6364136223846793005) + 1;
  return (size_t)(mutation->state >> 33) % count;
}

int64_t awkward_integer(Mutation *mutation) {
  static const int64_t LARGE[] = {16,        17,        32,        64,        255,       256,
                                  65536,     1 << 30,   INT32_MAX, INT32_MIN, 1LL << 31, 1LL << 32,
                                  1LL << 35, 1LL << 62, INT64_MAX, INT64_MIN, -INT64_MAX};
  if (random_below(mutation, 3) == 0) return LARGE[random_below(mutation, COUNT_OF(LARGE))];
  return (int64_t)random_below(mutation, 12) - 3;
}

double awkward_number(Mutation *mutation) {
  static const double ODD[] = {NAN, INFINITY, -INFINITY, 1e-38, 3e38, -3e38, 0.5, -0.5, 1e12};
  if (random_below(mutation, 2) == 0) return ODD[random_below(mutation, COUNT_OF(ODD))];
  return (double)awkward_integer(mutation);
}

void *random_message(Mutation *mutation, const ProtobufCMessageDescriptor *descriptor) {
  ProtobufCMessage *chosen = NULL;
  for (int64_t i = 0, seen = 0; i < mutation->messages.count; i++) {
    ProtobufCMessage *message = mutation->messages.items[i];
    if (message->descriptor == descriptor && random_below(mutation, ++seen) == 0) chosen = message;
  }
  return chosen;
}

static size_t item_size(ProtobufCType type) {
  switch (type) {
  case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
  case PROTOBUF_C_TYPE_STRING:
  case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
  case PROTOBUF_C_TYPE_INT64:
  case PROTOBUF_C_TYPE_UINT64:
  case PROTOBUF_C_TYPE_DOUBLE: return sizeof(int64_t);
  default: return sizeof(int32_t);
  }
}

static void *member(Site site, size_t offset) {
  return (uint8_t *)site.owner + offset;
}

static bool is_list(Site site) {
  return site.field->label == PROTOBUF_C_LABEL_REPEATED;
}

static void *item_at(Site site, size_t index) {
  void *address = member(site, site.field->offset);
  return is_list(site) ? *(uint8_t **)address + index * item_size(site.field->type) : address;
}

static size_t item_count(Site site) {
  const void *quantifier = member(site, site.field->quantifier_offset);
  if (is_list(site)) return *(const size_t *)quantifier;
  if (site.field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
    return *(const uint32_t *)quantifier == site.field->id;
  }
  if (site.field->type == PROTOBUF_C_TYPE_MESSAGE) return *(void **)item_at(site, 0) != NULL;
  return site.field->quantifier_offset == 0 || *(const protobuf_c_boolean *)quantifier;
}

static Status find_sites(Mutation *mutation, ProtobufCMessage *message) {
  TRY(VECTOR_PUSH(&mutation->arena, &mutation->messages, message));
  for (uint32_t i = 0; i < message->descriptor->n_fields; i++) {
    const Site site = {message, &message->descriptor->fields[i]};
    if (item_count(site) > 0) TRY(VECTOR_PUSH(&mutation->arena, &mutation->sites, site));
    for (size_t k = 0; site.field->type == PROTOBUF_C_TYPE_MESSAGE && k < item_count(site); k++) {
      TRY(find_sites(mutation, *(ProtobufCMessage **)item_at(site, k)));
    }
  }
  return OK;
}

static void *random_item(Mutation *mutation, Site site) {
  return item_at(site, random_below(mutation, item_count(site)));
}

// Takes the text of another field, which is how nodes come to be wired differently.
static void borrow_text(Mutation *mutation, Site site, void *item) {
  const bool from_any_field = random_below(mutation, 3) == 0;
  for (int64_t i = 0, seen = 0; i < mutation->sites.count; i++) {
    const Site other = mutation->sites.items[i];
    const bool suits =
        from_any_field ? other.field->type == site.field->type : other.field == site.field;
    if (!suits || item_count(other) == 0 || random_below(mutation, ++seen) != 0) continue;
    memmove(item, random_item(mutation, other), item_size(site.field->type));
  }
}

// A NUL follows the result.
static ProtobufCBinaryData change_bytes(Mutation *mutation, Span bytes) {
  enum { ROOM = 16 };
  uint8_t *changed = ARENA_NEW(&mutation->arena, uint8_t, bytes.size + ROOM + 1);
  if (bytes.size > 0) memcpy(changed, bytes.data, bytes.size);
  const size_t size = LLVMFuzzerMutate(changed, bytes.size, bytes.size + ROOM);
  changed[size] = '\0';
  return (ProtobufCBinaryData){size, changed};
}

// It is a copy, since the other message may hold this one.
static void borrow_message(Mutation *mutation, ProtobufCMessage **item) {
  const ProtobufCMessage *other = random_message(mutation, (*item)->descriptor);
  Span bytes = {0};
  ProtobufCMessage *copy = NULL;
  if (other != NULL && random_below(mutation, 8) > 0) {
    status_free(proto_pack(&mutation->arena, other, &bytes));
  }
  status_free(proto_unpack(&mutation->arena, (*item)->descriptor, bytes, &copy));
  if (copy != NULL) *item = copy;
}

static void change_item(Mutation *mutation, Site site, void *item) {
  const bool heads = random_below(mutation, 2) == 0;
  const int64_t integer = random_below(mutation, 6) == 0 ? (int64_t)random_below(mutation, 100)
                                                         : awkward_integer(mutation);
  switch (site.field->type) {
  case PROTOBUF_C_TYPE_MESSAGE: borrow_message(mutation, item); break;
  case PROTOBUF_C_TYPE_STRING:
    if (heads) borrow_text(mutation, site, item);
    if (!heads) *(char **)item = (char *)change_bytes(mutation, bytes_of(*(char **)item)).data;
    break;
  case PROTOBUF_C_TYPE_BYTES: {
    ProtobufCBinaryData *bytes = item;
    if (heads) borrow_text(mutation, site, item);
    if (!heads) *bytes = change_bytes(mutation, proto_bytes(*bytes));
    break;
  }
  case PROTOBUF_C_TYPE_FLOAT: *(float *)item = (float)awkward_number(mutation); break;
  case PROTOBUF_C_TYPE_DOUBLE: *(double *)item = awkward_number(mutation); break;
  case PROTOBUF_C_TYPE_BOOL: *(protobuf_c_boolean *)item = !*(protobuf_c_boolean *)item; break;
  case PROTOBUF_C_TYPE_ENUM: *(int32_t *)item = (int32_t)random_below(mutation, 25); break;
  default: memcpy(item, &integer, item_size(site.field->type));
  }
}

// Drops an item, or repeats one, at times past the limit on a rank.
static void change_list(Mutation *mutation, Site site) {
  const size_t size = item_size(site.field->type), count = item_count(site);
  const size_t at = random_below(mutation, count);
  const size_t copies = random_below(mutation, 16) == 0 ? 10 + random_below(mutation, 9)
                                                        : 2 * random_below(mutation, 2);
  uint8_t *items = ARENA_NEW(&mutation->arena, uint8_t, (count + copies) * size);
  memcpy(items, item_at(site, 0), at * size);
  for (size_t i = 0; i < copies; i++) memcpy(items + (at + i) * size, item_at(site, at), size);
  memcpy(items + (at + copies) * size, item_at(site, at + 1), (count - at - 1) * size);
  *(uint8_t **)member(site, site.field->offset) = items;
  *(size_t *)member(site, site.field->quantifier_offset) = count + copies - 1;
}

static bool holds_number(Site site) {
  return site.field->type < PROTOBUF_C_TYPE_STRING && strstr(site.field->name, "version") == NULL &&
         !text_equal(site.field->name, "type");
}

void change_any_field(Mutation *mutation) {
  if (mutation->sites.count == 0) return;
  // Numbers are preferred, as a changed name mostly makes a file that is refused at once.
  Site site;
  int32_t draws = 0;
  do {
    site = mutation->sites.items[random_below(mutation, (size_t)mutation->sites.count)];
  } while (!holds_number(site) && ++draws < 8);
  if (item_count(site) == 0) return;
  if (is_list(site) && random_below(mutation, 3) == 0) {
    change_list(mutation, site);
  } else {
    change_item(mutation, site, random_item(mutation, site));
  }
}

size_t mutate_message(const ProtobufCMessageDescriptor *descriptor, Change *change, uint8_t *data,
                      size_t size, size_t capacity, uint32_t seed) {
  Mutation mutation = {.state = seed};
  ProtobufCMessage *message;
  Span changed = {0};
  Status status = proto_unpack(&mutation.arena, descriptor, (Span){data, size}, &message);
  if (status == OK) status = find_sites(&mutation, message);
  if (status == OK && random_below(&mutation, 32) > 0) {
    change(&mutation);
    status = proto_pack(&mutation.arena, message, &changed);
  }
  const bool fits = changed.size > 0 && changed.size <= capacity;
  if (fits) memcpy(data, changed.data, changed.size);
  status_free(status);
  arena_free(&mutation.arena);
  return fits ? changed.size : LLVMFuzzerMutate(data, size, capacity);
}
