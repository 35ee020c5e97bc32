// Paths and errors as Windows wants them. Only the files for that system include this.
#ifndef THAW_BASE_WINDOWS_PATHS_H
#define THAW_BASE_WINDOWS_PATHS_H

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/system_files.h"

enum { LONGEST_PATH = 32767, LONGEST_REASON = 256 };

typedef struct {
  wchar_t text[LONGEST_PATH];
} WidePath;

// R's native encoding is UTF-8 from Windows 10 version 1903, and the system's code page before
// that.
static inline bool widen(const char *path, WidePath *wide) {
  const DWORD strictly = MB_ERR_INVALID_CHARS;
  return MultiByteToWideChar(CP_UTF8, strictly, path, -1, wide->text, LONGEST_PATH) > 0 ||
         MultiByteToWideChar(CP_ACP, strictly, path, -1, wide->text, LONGEST_PATH) > 0;
}

static inline Status fail_with_code(const char *path, const char *action, DWORD code) {
  wchar_t wide[LONGEST_REASON];
  char reason[3 * LONGEST_REASON] = "";
  const DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS;
  DWORD length = FormatMessageW(flags, NULL, code, 0, wide, LONGEST_REASON, NULL);
  while (length > 0 && wcschr(L". \r\n", wide[length - 1]) != NULL) length--;
  WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, reason, sizeof reason - 1, NULL, NULL);
  if (length == 0) snprintf(reason, sizeof reason, "Windows error %lu", code);
  return fail_on(path, action, reason);
}
#endif

#endif
