// Changes a protobuf message field by field, so that it still parses. Changing its bytes would
// seldom get past the decoder.
#ifndef THAW_ENGINE_TESTS_SUPPORT_MUTATE_H
#define THAW_ENGINE_TESTS_SUPPORT_MUTATE_H

#include <protobuf-c/protobuf-c.h>

#include "base/vector.h"

// A field that is present.
typedef struct {
  ProtobufCMessage *owner;
  const ProtobufCFieldDescriptor *field;
} Site;

typedef struct {
  Arena arena;
  uint64_t state;
  VECTOR(Site) sites;
  VECTOR(ProtobufCMessage *) messages;
} Mutation;

typedef void Change(Mutation *mutation);

// Does what libFuzzer asks of LLVMFuzzerCustomMutator().
size_t mutate_message(const ProtobufCMessageDescriptor *descriptor, Change *change, uint8_t *data,
                      size_t size, size_t capacity, uint32_t seed);

void change_any_field(Mutation *mutation);

size_t random_below(Mutation *mutation, size_t count);
// Numbers at which code tends to go wrong.
int64_t awkward_integer(Mutation *mutation);
double awkward_number(Mutation *mutation);
// NULL if there is none of that type.
void *random_message(Mutation *mutation, const ProtobufCMessageDescriptor *descriptor);

#endif
