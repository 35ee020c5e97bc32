#include "variables/save.h"

static Status save_value(Variable *variable, const char *key, const Region *slice, Writer *writer) {
  Checkpoint *checkpoint;
  const StoredTensor *stored = variable_stored(variable, &checkpoint);
  if (stored != NULL) return writer_copy(writer, key, slice, checkpoint, stored);
  Tensor value;
  TRY(variable_peek(variable, &value));
  Status status = writer_add(writer, key, slice, &value);
  tensor_release(&value);
  return status;
}

Status variable_save(Variable *variable, const char *key, Writer *writer) {
  const Tensor description = variable_description(variable);
  const Part *parts;
  const int64_t count = variable_parts(variable, &parts);
  // TensorFlow cannot put slices of strings together again.
  if (count < 2 || dtype_holds_bytes(description.dtype) || tensor_count(&description) == 0) {
    return save_value(variable, key, NULL, writer);
  }
  for (int64_t i = 0; i < count; i++) {
    TRY(save_value(parts[i].variable, key, &parts[i].region, writer));
  }
  return writer_join_slices(writer, key, &description);
}
