// A variable as bytes, which is how it passes through R's serialize(). docs/stored-form.md has
// the layout.
#ifndef THAW_VARIABLES_STORED_FORM_H
#define THAW_VARIABLES_STORED_FORM_H

#include "base/arena.h"
#include "variables/variable.h"

// The form is `head` followed by `elements`, which may borrow from `value`. The caller releases
// that. A partitioned variable's form has no value, since its parts have theirs.
typedef struct {
  Span head, elements;
  Tensor *value;
} StoredForm;

MUST_USE Status variable_to_stored_form(Arena *arena, Variable *variable, StoredForm *form);
MUST_USE Status variable_from_stored_form(const char *name, Span bytes, Variable **variable);

#endif
