// Regular expressions over UTF-8, run by RE2 as they are in TensorFlow. Patterns are scalar
// strings.
#ifndef THAW_OPS_TEXT_REGEX_H
#define THAW_OPS_TEXT_REGEX_H

#include "ops/core/builder.h"

// Whether all of each string matches.
Value op_regex_matches(Builder *b, Value x, Value pattern);
// Replaces the first match or all. In the scalar `rewrite`, \0 to \9 stand for the groups.
Value op_regex_replace(Builder *b, Value x, Value pattern, Value rewrite, bool replaces_all);

#endif
