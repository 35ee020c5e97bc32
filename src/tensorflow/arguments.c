#include "tensorflow/arguments.h"

#include <stdlib.h>

#include "base/crc32c.h"
#include "proto/unpack.h"
#include "proto/wire.h"

typedef Tf__StructuredValue Python;
typedef Tf__StructuredValue__Sequence Sequence;
typedef Tf__StructuredValue__DictEntry Entry;
typedef Tf__SavedObject__FunctionSpec Spec;

// What is neither a list nor a tuple has no items.
static const Sequence *items_of(const Python *x) {
  static const Sequence NONE = TF__STRUCTURED_VALUE__SEQUENCE__INIT;
  if (x == NULL) return &NONE;
  return x->list_value != NULL ? x->list_value : x->tuple_value != NULL ? x->tuple_value : &NONE;
}

typedef struct {
  Entry *const *items;
  size_t count;
} Entries;

// Those of a dictionary or of a named tuple.
static Entries entries_of(const Python *x) {
  if (x != NULL && x->dict_value != NULL)
    return (Entries){x->dict_value->fields, x->dict_value->n_fields};
  if (x == NULL || x->named_tuple_value == NULL) return (Entries){0};
  return (Entries){x->named_tuple_value->values, x->named_tuple_value->n_values};
}

static const Python *entry_of(const Python *x, const char *key) {
  const Entries entries = entries_of(x);
  for (size_t i = 0; i < entries.count; i++) {
    if (text_equal(entries.items[i]->key, key)) return entries.items[i]->value;
  }
  return NULL;
}

static bool holds_tensor(const Python *x) {
  bool holds = x != NULL && (x->tensor_spec_value != NULL || x->type_spec_value != NULL);
  for (size_t i = 0; i < items_of(x)->n_values; i++)
    holds = holds || holds_tensor(items_of(x)->values[i]);
  for (size_t i = 0; i < entries_of(x).count; i++)
    holds = holds || holds_tensor(entries_of(x).items[i]->value);
  return holds;
}

// Values as text ---------------------------------------------------------------------------------

static void put(WireWriter *text, const char *more) {
  if (more == NULL) text->failed = true;
  if (more != NULL) wire_put_bytes(text, bytes_of(more));
}

static Status put_value(WireWriter *text, const Python *x);

static int compare_keys(const void *a, const void *b) {
  return strcmp((*(Entry *const *)a)->key, (*(Entry *const *)b)->key);
}

// A file keeps them in no fixed order.
static Status put_entries(WireWriter *text, Entries entries) {
  Entry **sorted;
  TRY_ALLOC(sorted = ARENA_COPY(text->arena, entries.items, entries.count));
  qsort(sorted, entries.count, sizeof *sorted, compare_keys);
  put(text, "{");
  for (size_t i = 0; i < entries.count; i++) {
    put(text, arena_format(text->arena, "%s'%s': ", i > 0 ? ", " : "", sorted[i]->key));
    TRY(put_value(text, sorted[i]->value));
  }
  put(text, "}");
  return OK;
}

static Status put_items(WireWriter *text, const Sequence *items) {
  put(text, "[");
  for (size_t i = 0; i < items->n_values; i++) {
    put(text, i > 0 ? ", " : "");
    TRY(put_value(text, items->values[i]));
  }
  put(text, "]");
  return OK;
}

// Such as a dtype or a shape, which need only be told apart.
static Status put_other(WireWriter *text, const Python *x) {
  Span bytes;
  TRY(proto_pack(text->arena, &x->base, &bytes));
  put(text, arena_format(text->arena, "<%08x>", (unsigned)crc32c_extend(0, bytes)));
  return OK;
}

static const char *real_text(Arena *arena, double number) {
  const char *brief = arena_format(arena, "%.15g", number);
  return brief != NULL && strtod(brief, NULL) == number ? brief
                                                        : arena_format(arena, "%.17g", number);
}

static Status put_value(WireWriter *text, const Python *x) {
  if (x == NULL || x->none_value != NULL) {
    put(text, "None");
  } else if (x->flag_case != TF__STRUCTURED_VALUE__FLAG__NOT_SET) {
    put(text, x->bool_value ? "True" : "False");
  } else if (x->integer_case != TF__STRUCTURED_VALUE__INTEGER__NOT_SET) {
    put(text, arena_format(text->arena, "%lld", (long long)x->int64_value));
  } else if (x->real_case != TF__STRUCTURED_VALUE__REAL__NOT_SET) {
    put(text, real_text(text->arena, x->float64_value));
  } else if (x->list_value != NULL || x->tuple_value != NULL) {
    return put_items(text, items_of(x));
  } else if (x->dict_value != NULL || x->named_tuple_value != NULL) {
    return put_entries(text, entries_of(x));
  } else if (x->base.n_unknown_fields > 0) {
    return put_other(text, x);
  } else {
    put(text, arena_format(text->arena, "'%s'", x->string_value));
  }
  return OK;
}

static Status value_text(Arena *arena, const Python *x, const char **result) {
  WireWriter text = {.arena = arena};
  Span bytes;
  TRY(put_value(&text, x));
  TRY(wire_written(&text, &bytes));
  TRY_ALLOC(*result = arena_text(arena, bytes));
  return OK;
}

// Parameters -------------------------------------------------------------------------------------

static const Python *spec_field(const Spec *spec, const char *name) {
  return entry_of(spec != NULL ? spec->fullargspec : NULL, name);
}

// A trace has no argument for `self`.
static int64_t skipped_parameters(const Spec *spec) {
  const Sequence *names = items_of(spec_field(spec, "args"));
  return names->n_values > 0 &&
         (spec->is_method || text_equal(names->values[0]->string_value, "self"));
}

int64_t argument_position(const Spec *spec, const char *name) {
  const Sequence *names = items_of(spec_field(spec, "args"));
  for (int64_t first = skipped_parameters(spec), i = first; i < (int64_t)names->n_values; i++) {
    if (text_equal(names->values[i]->string_value, name)) return i - first;
  }
  return NOT_FOUND;
}

static const char *name_at(const Spec *spec, int64_t position) {
  const Sequence *names = items_of(spec_field(spec, "args"));
  const size_t index = (size_t)(position + skipped_parameters(spec));
  return index < names->n_values ? names->values[index]->string_value : "*";
}

// The defaults are those of the last parameters.
static const Python *default_at(const Spec *spec, int64_t position) {
  const Sequence *defaults = items_of(spec_field(spec, "defaults"));
  const int64_t from_end =
      (int64_t)items_of(spec_field(spec, "args"))->n_values - skipped_parameters(spec) - position;
  const bool has_one = from_end > 0 && from_end <= (int64_t)defaults->n_values;
  return has_one ? defaults->values[(int64_t)defaults->n_values - from_end] : NULL;
}

static Status add_option(const char *name, const Python *value, const Python *usual, Arena *arena,
                         Options *options) {
  if (holds_tensor(value)) return OK;
  Option option = {.name = name};
  TRY(value_text(arena, value, &option.value));
  if (usual != NULL) TRY(value_text(arena, usual, &option.usual));
  return usual != NULL && text_equal(option.value, option.usual)
             ? OK
             : VECTOR_PUSH(arena, options, option);
}

// The arguments are a pair: a tuple of those given by position, and a dictionary of the others.
Status trace_options(const Trace *trace, const Spec *spec, Arena *arena, Options *options) {
  const Sequence *pair = items_of(trace->canonicalized_input_signature);
  if (pair->n_values != 2) return OK;
  const Sequence *placed = items_of(pair->values[0]);
  for (int64_t i = 0; i < (int64_t)placed->n_values; i++) {
    TRY(add_option(name_at(spec, i), placed->values[i], default_at(spec, i), arena, options));
  }
  const Entries named = entries_of(pair->values[1]);
  for (size_t i = 0; i < named.count; i++) {
    const char *name = named.items[i]->key;
    const int64_t position = argument_position(spec, name);
    const Python *usual = position != NOT_FOUND
                              ? default_at(spec, position)
                              : entry_of(spec_field(spec, "kwonlydefaults"), name);
    TRY(add_option(name, named.items[i]->value, usual, arena, options));
  }
  return OK;
}
