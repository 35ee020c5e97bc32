#include "ops/text/letter_case.h"

#include <stdlib.h>

#include "ops/text/spans.h"

enum { CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2, REPLACEMENT_CHARACTER = 0xFFFD };

// A character becomes at most three, and its bytes at most three times as many.
enum { MOST_GROWTH = 3 };

// Each table is in ascending order, and each of its rows starts with one of these.
typedef struct {
  int32_t first, last;
} CodeRange;

// Every `step`th character of the range moves by `shift`, and is followed by any `more`.
typedef struct {
  CodeRange range;
  int32_t step, shift, more[MOST_GROWTH - 1];
} CaseRule;

#include "ops/text/letter_case_tables.h"

static int compare_with_range(const void *code, const void *row) {
  const CodeRange *range = row;
  return *(const int32_t *)code < range->first ? -1 : *(const int32_t *)code > range->last;
}

#define FIND_ROW(table, code)                                                                      \
  bsearch(&(code), table, COUNT_OF(table), sizeof *(table), compare_with_range)

static int32_t next_character(Span text, size_t *offset) {
  const int32_t code = utf8_decode(text, offset);
  return code < 0 ? REPLACEMENT_CHARACTER : code;
}

// Marks and apostrophes are passed over in deciding whether a sigma ends a word.
static bool is_ignorable(int32_t code) {
  return FIND_ROW(CASE_IGNORABLE, code) != NULL;
}

static bool is_cased(int32_t code) {
  return FIND_ROW(CASED, code) != NULL;
}

static bool precedes_letter(Span text, size_t offset) {
  while (offset < text.size) {
    const int32_t code = next_character(text, &offset);
    if (!is_ignorable(code)) return is_cased(code);
  }
  return false;
}

static size_t write_changed(int32_t code, LetterCase wanted, uint8_t *bytes) {
  const CaseRule *rule = wanted == CASE_LOWER ? FIND_ROW(TO_LOWER, code) : FIND_ROW(TO_UPPER, code);
  if (rule == NULL || (code - rule->range.first) % rule->step != 0) return utf8_encode(code, bytes);
  size_t size = utf8_encode(code + rule->shift, bytes);
  for (size_t i = 0; i < COUNT_OF(rule->more) && rule->more[i] != 0; i++) {
    size += utf8_encode(rule->more[i], bytes + size);
  }
  return size;
}

Status utf8_change_case(Arena *arena, Span text, LetterCase wanted, Span *result) {
  uint8_t *bytes;
  TRY(span_allocate(arena, MOST_GROWTH * (int64_t)text.size, &bytes));
  size_t size = 0;
  bool follows_letter = false;
  for (size_t offset = 0; offset < text.size && text.data[offset] != 0;) {
    int32_t code = next_character(text, &offset);
    if (wanted == CASE_LOWER) {
      if (code == CAPITAL_SIGMA && follows_letter && !precedes_letter(text, offset)) {
        code = FINAL_SIGMA;
      }
      if (!is_ignorable(code)) follows_letter = is_cased(code);
    }
    size += write_changed(code, wanted, bytes + size);
  }
  *result = (Span){bytes, size};
  return OK;
}
