#include "base/process.h"

#ifndef _WIN32
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/system_files.h"

extern char **environ;

enum { MOMENT_MILLISECONDS = 50, SOCKET_BUFFER_BYTES = 1 << 20 };

// A socket, since only there can a write to a program that has ended be kept from raising SIGPIPE.
struct Process {
  pid_t id; // 0 once it has been waited for.
  int socket;
};

#ifdef SO_NOSIGPIPE
enum { SEND_FLAGS = 0 };
#else
enum { SEND_FLAGS = MSG_NOSIGNAL };
#endif

static void prepare_socket(int socket) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
#ifdef SO_NOSIGPIPE
  setsockopt(socket, SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
#endif
}

// Gives 0 or an error's number.
static int spawn(const char *path, int socket, pid_t *id) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error != 0) return error;
  error = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  if (error == 0) error = posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
  if (error == 0) {
    error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  char *const arguments[] = {(char *)path, NULL};
  if (error == 0) error = posix_spawn(id, path, &actions, NULL, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static int connect_and_spawn(const char *path, Process *process) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return errno;
  prepare_socket(ends[0]);
  prepare_socket(ends[1]);
  const int error = spawn(path, ends[1], &process->id);
  close(ends[1]);
  if (error != 0) close(ends[0]);
  process->socket = ends[0];
  return error;
}

Status process_start(const char *path, Process **process) {
  TRY_ALLOC(*process = NEW(Process, 1));
  const int error = connect_and_spawn(path, *process);
  if (error == 0) return OK;
  memory_free(*process);
  *process = NULL;
  return fail_on(path, "start", strerror(error));
}

static size_t at_most_one_read(size_t size) {
  return size < MOST_BYTES_PER_READ ? size : MOST_BYTES_PER_READ;
}

bool process_write(Process *process, Span bytes) {
  for (size_t done = 0; done < bytes.size;) {
    const ssize_t count =
        send(process->socket, bytes.data + done, at_most_one_read(bytes.size - done), SEND_FLAGS);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

bool process_read(Process *process, size_t size, uint8_t *bytes) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = read(process->socket, bytes + done, at_most_one_read(size - done));
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

bool process_has_answered(Process *process) {
  return poll(&(struct pollfd){process->socket, POLLIN, 0}, 1, MOMENT_MILLISECONDS) > 0;
}

// Gives 0 if the host has taken the status, as it does by ignoring SIGCHLD.
static int wait_for_end(Process *process) {
  int status = 0;
  while (waitpid(process->id, &status, 0) < 0 && errno == EINTR) continue;
  process->id = 0;
  return status;
}

bool process_was_killed(Process *process) {
  const int status = wait_for_end(process);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

void process_free(Process *process) {
  if (process == NULL) return;
  // Once anyone has waited for it, its id may be another's.
  if (process->id != 0 && waitpid(process->id, NULL, WNOHANG) == 0) {
    kill(process->id, SIGKILL);
    wait_for_end(process);
  }
  close(process->socket);
  memory_free(process);
}
#endif
