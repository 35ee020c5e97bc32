#include "runtime/profile.h"

#include "base/clock.h"

static Profile profile;
static bool is_open = false;

void profile_open(void) {
  profile_close();
  is_open = true;
}

void profile_close(void) {
  arena_free(&profile.arena);
  profile = (Profile){0};
  is_open = false;
}

const Profile *profile_current(void) {
  return is_open ? &profile : NULL;
}

double profile_time(void) {
  return clock_seconds() - profile.seconds;
}

// Nodes are known by their names, since a graph that is built during a run does not outlast it.
static Status find_entry(const Node *node, Arena *scratch, int64_t *index) {
  Arena *arena = &profile.arena;
  char *key;
  TRY_ALLOC(key = arena_format(scratch, "%s %s %s", node->op->name, node->op_name, node->name));
  *index = map_get(&profile.indices, bytes_of(key));
  if (*index != NOT_FOUND) return OK;
  ProfileEntry entry = {.kernel = node->op->name};
  TRY_ALLOC(key = arena_text(arena, bytes_of(key)));
  TRY_ALLOC(entry.node = arena_text(arena, bytes_of(node->name)));
  TRY_ALLOC(entry.op = arena_text(arena, bytes_of(node->op_name)));
  *index = profile.entries.count;
  TRY(VECTOR_PUSH(arena, &profile.entries, entry));
  return map_put(arena, &profile.indices, bytes_of(key), *index);
}

Status profile_add_step(const Node *node, const Call *call, double start) {
  const double seconds = profile_time() - start;
  int64_t index = 0;
  TRY(find_entry(node, call->scratch, &index));
  ProfileEntry *entry = &profile.entries.items[index];
  entry->shape = call->output_count > 0 ? call->outputs[0].shape : UNKNOWN_SHAPE;
  entry->calls++;
  entry->seconds += seconds;
  // Leaves the profiler's own time out of every step, even an enclosing loop's.
  profile.seconds += profile_time() - start;
  return OK;
}
