// The part of RE2, a C++ library, that thaw needs, as C. No exception passes through these.
#ifndef THAW_OPS_TEXT_RE2_SHIM_H
#define THAW_OPS_TEXT_RE2_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Regex Regex;

// With RE2's default options, as TensorFlow has them. NULL if memory ran out.
Regex *regex_create(const uint8_t *pattern, size_t size);
void regex_destroy(Regex *regex);

// Why the pattern is not valid, or NULL if it is.
const char *regex_problem(const Regex *regex);
// The whole match counts as group 0.
int32_t regex_group_count(const Regex *regex);

enum { MAX_REGEX_GROUPS = 10 }; // A rewrite names one by a digit.

typedef struct {
  size_t begin, end; // Equal for a group that took no part.
} RegexGroup;

typedef struct {
  const uint8_t *text;
  size_t size, from;
  bool is_whole;       // The match must be all of the text.
  int32_t group_count; // How many are wanted. Fewer are found faster.
  RegexGroup groups[MAX_REGEX_GROUPS];
} RegexSearch;

typedef enum { REGEX_NO_MATCH, REGEX_MATCH, REGEX_NO_MEMORY } RegexOutcome;

// Fills the groups of the first match, in time that is linear in the text.
RegexOutcome regex_search(const Regex *regex, RegexSearch *search);

#ifdef __cplusplus
}
#endif

#endif
