// Unicode's lower and upper case, as TensorFlow has them from ICU.
#ifndef THAW_OPS_TEXT_LETTER_CASE_H
#define THAW_OPS_TEXT_LETTER_CASE_H

#include "base/arena.h"

typedef enum { CASE_LOWER, CASE_UPPER } LetterCase;

// As in TensorFlow, a NUL ends the text, and a broken character becomes U+FFFD.
MUST_USE Status utf8_change_case(Arena *arena, Span text, LetterCase wanted, Span *result);

#endif
