// Regular expressions over UTF-8, with the conventions of RE2, which TensorFlow uses. PCRE2 runs
// them, and a match that takes too many steps is an error. Patterns are scalar strings.
#ifndef THAW_OPS_REGEX_H
#define THAW_OPS_REGEX_H

#include "ops/builder.h"

// Whether all of each string matches.
Value op_regex_matches(Builder *b, Value x, Value pattern);
// Replaces the first match or all. In the scalar `rewrite`, \0 to \9 stand for the groups.
Value op_regex_replace(Builder *b, Value x, Value pattern, Value rewrite, bool replaces_all);

// Changes the case of every letter that has a single counterpart in Unicode.
Value op_unicode_case(Builder *b, Value x, bool to_upper);

#endif
