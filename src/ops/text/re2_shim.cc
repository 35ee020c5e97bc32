#include "ops/text/re2_shim.h"

#include <new>

#include <re2/re2.h>

struct Regex {
  explicit Regex(re2::StringPiece pattern) : compiled(pattern, RE2::Quiet) {}
  RE2 compiled;
};

// RE2 takes a null pointer for a group that took no part, so empty text must not be one.
static re2::StringPiece piece_of(const uint8_t *bytes, size_t size) {
  return {size > 0 ? reinterpret_cast<const char *>(bytes) : "", size};
}

Regex *regex_create(const uint8_t *pattern, size_t size) try {
  return new Regex(piece_of(pattern, size));
} catch (const std::bad_alloc &) {
  return nullptr;
}

void regex_destroy(Regex *regex) {
  delete regex;
}

const char *regex_problem(const Regex *regex) {
  return regex->compiled.ok() ? nullptr : regex->compiled.error().c_str();
}

int32_t regex_group_count(const Regex *regex) {
  return 1 + regex->compiled.NumberOfCapturingGroups();
}

RegexOutcome regex_search(const Regex *regex, RegexSearch *search) try {
  const re2::StringPiece text = piece_of(search->text, search->size);
  const RE2::Anchor anchor = search->is_whole ? RE2::ANCHOR_BOTH : RE2::UNANCHORED;
  re2::StringPiece groups[MAX_REGEX_GROUPS];
  if (!regex->compiled.Match(text, search->from, text.size(), anchor, groups,
                             search->group_count)) {
    return REGEX_NO_MATCH;
  }
  for (int32_t i = 0; i < search->group_count; i++) {
    const char *start = groups[i].data() != nullptr ? groups[i].data() : text.data();
    const size_t begin = static_cast<size_t>(start - text.data());
    search->groups[i] = {begin, begin + groups[i].size()};
  }
  return REGEX_MATCH;
} catch (const std::bad_alloc &) {
  return REGEX_NO_MEMORY;
}
