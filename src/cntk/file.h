// A CNTK v2 model as its file lists it: variables and functions that name one another by uid.
#ifndef THAW_CNTK_FILE_H
#define THAW_CNTK_FILE_H

#include "cntk/dictionary.h"

// The first four bytes of a file past 2 GB, as a little-endian number.
#define LARGE_FILE_MAGIC UINT32_C(0x636E746B)

// Numbered as in files.
typedef enum { KIND_INPUT, KIND_PARAMETER = 2, KIND_CONSTANT, KIND_PLACEHOLDER } VariableKind;

// The axes that come before those of one sample. Each is also their number.
typedef enum { NO_AXES, BATCH_AXIS, BATCH_AND_TIME } DynamicAxes;

typedef struct {
  const char *uid, *name;
  VariableKind kind;
  Tensor sample; // A description. A placeholder's dtype may be unknown.
  DynamicAxes axes;
  bool axes_are_known;
  const char *time_axis; // The name of the sequence axis, which inputs may share.
  bool is_sparse, needs_gradient;
  Cntk__Array *value; // Of a parameter or a constant.
} StoredVariable;

typedef struct {
  const char **items;
  int32_t count;
} Uids;

// What a file says of a user-defined function. Its module is left unread.
typedef struct {
  const char *op_name, *class_name;
  Item *state; // A dictionary.
} StoredUdf;

enum { OP_NUMBER_COMBINE = 44, OP_NUMBER_BLOCK = 57 };

typedef struct {
  const char *uid, *name;
  Uids inputs;
  const StoredUdf *udf; // If it is not NULL, there is no op and no attribute.
  int64_t op;
  const Dictionary *attributes;

  // Blocks only. The body's placeholders stand for the arguments, pairwise.
  const char *label, *root;
  Uids placeholders, arguments;
} StoredFunction;

typedef struct {
  Dictionary *dictionary;
  const char *root;
  StoredVariable *variables;
  StoredFunction *functions;
  int32_t variable_count, function_count;
} ModelFile;

// The result lives in the arena, and borrows nothing from `bytes`.
MUST_USE Status cntk_read_file(Arena *arena, Span bytes, ModelFile *file);

#endif
