#include "base/system_files.h"

#ifdef _WIN32
#include <errno.h>
#include <io.h>
#include <string.h>

#include "base/windows_paths.h"

enum { LARGEST_SECURITY = 1 << 17 };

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
  OVERLAPPED position = {0};
  position.Offset = (DWORD)offset;
  position.OffsetHigh = (DWORD)((uint64_t)offset >> 32);
  DWORD done = 0;
  if (!ReadFile((HANDLE)descriptor, bytes, (DWORD)size, &done, &position) &&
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

// FILE_RENAME_INFO as Windows 10 takes it, with room for the name. Older headers lack these names.
typedef struct {
  DWORD flags;
  HANDLE root;
  DWORD name_bytes;
  wchar_t name[LONGEST_PATH];
} Renaming;

enum {
  RENAME_INFO_EX = 22,
  REPLACE_IF_EXISTS = 0x1,
  POSIX_SEMANTICS = 0x2,
  IGNORE_READONLY = 0x40
};

// Replaces a file that is open or read-only, which NTFS can do and other file systems cannot.
static bool move_as_posix(const char *from, const WidePath *to) {
  Renaming renaming = {.flags = REPLACE_IF_EXISTS | POSIX_SEMANTICS | IGNORE_READONLY};
  const DWORD length = GetFullPathNameW(to->text, LONGEST_PATH, renaming.name, NULL);
  if (length == 0 || length >= LONGEST_PATH) return false;
  renaming.name_bytes = length * sizeof(wchar_t);
  HANDLE file = open_shared(from, DELETE);
  if (file == INVALID_HANDLE_VALUE) return false;
  const bool moved = SetFileInformationByHandle(file, (FILE_INFO_BY_HANDLE_CLASS)RENAME_INFO_EX,
                                                &renaming, sizeof renaming);
  CloseHandle(file);
  return moved;
}

Status system_move(const char *from, const char *to) {
  WidePath source, target;
  if (!widen(from, &source) || !widen(to, &target)) {
    return fail_with_code(to, "write", GetLastError());
  }
  if (MoveFileExW(source.text, target.text, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
    return OK;
  }
  const DWORD code = GetLastError();
  const bool is_denied = code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION;
  return is_denied && move_as_posix(from, &target) ? OK : fail_with_code(to, "write", code);
}

Status system_copy_permissions(const char *original, const char *path) {
  WidePath old, new;
  _Alignas(SECURITY_DESCRIPTOR) uint8_t security[LARGEST_SECURITY];
  DWORD size;
  if (!widen(original, &old) || !widen(path, &new)) {
    return fail_with_code(original, "replace", GetLastError());
  }
  const DWORD kept = FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_HIDDEN;
  const DWORD attributes = GetFileAttributesW(old.text);
  if (attributes == INVALID_FILE_ATTRIBUTES ||
      !SetFileAttributesW(new.text, (attributes & kept) | FILE_ATTRIBUTE_ARCHIVE)) {
    return fail_with_code(original, "keep the permissions of", GetLastError());
  }
  // FAT has no access lists, and a network share may not let its users set them. The new file then
  // has those of its folder.
  if (GetFileSecurityW(old.text, DACL_SECURITY_INFORMATION, security, sizeof security, &size)) {
    SetFileSecurityW(new.text, DACL_SECURITY_INFORMATION, security);
  }
  return OK;
}

// The lock is the file itself, opened with no sharing.
Status system_lock(const char *path, Descriptor *descriptor) {
  WidePath wide;
  *descriptor = CLOSED;
  if (!widen(path, &wide)) return fail_with_code(path, "create", GetLastError());
  HANDLE file = CreateFileW(wide.text, GENERIC_WRITE | DELETE, 0, NULL, OPEN_ALWAYS,
                            FILE_FLAG_DELETE_ON_CLOSE, NULL);
  if (file != INVALID_HANDLE_VALUE) {
    *descriptor = (Descriptor)file;
    return OK;
  }
  const DWORD code = GetLastError();
  return code == ERROR_SHARING_VIOLATION ? OK : fail_with_code(path, "create", code);
}

void system_unlock(const char *path, Descriptor descriptor) {
  (void)path;
  system_close(descriptor);
}
#endif
