// Reads the named lists that R passes into C variables of the same names:
//
//   SEXP model;
//   double factor;
//   TRY(READ_FIELDS(spec, "objective", FIELD(model), FIELD(factor), MEMBER(trainer, batch_size)));
//
// A field that is missing, misspelt or of the wrong type is an error. A variable may be a SEXP,
// which is borrowed, a `const char *` as text_at() gives it, a bool, an int32_t or a double.
#ifndef THAW_BRIDGE_FIELDS_H
#define THAW_BRIDGE_FIELDS_H

#include <Rinternals.h>
#include <stdbool.h>

#include "base/status.h"

typedef enum {
  FIELD_IS_REQUIRED,
  FIELD_IS_OPTIONAL, // If it is absent or NULL, a SEXP is R's NULL and any other keeps its value.
  FIELD_IS_INDEX,    // An int32_t that R counts from 1. Absent, NULL or NA, it is NOT_FOUND.
} FieldUse;

// At most one of the pointers is set.
typedef struct {
  const char *name;
  FieldUse use;
  SEXP *value;
  const char **text;
  bool *flag;
  int32_t *integer;
  double *number;
} Field;

#define IF_TYPE(Type, variable) _Generic(variable, Type : &(variable), default : NULL)
#define NAMED_FIELD(name, use, variable)                                                           \
  {                                                                                                \
    name, use, IF_TYPE(SEXP, variable), IF_TYPE(const char *, variable), IF_TYPE(bool, variable),  \
        IF_TYPE(int32_t, variable), IF_TYPE(double, variable)                                      \
  }

#define FIELD(variable) NAMED_FIELD(#variable, FIELD_IS_REQUIRED, variable)
#define OPTIONAL_FIELD(variable) NAMED_FIELD(#variable, FIELD_IS_OPTIONAL, variable)
#define MEMBER(owner, member) NAMED_FIELD(#member, FIELD_IS_REQUIRED, (owner)->member)
#define OPTIONAL_MEMBER(owner, member) NAMED_FIELD(#member, FIELD_IS_OPTIONAL, (owner)->member)
#define INDEX_MEMBER(owner, member) NAMED_FIELD(#member, FIELD_IS_INDEX, (owner)->member)
// One that only R reads.
#define R_FIELD(field)                                                                             \
  { .name = #field, .use = FIELD_IS_OPTIONAL }

// Refuses a list that has any other field. `what` names the list in messages.
#define READ_FIELDS(list, what, ...) read_fields(list, what, (const Field[]){__VA_ARGS__, {0}})
MUST_USE Status read_fields(SEXP list, const char *what, const Field fields[]);

// Takes a few fields of a list that R has other uses for. Ask only for required ones, since an
// optional one that is misspelt would pass for one of the others.
#define PICK_FIELDS(list, what, ...) pick_fields(list, what, (const Field[]){__VA_ARGS__, {0}})
MUST_USE Status pick_fields(SEXP list, const char *what, const Field fields[]);

// For optional fields that one kind of list must have. `names` are separated by spaces.
MUST_USE Status require_fields(SEXP list, const char *what, const char *names);

// The index of `name` among `count` choices.
MUST_USE Status find_choice(const char *name, const char *what, const char *const choices[],
                            int32_t count, int32_t *index);

MUST_USE Status fail_unknown_field(const char *name, const char *what);

#endif
