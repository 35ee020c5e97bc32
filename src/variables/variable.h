// The one place where a weight, or any other state of a model, lives.
#ifndef THAW_VARIABLES_VARIABLE_H
#define THAW_VARIABLES_VARIABLE_H

#include "tensor/tensor.h"

// Counted. Only the main thread uses it.
typedef struct Variable Variable;

// A variable with no value yet. Every value that it takes must fit `shape`, which may be partial.
MUST_USE Status variable_create(const char *name, DType dtype, const Shape *shape,
                                Variable **variable);
Variable *variable_retain(Variable *variable);
void variable_release(Variable *variable);

const char *variable_name(const Variable *variable);
// Its dtype and the shape that it was created with.
Tensor variable_description(const Variable *variable);
bool variable_has_value(const Variable *variable);

// Changes whenever the value does.
uint64_t variable_version(const Variable *variable);

// Shares the present value, which later assignments leave as it is.
MUST_USE Status variable_read(Variable *variable, Tensor *value);
// Shares `value`, which must have the variable's dtype and fit its shape.
MUST_USE Status variable_assign(Variable *variable, const Tensor *value);
// Lends the value to be changed in place, until the next call on the variable.
MUST_USE Status variable_edit(Variable *variable, Tensor **value);

#endif
