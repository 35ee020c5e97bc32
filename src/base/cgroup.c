// /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo says
// where, and from which group down, each hierarchy is mounted. See cgroups(7) and proc(5).
#include "base/cgroup.h"
#include "base/counts.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Linux's PATH_MAX, and room for a line that holds two paths.
enum { MAX_PATH_BYTES = 4096, MAX_LINE_BYTES = 3 * MAX_PATH_BYTES };

typedef enum { CGROUP_V1, CGROUP_V2 } CgroupVersion;

static FILE *open_in(const char *folder, const char *name) {
  char path[MAX_PATH_BYTES];
  const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
  return length < (int)sizeof path ? fopen(path, "r") : NULL;
}

// Gives the text up to the separator, and moves `rest` past it.
static char *next_field(char **rest, const char *separators) {
  char *field = *rest;
  *rest += strcspn(field, separators);
  if (**rest != '\0') *(*rest)++ = '\0';
  return field;
}

static bool lists_memory(char *names) {
  while (*names != '\0') {
    if (strcmp(next_field(&names, ","), "memory") == 0) return true;
  }
  return false;
}

// The number after `key` at the start of a line. INT64_MAX if there is none, as for v2's "max".
static int64_t read_limit(const char *folder, const char *name, const char *key) {
  FILE *file = open_in(folder, name);
  if (file == NULL) return INT64_MAX;
  int64_t bytes = 0;
  char line[128];
  while (bytes == 0 && fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, key, strlen(key)) == 0) bytes = strtoll(line + strlen(key), NULL, 10);
  }
  fclose(file);
  return bytes > 0 ? bytes : INT64_MAX;
}

// Under v1 the kernel works out what the groups above impose, even those that are not mounted.
static int64_t v1_limit(const char *folder) {
  return smaller(read_limit(folder, "memory.limit_in_bytes", ""),
                 read_limit(folder, "memory.stat", "hierarchical_memory_limit "));
}

// Walks up to the mount point, which is the first `top` bytes of `folder`. Under v1 a group's limit
// binds those inside it unless `memory.use_hierarchy` is 0, and memory.stat then tells.
static int64_t limit_along(CgroupVersion version, char *folder, size_t top) {
  int64_t limit = INT64_MAX;
  for (;;) {
    if (version == CGROUP_V2) {
      limit = smaller(limit, read_limit(folder, "memory.max", ""));
    } else {
      limit = smaller(limit, v1_limit(folder));
      if (read_limit(folder, "memory.stat", "hierarchical_memory_limit ") != INT64_MAX) break;
    }
    char *slash = strrchr(folder + top, '/');
    if (slash == NULL) break;
    *slash = '\0';
  }
  return limit;
}

// mountinfo writes a space, a tab, a newline and a backslash in octal, as "\040".
static char *unescaped(char *path) {
  char *to = path;
  for (const char *from = path; *from != '\0'; to++) {
    const bool is_octal = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
    *to = is_octal ? (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0')) : *from;
    from += is_octal ? 4 : 1;
  }
  *to = '\0';
  return path;
}

// The part of `group` below the group that is mounted, or NULL if it is not inside that. In a
// cgroup namespace, the path of a group outside it starts with "/..".
static const char *path_below(const char *group, const char *mounted) {
  const size_t length = strcmp(mounted, "/") == 0 ? 0 : strlen(mounted);
  if (strncmp(group, mounted, length) != 0) return NULL;
  const char *rest = group + length;
  const bool is_outside = strcmp(rest, "/..") == 0 || strncmp(rest, "/../", 4) == 0;
  return !is_outside && (*rest == '/' || *rest == '\0') ? rest : NULL;
}

// A line is "id parent device mounted-group mount-point options [tags] - type source options".
static int64_t limit_in_mount(const char *root, CgroupVersion version, const char *group,
                              char *line) {
  char *tail = strstr(line, " - ");
  if (tail == NULL) return INT64_MAX;
  tail += strlen(" - ");
  if (strcmp(next_field(&tail, " "), version == CGROUP_V2 ? "cgroup2" : "cgroup") != 0) {
    return INT64_MAX;
  }
  next_field(&tail, " ");
  if (version == CGROUP_V1 && !lists_memory(next_field(&tail, " \n"))) return INT64_MAX;
  for (int32_t i = 0; i < 3; i++) next_field(&line, " ");
  const char *below = path_below(group, unescaped(next_field(&line, " ")));
  const char *mount_point = unescaped(next_field(&line, " "));
  if (below == NULL) return INT64_MAX;
  char folder[MAX_PATH_BYTES];
  const int length = snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, below);
  if (length >= (int)sizeof folder) return INT64_MAX;
  return limit_along(version, folder, strlen(root) + strlen(mount_point));
}

static int64_t limit_of_group(const char *root, CgroupVersion version, const char *group) {
  FILE *mounts = open_in(root, "proc/self/mountinfo");
  if (mounts == NULL) return INT64_MAX;
  int64_t limit = INT64_MAX;
  char line[MAX_LINE_BYTES];
  while (fgets(line, sizeof line, mounts) != NULL) {
    limit = smaller(limit, limit_in_mount(root, version, group, line));
  }
  fclose(mounts);
  return limit;
}

// A line is "hierarchy:controllers:group". That of v2 has the hierarchy 0.
int64_t cgroup_memory_limit(const char *root) {
  FILE *groups = open_in(root, "proc/self/cgroup");
  if (groups == NULL) return INT64_MAX;
  int64_t limit = INT64_MAX;
  char line[MAX_LINE_BYTES];
  while (fgets(line, sizeof line, groups) != NULL) {
    char *rest = line;
    const CgroupVersion version = strcmp(next_field(&rest, ":"), "0") == 0 ? CGROUP_V2 : CGROUP_V1;
    if (lists_memory(next_field(&rest, ":")) || version == CGROUP_V2) {
      limit = smaller(limit, limit_of_group(root, version, next_field(&rest, "\n")));
    }
  }
  fclose(groups);
  return limit;
}
