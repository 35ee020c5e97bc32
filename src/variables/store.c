#include "variables/store.h"

#include "base/memory.h"
#include "base/vector.h"

enum { AMBIGUOUS = -2 };

typedef struct {
  const char *name;
  Variable *variable;
} Slot;

// The maps only ever gain keys. A position that they give counts if the slot there still agrees.
struct Store {
  Arena arena;
  VECTOR(Slot) slots;
  Map names, aliases;
};

Status store_create(Store **store) {
  TRY_ALLOC(*store = NEW(Store, 1));
  return OK;
}

void store_free(Store *store) {
  if (store == NULL) return;
  for (int64_t i = 0; i < store->slots.count; i++) store_drop(store, i);
  arena_free(&store->arena);
  memory_free(store);
}

int64_t store_end(const Store *store) {
  return store->slots.count;
}

Variable *store_variable(const Store *store, int64_t position) {
  return store->slots.items[position].variable;
}

const char *store_name(const Store *store, int64_t position) {
  return store->slots.items[position].name;
}

static int64_t find_name(const Store *store, const char *name) {
  const int64_t position = map_get(&store->names, bytes_of(name));
  if (position == NOT_FOUND || store_name(store, position) == NULL) return NOT_FOUND;
  return text_equal(store_name(store, position), name) ? position : NOT_FOUND;
}

int64_t store_find(const Store *store, const char *name) {
  int64_t position = find_name(store, name);
  if (position == NOT_FOUND) position = map_get(&store->aliases, bytes_of(name));
  return position >= 0 && store_variable(store, position) != NULL ? position : NOT_FOUND;
}

static Status fail_taken(const char *name) {
  return status_fact(fail(ERROR_ARGUMENT, "The store already has a variable named `%s`.", name),
                     "variable", name);
}

Status store_add(Store *store, const char *name, Variable *variable) {
  if (find_name(store, name) != NOT_FOUND) return fail_taken(name);
  const int64_t position = store->slots.count;
  TRY_ALLOC(name = arena_text(&store->arena, bytes_of(name)));
  TRY(VECTOR_PUSH(&store->arena, &store->slots, (Slot){0}));
  TRY(map_put(&store->arena, &store->names, bytes_of(name), position));
  store->slots.items[position] = (Slot){name, variable_retain(variable)};
  return OK;
}

Status store_add_alias(Store *store, const char *alias, int64_t position) {
  const int64_t known = map_get(&store->aliases, bytes_of(alias));
  TRY_ALLOC(alias = arena_text(&store->arena, bytes_of(alias)));
  return map_put(&store->arena, &store->aliases, bytes_of(alias),
                 known == NOT_FOUND || known == position ? position : AMBIGUOUS);
}

void store_replace(Store *store, int64_t position, Variable *variable) {
  variable_retain(variable);
  variable_release(store->slots.items[position].variable);
  store->slots.items[position].variable = variable;
}

void store_drop(Store *store, int64_t position) {
  variable_release(store_variable(store, position));
  store->slots.items[position] = (Slot){0};
}

// Does all that can fail, and copies the names into the store.
static Status prepare_renaming(Store *store, Arena *scratch, const int64_t positions[],
                               const char *const names[], int64_t count, const char **copies) {
  Map leaving = {0}, arriving = {0};
  for (int64_t i = 0; i < count; i++) {
    const char *old = store_name(store, positions[i]);
    if (map_get(&leaving, bytes_of(old)) != NOT_FOUND) {
      return fail(ERROR_ARGUMENT, "Variable `%s` is given two new names.", old);
    }
    TRY(map_put(scratch, &leaving, bytes_of(old), i));
  }
  for (int64_t i = 0; i < count; i++) {
    const Span name = bytes_of(names[i]);
    const bool stays = find_name(store, names[i]) >= 0 && map_get(&leaving, name) == NOT_FOUND;
    if (stays || map_get(&arriving, name) != NOT_FOUND) return fail_taken(names[i]);
    TRY(map_put(scratch, &arriving, name, i));
    TRY_ALLOC(copies[i] = arena_text(&store->arena, name));
  }
  return map_reserve(&store->arena, &store->names, (size_t)count);
}

Status store_rename(Store *store, const int64_t positions[], const char *const names[],
                    int64_t count) {
  Arena scratch = {0};
  const char **copies;
  TRY_ALLOC(copies = ARENA_NEW(&scratch, const char *, count));
  Status status = prepare_renaming(store, &scratch, positions, names, count, copies);
  for (int64_t i = 0; status == OK && i < count; i++) {
    store->slots.items[positions[i]].name = copies[i];
    status = map_put(&store->arena, &store->names, bytes_of(copies[i]), positions[i]);
  }
  arena_free(&scratch);
  return status;
}
