// Numbers as text, and back.
#ifndef THAW_OPS_TEXT_NUMBERS_H
#define THAW_OPS_TEXT_NUMBERS_H

#include "base/arena.h"
#include "tensor/tensor.h"

// The parts of a C conversion, such as "%08.3f".
typedef struct {
  char flag[2];
  char conversion;          // For floats: 'f', 'e' or 'g'.
  int32_t width, precision; // -1 for none.
} NumberFormat;

bool number_can_format(DType dtype);
// One element as text. A string is only padded.
MUST_USE Status number_format(Arena *arena, const NumberFormat *format, const Tensor *x,
                              int64_t index, Span *text);

bool number_can_parse(DType dtype);
// Sets one element from text that holds a number, and white space around it at most.
MUST_USE Status number_parse(Arena *arena, Span text, const Tensor *x, int64_t index);

#endif
