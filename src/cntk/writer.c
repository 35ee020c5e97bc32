#include "cntk/writer.h"

#include "base/host.h"
#include "cntk/array.h"
#include "proto/wire.h"

static Status update_parameter(Arena *arena, const StoredVariable *parameter,
                               const Source *source) {
  const Binding *binding = source_find_binding(source, parameter->uid);
  if (binding == NULL) return OK;
  Tensor value = {0};
  Status status = variable_peek(binding->variable, &value);
  if (status == OK) status = stored_array_write(arena, parameter->value, &value);
  tensor_release(&value);
  TRY(status_context(status, "Can't write parameter `%s`.", parameter->uid));
  return host_check_interrupt(tensor_count(&value));
}

static Status write_large_file(Arena *arena, const ModelFile *file, OutputFile *output) {
  Span *arrays, header, message;
  TRY_ALLOC(arrays = ARENA_NEW(arena, Span, file->variable_count));
  for (int32_t i = 0; i < file->variable_count; i++) {
    Cntk__Array *array = file->variables[i].value;
    if (array != NULL) TRY(stored_array_detach(arena, array, &arrays[i]));
  }
  TRY(proto_pack(arena, &file->dictionary->base, &message));
  WireWriter writer = {.arena = arena};
  wire_put_fixed32(&writer, LARGE_FILE_MAGIC);
  wire_put_fixed32(&writer, (uint32_t)message.size);
  TRY(wire_written(&writer, &header));
  TRY(output_write(output, header));
  TRY(output_write(output, message));
  for (int32_t i = 0; i < file->variable_count; i++) TRY(output_write(output, arrays[i]));
  return OK;
}

Status cntk_write_file(Arena *arena, const ModelFile *file, const Source *source,
                       OutputFile *output) {
  for (int32_t i = 0; i < file->variable_count; i++) {
    const StoredVariable *variable = &file->variables[i];
    // The statistics of batch normalization are constants that have a binding.
    if (variable->value != NULL) TRY(update_parameter(arena, variable, source));
  }
  const ProtobufCMessage *dictionary = &file->dictionary->base;
  if (protobuf_c_message_get_packed_size(dictionary) >= MAX_MESSAGE_SIZE) {
    return write_large_file(arena, file, output);
  }
  Span message;
  TRY(proto_pack(arena, dictionary, &message));
  return output_write(output, message);
}
