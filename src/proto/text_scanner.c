#include "proto/text_scanner.h"

static int32_t current(const Scanner *scanner) {
  return scanner->at < scanner->text.size ? scanner->text.data[scanner->at] : END_OF_TEXT;
}

static bool is_one_of(int32_t byte, const char *symbols) {
  return byte > 0 && strchr(symbols, byte) != NULL;
}

Scanner scanner_start(Span text) {
  const Span mark = bytes_of("\xef\xbb\xbf");
  const bool marked = text.size >= mark.size && bytes_equal((Span){text.data, mark.size}, mark);
  return (Scanner){text, marked ? mark.size : 0};
}

int32_t scanner_peek(Scanner *scanner) {
  for (bool in_comment = false;; scanner->at++) {
    const int32_t byte = current(scanner);
    if (byte == '#' || byte == '\n') in_comment = byte == '#';
    const bool is_space = byte == ' ' || (byte >= '\t' && byte <= '\r');
    if (byte == END_OF_TEXT || !(in_comment || is_space)) return byte;
  }
}

bool scanner_accept(Scanner *scanner, char symbol) {
  if (scanner_peek(scanner) != symbol) return false;
  scanner->at++;
  return true;
}

bool scanner_at_string(Scanner *scanner) {
  return is_one_of(scanner_peek(scanner), "\"'");
}

// From 0 to 35 for a digit or a letter, and 36 for anything else.
static uint32_t digit_value(int32_t byte) {
  if (byte >= '0' && byte <= '9') return (uint32_t)(byte - '0');
  if (byte >= 'a' && byte <= 'z') return (uint32_t)(byte - 'a' + 10);
  return byte >= 'A' && byte <= 'Z' ? (uint32_t)(byte - 'A' + 10) : 36;
}

Span scanner_word(Scanner *scanner) {
  if (scanner_peek(scanner) == END_OF_TEXT) return (Span){0};
  const size_t start = scanner->at;
  while (digit_value(current(scanner)) < 36 || is_one_of(current(scanner), "_.+-/")) scanner->at++;
  return (Span){scanner->text.data + start, scanner->at - start};
}

// Gives how many digits it took.
static int32_t take_digits(Scanner *scanner, uint32_t base, int32_t most, uint32_t *value) {
  int32_t count = 0;
  for (*value = 0; count < most && digit_value(current(scanner)) < base; count++, scanner->at++) {
    *value = *value * base + digit_value(current(scanner));
  }
  return count;
}

static void put_byte(WireWriter *bytes, uint32_t byte) {
  uint8_t *address = wire_extend(bytes, 1);
  if (address != NULL) *address = (uint8_t)byte;
}

static void put_utf8(WireWriter *bytes, uint32_t code) {
  static const uint32_t LEADS[] = {0x00, 0xc0, 0xe0, 0xf0};
  const int32_t trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  put_byte(bytes, LEADS[trailing] | code >> 6 * trailing);
  for (int32_t i = trailing - 1; i >= 0; i--) put_byte(bytes, 0x80 | (code >> 6 * i & 0x3f));
}

// A character past U+FFFF may be written as two `\u` escapes.
static uint32_t join_surrogates(Scanner *scanner, uint32_t high) {
  Scanner ahead = *scanner;
  uint32_t low;
  if (high >> 10 != 0xd800 >> 10 || ahead.text.size - ahead.at < 2) return high;
  if (memcmp(ahead.text.data + ahead.at, "\\u", 2) != 0) return high;
  ahead.at += 2;
  if (take_digits(&ahead, 16, 4, &low) != 4 || low >> 10 != 0xdc00 >> 10) return high;
  *scanner = ahead;
  return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

// Reads what follows a backslash.
static bool take_escape(Scanner *scanner, WireWriter *bytes) {
  static const char LETTERS[] = "abfnrtv\\'\"?", MEANINGS[] = "\a\b\f\n\r\t\v\\'\"?";
  uint32_t value;
  if (take_digits(scanner, 8, 3, &value) > 0) {
    put_byte(bytes, value);
    return true;
  }
  const int32_t letter = current(scanner);
  if (letter != END_OF_TEXT) scanner->at++;
  if (is_one_of(letter, LETTERS)) {
    put_byte(bytes, (uint8_t)MEANINGS[strchr(LETTERS, letter) - LETTERS]);
    return true;
  }
  if (is_one_of(letter, "xX") && take_digits(scanner, 16, 2, &value) > 0) {
    put_byte(bytes, value);
    return true;
  }
  const int32_t length = letter == 'u' ? 4 : 8;
  if (!is_one_of(letter, "uU") || take_digits(scanner, 16, length, &value) != length) return false;
  if (value > 0x10ffff) return false;
  put_utf8(bytes, join_surrogates(scanner, value));
  return true;
}

Status scanner_string(Scanner *scanner, WireWriter *bytes) {
  if (!scanner_at_string(scanner)) return scanner_expected(scanner, "a quoted string");
  while (scanner_at_string(scanner)) {
    const int32_t quote = scanner->text.data[scanner->at++];
    for (int32_t byte; (byte = current(scanner)) != quote;) {
      if (byte == END_OF_TEXT || byte == '\n') return scanner_expected(scanner, "a closing quote");
      scanner->at++;
      if (byte != '\\') {
        put_byte(bytes, (uint32_t)byte);
      } else if (!take_escape(scanner, bytes)) {
        return scanner_expected(scanner, "an escape after the backslash (write \\\\ for one)");
      }
    }
    scanner->at++;
  }
  return OK;
}

Status scanner_expected(const Scanner *scanner, const char *what) {
  double line = 1;
  for (size_t i = 0; i < scanner->at; i++) line += scanner->text.data[i] == '\n';
  return fail(ERROR_FORMAT, "Line %.0f of the text: expected %s%s.", line, what,
              current(scanner) == END_OF_TEXT ? ", but the text ends" : "");
}
