#include "base/system_files.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <errno.h>
#include <io.h>
#include <string.h>
#include <windows.h>

enum { LONGEST_PATH = 32767, LONGEST_REASON = 256 };

static const wchar_t ASIDE_SUFFIX[] = L".replaced";

typedef struct {
  wchar_t text[LONGEST_PATH + COUNT_OF(ASIDE_SUFFIX)];
} WidePath;

// R's native encoding on Windows is UTF-8.
static bool widen(const char *path, WidePath *wide) {
  return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide->text, LONGEST_PATH) > 0;
}

static Status fail_with_code(const char *path, const char *action, DWORD code) {
  wchar_t wide[LONGEST_REASON];
  char reason[3 * LONGEST_REASON] = "";
  const DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS;
  DWORD length = FormatMessageW(flags, NULL, code, 0, wide, LONGEST_REASON, NULL);
  while (length > 0 && wcschr(L". \r\n", wide[length - 1]) != NULL) length--;
  WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, reason, sizeof reason - 1, NULL, NULL);
  if (length == 0) snprintf(reason, sizeof reason, "Windows error %lu", code);
  return fail_on(path, action, reason);
}

// Takes folders too, and keeps nobody from moving or removing the file.
static HANDLE open_shared(const char *path, DWORD access) {
  WidePath wide;
  if (!widen(path, &wide)) return INVALID_HANDLE_VALUE;
  return CreateFileW(wide.text, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                     NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

Status system_open(const char *path, Descriptor *descriptor, int64_t *size) {
  HANDLE file = open_shared(path, GENERIC_READ);
  if (file == INVALID_HANDLE_VALUE) return fail_with_code(path, "open", GetLastError());
  BY_HANDLE_FILE_INFORMATION facts;
  if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &facts) ||
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    CloseHandle(file);
    return fail_on(path, "read", "it is not an ordinary file");
  }
  *descriptor = (Descriptor)file;
  *size = (int64_t)((uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow);
  return OK;
}

void system_close(Descriptor descriptor) {
  CloseHandle((HANDLE)descriptor);
}

Status system_read(const char *path, Descriptor descriptor, int64_t offset, size_t size,
                   uint8_t *bytes, size_t *count) {
  OVERLAPPED place = {0};
  place.Offset = (DWORD)offset;
  place.OffsetHigh = (DWORD)((uint64_t)offset >> 32);
  DWORD done = 0;
  if (!ReadFile((HANDLE)descriptor, bytes, (DWORD)size, &done, &place) &&
      GetLastError() != ERROR_HANDLE_EOF) {
    return fail_with_code(path, "read", GetLastError());
  }
  *count = done;
  return OK;
}

static bool find_facts(const char *path, BY_HANDLE_FILE_INFORMATION *facts) {
  HANDLE file = open_shared(path, FILE_READ_ATTRIBUTES);
  if (file == INVALID_HANDLE_VALUE) return false;
  const bool found = GetFileInformationByHandle(file, facts);
  CloseHandle(file);
  return found;
}

bool system_same_file(const char *path, const char *other) {
  BY_HANDLE_FILE_INFORMATION a, b;
  return find_facts(path, &a) && find_facts(other, &b) &&
         a.dwVolumeSerialNumber == b.dwVolumeSerialNumber && a.nFileIndexHigh == b.nFileIndexHigh &&
         a.nFileIndexLow == b.nFileIndexLow;
}

Status system_create(const char *path, FILE **stream) {
  WidePath wide;
  if (!widen(path, &wide)) return fail_with_code(path, "create", GetLastError());
  *stream = _wfopen(wide.text, L"wb");
  return *stream != NULL ? OK : fail_on(path, "create", strerror(errno));
}

bool system_sync(FILE *stream) {
  return _commit(_fileno(stream)) == 0;
}

// A file that is open cannot be replaced, but it can be moved away and removed.
static DWORD replace_open_file(const WidePath *from, const WidePath *to) {
  WidePath aside = *from;
  wcscat(aside.text, ASIDE_SUFFIX);
  if (!MoveFileW(to->text, aside.text)) return GetLastError();
  if (MoveFileW(from->text, to->text)) {
    DeleteFileW(aside.text);
    return ERROR_SUCCESS;
  }
  const DWORD code = GetLastError();
  MoveFileW(aside.text, to->text);
  return code;
}

Status system_move(const char *from, const char *to) {
  WidePath source, target;
  if (widen(from, &source) && widen(to, &target) &&
      MoveFileExW(source.text, target.text, MOVEFILE_REPLACE_EXISTING)) {
    return OK;
  }
  DWORD code = GetLastError();
  if ((code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION) &&
      (GetFileAttributesW(target.text) & FILE_ATTRIBUTE_DIRECTORY) == 0) {
    code = replace_open_file(&source, &target);
  }
  return code == ERROR_SUCCESS ? OK : fail_with_code(to, "write", code);
}
#endif
