#include "base/process.h"

#ifdef _WIN32
#include "base/memory.h"
#include "base/system_files.h"
#include "base/windows_paths.h"

enum { MOMENT_MILLISECONDS = 2, PIPE_BUFFER_BYTES = 1 << 20 };

struct Process {
  HANDLE handle, input, output;
};

static void close_handle(HANDLE handle) {
  if (handle != NULL) CloseHandle(handle);
}

static bool inherit(HANDLE handle) {
  return SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
}

Status process_start(const char *path, Process **process) {
  Process *made;
  TRY_ALLOC(made = NEW(Process, 1));
  WidePath wide;
  STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
  PROCESS_INFORMATION started = {0};
  const bool has_started =
      widen(path, &wide) && CreatePipe(&startup.hStdInput, &made->input, NULL, PIPE_BUFFER_BYTES) &&
      CreatePipe(&made->output, &startup.hStdOutput, NULL, PIPE_BUFFER_BYTES) &&
      inherit(startup.hStdInput) && inherit(startup.hStdOutput) &&
      CreateProcessW(wide.text, NULL, NULL, NULL, TRUE, DETACHED_PROCESS, NULL, NULL, &startup,
                     &started);
  Status status = has_started ? OK : fail_with_code(path, "start", GetLastError());
  close_handle(startup.hStdInput);
  close_handle(startup.hStdOutput);
  close_handle(started.hThread);
  made->handle = started.hProcess;
  if (!has_started) process_free(made);
  *process = has_started ? made : NULL;
  return status;
}

static DWORD at_most_one_read(size_t size) {
  return size < MOST_BYTES_PER_READ ? (DWORD)size : MOST_BYTES_PER_READ;
}

bool process_write(Process *process, Span bytes) {
  DWORD count = 0;
  for (size_t done = 0; done < bytes.size; done += count) {
    const DWORD wanted = at_most_one_read(bytes.size - done);
    if (!WriteFile(process->input, bytes.data + done, wanted, &count, NULL)) return false;
  }
  return true;
}

bool process_read(Process *process, size_t size, uint8_t *bytes) {
  DWORD count = 0;
  for (size_t done = 0; done < size; done += count) {
    const DWORD wanted = at_most_one_read(size - done);
    if (!ReadFile(process->output, bytes + done, wanted, &count, NULL)) return false;
  }
  return true;
}

// Windows cannot wait on a pipe without reading from it.
bool process_has_answered(Process *process) {
  DWORD count = 0;
  if (!PeekNamedPipe(process->output, NULL, 0, NULL, &count, NULL) || count > 0) return true;
  return WaitForSingleObject(process->handle, MOMENT_MILLISECONDS) == WAIT_OBJECT_0;
}

// Windows refuses an allocation, and kills nothing.
bool process_was_killed(Process *process) {
  (void)process;
  return false;
}

void process_free(Process *process) {
  if (process == NULL) return;
  if (process->handle != NULL) TerminateProcess(process->handle, 1);
  close_handle(process->handle);
  close_handle(process->input);
  close_handle(process->output);
  memory_free(process);
}
#endif
