// Finds memory limits in folders that mock /proc and /sys.
#define _XOPEN_SOURCE 700 // NOLINT(bugprone-reserved-identifier)

#include "base/cgroup.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "checks.h"

#define GROUPS "/proc/self/cgroup"
#define MOUNTS "/proc/self/mountinfo"
#define V2_MOUNT "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNT(group)                                                                            \
  "35 25 0:30 " group " /sys/fs/cgroup/cpu rw shared:14 - cgroup cgroup rw,cpu,cpuacct\n"          \
  "36 25 0:31 " group " /sys/fs/cgroup/memory rw shared:15 master:3 - cgroup cgroup rw,memory\n"
#define V1_UNLIMITED "9223372036854771712\n"

static void write_file(char *path, const char *text) {
  for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  FILE *file = fopen(path, "w");
  if (CHECK(file != NULL)) CHECK(fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status;
  (void)kind;
  (void)walk;
  return remove(path);
}

// `files` are pairs of a path and its text, up to a NULL.
static int64_t limit_with(const char *const files[]) {
  char root[] = "/tmp/thaw-cgroup-XXXXXX", path[256];
  if (!CHECK(mkdtemp(root) != NULL)) return 0;
  for (; *files != NULL; files += 2) {
    snprintf(path, sizeof path, "%s%s", root, files[0]);
    write_file(path, files[1]);
  }
  const int64_t limit = cgroup_memory_limit(root);
  CHECK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
  return limit;
}

#define LIMIT_WITH(...) limit_with((const char *const[]){__VA_ARGS__, NULL})

static void test_v2(void) {
  // A container with a namespace of its own.
  CHECK(LIMIT_WITH(GROUPS, "0::/\n", MOUNTS, V2_MOUNT, "/sys/fs/cgroup/memory.max", "500\n") ==
        500);
  CHECK(LIMIT_WITH(GROUPS, "0::/\n", MOUNTS, V2_MOUNT, "/sys/fs/cgroup/memory.max", "max\n") ==
        INT64_MAX);
  // The least on the way up, and not a neighbour's.
  CHECK(LIMIT_WITH(GROUPS, "0::/slurm/job:7/step\n", MOUNTS, V2_MOUNT,
                   "/sys/fs/cgroup/slurm/memory.max", "900\n",
                   "/sys/fs/cgroup/slurm/job:7/memory.max", "6000000000\n",
                   "/sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n",
                   "/sys/fs/cgroup/slurm/other/memory.max", "10\n") == 900);
  // A process that has left its namespace's groups is not under their limit.
  CHECK(LIMIT_WITH(GROUPS, "0::/../other\n", MOUNTS, V2_MOUNT, "/sys/fs/cgroup/memory.max",
                   "500\n") == INT64_MAX);
  CHECK(LIMIT_WITH(GROUPS, "0::/a b/c\n", MOUNTS,
                   "30 23 0:26 /a\\040b /my\\040groups rw - cgroup2 none rw\n",
                   "/my groups/c/memory.max", "6000000000\n") == 6000000000);
}

static void test_v1(void) {
  // Docker mounts the container's own group as the top.
  CHECK(LIMIT_WITH(GROUPS, "5:cpu,cpuacct:/docker/ab\n4:memory:/docker/ab\n", MOUNTS,
                   V1_MOUNT("/docker/ab"), "/sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n",
                   "/sys/fs/cgroup/cpu/memory.limit_in_bytes", "10\n") == 700);
  CHECK(LIMIT_WITH(GROUPS, "4:memory:/docker/abc\n", MOUNTS, V1_MOUNT("/docker/ab"),
                   "/sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n") == INT64_MAX);
  // The limit is on a pod, above what is mounted.
  CHECK(LIMIT_WITH(GROUPS, "4:memory:/pod/ab\n", MOUNTS, V1_MOUNT("/pod/ab"),
                   "/sys/fs/cgroup/memory/memory.limit_in_bytes", V1_UNLIMITED,
                   "/sys/fs/cgroup/memory/memory.stat",
                   "cache 5\nhierarchical_memory_limit 800\nhierarchical_memsw_limit 20\n") == 800);
  // Beside an empty v2 hierarchy, in a sandbox that has no memory.stat.
  CHECK(LIMIT_WITH(GROUPS, "4:memory:/job/step\n0::/job\n", MOUNTS,
                   "29 25 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n" V1_MOUNT("/"),
                   "/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "600\n",
                   "/sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", V1_UNLIMITED) == 600);
  // With memory.use_hierarchy off, a parent's limit is its own alone.
  CHECK(LIMIT_WITH(GROUPS, "4:memory:/job/step\n", MOUNTS, V1_MOUNT("/"),
                   "/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "600\n",
                   "/sys/fs/cgroup/memory/job/step/memory.stat",
                   "hierarchical_memory_limit 900\n") == 900);
}

int main(void) {
  test_v2();
  test_v1();
  CHECK(LIMIT_WITH(MOUNTS, V2_MOUNT) == INT64_MAX);
  CHECK(LIMIT_WITH(GROUPS, "\n::\n0:", MOUNTS, "\n - \n1 - cgroup2") == INT64_MAX);
  return failed_checks > 0;
}
