#pragma once

#include <cstdio>
#include <string>

namespace absl {
template <typename T> T for_printf(T value) {
  return value;
}

inline const char *for_printf(const std::string &text) {
  return text.c_str();
}

inline std::string StrFormat(const char *text) {
  return text;
}

template <typename... Values> std::string StrFormat(const char *format, const Values &...values) {
  std::string text(std::snprintf(nullptr, 0, format, for_printf(values)...), '\0');
  std::snprintf(text.data(), text.size() + 1, format, for_printf(values)...);
  return text;
}
} // namespace absl

// Only RE2's debugging code prints. This drops the arguments, so that nothing refers to stderr.
#define FPrintF(...) StrFormat("")
