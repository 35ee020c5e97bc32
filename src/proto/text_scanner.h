// The tokens of protobuf's text format. Each function first skips spaces and comments.
#ifndef THAW_PROTO_TEXT_SCANNER_H
#define THAW_PROTO_TEXT_SCANNER_H

#include "proto/wire.h"

typedef struct {
  Span text;
  size_t at;
} Scanner;

enum { END_OF_TEXT = -1 };

Scanner scanner_start(Span text);

// The next byte, or END_OF_TEXT.
int32_t scanner_peek(Scanner *scanner);
// Takes the next byte if it is `symbol`.
bool scanner_accept(Scanner *scanner, char symbol);
bool scanner_at_string(Scanner *scanner);

// A name, a number or a type's URL. It is empty if something else comes next.
Span scanner_word(Scanner *scanner);
// Writes the bytes that a run of quoted strings stands for.
MUST_USE Status scanner_string(Scanner *scanner, WireWriter *bytes);

// An ERROR_FORMAT that says what the present line should have held.
MUST_USE Status scanner_expected(const Scanner *scanner, const char *what);

#endif
