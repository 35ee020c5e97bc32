#include "tensorflow/translators.h"

#define X(family) extern const TranslatorFamily tensorflow_##family##_family;
#include "tensorflow/family_list.h"
#undef X

static const TranslatorFamily *const FAMILIES[] = {
#define X(family) &tensorflow_##family##_family,
#include "tensorflow/family_list.h" // NOLINT(readability-duplicate-include)
#undef X
};

const TranslatorFamily *tensorflow_family(size_t index) {
  return index < COUNT_OF(FAMILIES) ? FAMILIES[index] : NULL;
}

// A hash table, filled on first use. It needs no memory that could run out or leak.
enum { SLOTS = 4096 };
static const Translator *slots[SLOTS];

static const Translator **find_slot(const char *op) {
  size_t at = bytes_hash(bytes_of(op)) % SLOTS;
  while (slots[at] != NULL && !text_equal(slots[at]->op, op)) at = (at + 1) % SLOTS;
  return &slots[at];
}

const Translator *tensorflow_translator(const char *op) {
  static bool filled = false;
  for (size_t f = 0; f < COUNT_OF(FAMILIES) && !filled; f++) {
    for (size_t i = 0; i < FAMILIES[f]->count; i++) {
      *find_slot(FAMILIES[f]->translators[i].op) = &FAMILIES[f]->translators[i];
    }
  }
  filled = true;
  return *find_slot(op);
}
