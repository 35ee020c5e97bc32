// TensorFlow's operators by name, for files and for the graph builder alike.
#ifndef THAW_TENSORFLOW_TRANSLATORS_H
#define THAW_TENSORFLOW_TRANSLATORS_H

#include "lowering/translator.h"

typedef struct {
  const char *name;
  const Translator *translators;
  size_t count;
} TranslatorFamily;

// Ends a file in translators/, after its table: `DEFINE_FAMILY(graph, TRANSLATORS);`.
#define DEFINE_FAMILY(family, table)                                                               \
  const TranslatorFamily tensorflow_##family##_family = {#family, table, COUNT_OF(table)}

#define ANY_RANK .flags = TRANSLATES_ANY_RANK

// NULL for an op that thaw does not know.
const Translator *tensorflow_translator(const char *op);

// NULL past the last.
const TranslatorFamily *tensorflow_family(size_t index);

#endif
