// The one place where a weight, or any other state of a model, lives.
#ifndef THAW_VARIABLES_VARIABLE_H
#define THAW_VARIABLES_VARIABLE_H

#include "checkpoint/checkpoint.h"

// Reference-counted. Only the main thread uses it.
typedef struct Variable Variable;

// What changes a variable in training.
typedef enum {
  VARIABLE_WEIGHT,    // An optimizer's step, if it is trainable.
  VARIABLE_STATISTIC, // The batches: it is a moving average, which predicting leaves alone.
  VARIABLE_STATE,     // Only the model itself, as it runs, whether or not it is being trained.
} VariableRole;

// A variable with no value yet. Every value that it takes must fit `shape`, which may be partial.
MUST_USE Status variable_create(const char *name, DType dtype, const Shape *shape,
                                Variable **variable);
Variable *variable_retain(Variable *variable);
void variable_release(Variable *variable);

const char *variable_name(const Variable *variable);
// Its dtype and the shape that it was created with.
Tensor variable_description(const Variable *variable);
bool variable_has_value(const Variable *variable);

// A new variable is a weight.
VariableRole variable_role(const Variable *variable);
void variable_set_role(Variable *variable, VariableRole role);

// Changes whenever the value does.
uint64_t variable_version(const Variable *variable);

// Shares the present value, which later assignments leave as it is.
MUST_USE Status variable_read(Variable *variable, Tensor *value);
// Shares `value`, which must have the variable's dtype and fit its shape.
MUST_USE Status variable_assign(Variable *variable, const Tensor *value);
// Lends the value to be changed in place, until the next call on the variable.
MUST_USE Status variable_edit(Variable *variable, Tensor **value);

// Refuses a description whose dtype or shape variable_assign() would refuse.
MUST_USE Status variable_check_fit(const Variable *variable, const Tensor *value);

// As variable_read(), but a value that has to be fetched or put together is not kept.
MUST_USE Status variable_peek(Variable *variable, Tensor *value);
// The dtype and shape of the present value, or the variable's own if it has none.
Tensor variable_value_description(const Variable *variable);
// The bytes that the present value takes, or UNKNOWN.
int64_t variable_byte_size(const Variable *variable);

MUST_USE Status variable_rename(Variable *variable, const char *name);

// Gives a variable the value of another of the same description. Neither sees the other's later
// changes, and nothing is read or copied until then. Neither may be partitioned.
MUST_USE Status variable_assign_from(Variable *variable, Variable *source);

// A variable with a checkpoint's tensor as its value, which is read when it is first needed.
MUST_USE Status variable_create_stored(const char *name, Checkpoint *checkpoint,
                                       const StoredTensor *stored, Variable **variable);
// The tensor and its checkpoint, or NULL once the value is in memory.
const StoredTensor *variable_stored(const Variable *variable, Checkpoint **checkpoint);

typedef struct {
  Variable *variable;
  Region region;
} Part;

// A variable whose value is that of its parts, which it retains. They must have one dtype and
// cover `shape` exactly. All of the functions above work on the whole, and on each part.
MUST_USE Status variable_create_partitioned(const char *name, const Shape *shape, const Part *parts,
                                            int64_t count, Variable **variable);
// Gives their number, which is 0 for a plain variable.
int64_t variable_parts(const Variable *variable, const Part **parts);

#endif
