#pragma once

namespace absl {
// Unlike those of <cctype>, these do not depend on the locale.
inline bool ascii_isdigit(unsigned char c) {
  return c >= '0' && c <= '9';
}

inline bool ascii_isalnum(unsigned char c) {
  return ascii_isdigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

inline bool ascii_isspace(unsigned char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}
} // namespace absl
