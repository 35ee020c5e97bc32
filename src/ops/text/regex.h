// Regular expressions over UTF-8, with the conventions of RE2, which TensorFlow uses. PCRE2 runs
// them, and a match that takes too many steps is an error. Patterns are scalar strings. Unlike
// in RE2, \s also matches a vertical tab, and \v any line break.
#ifndef THAW_OPS_TEXT_REGEX_H
#define THAW_OPS_TEXT_REGEX_H

#include "ops/core/builder.h"

// Whether all of each string matches.
Value op_regex_matches(Builder *b, Value x, Value pattern);
// Replaces the first match or all. In the scalar `rewrite`, \0 to \9 stand for the groups.
Value op_regex_replace(Builder *b, Value x, Value pattern, Value rewrite, bool replaces_all);

// Unicode's lower case, for the letters that the installed PCRE2 knows.
Value op_unicode_lower(Builder *b, Value x);

#endif
