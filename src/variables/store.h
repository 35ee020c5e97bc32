// Variables by name, in the order in which they were added.
#ifndef THAW_VARIABLES_STORE_H
#define THAW_VARIABLES_STORE_H

#include "base/map.h"
#include "variables/variable.h"

typedef struct Store Store;

MUST_USE Status store_create(Store **store);
void store_free(Store *store);

// Each variable keeps its position for good. That of one which was dropped stays empty.
int64_t store_end(const Store *store);
// Both give NULL for an empty position.
Variable *store_variable(const Store *store, int64_t position);
const char *store_name(const Store *store, int64_t position);

// The position of the variable with that name, or else with that alias, or NOT_FOUND.
int64_t store_find(const Store *store, const char *name);

// Retains the variable, at the end. A name that is taken is refused.
MUST_USE Status store_add(Store *store, const char *name, Variable *variable);
// An alias that is given to two variables finds neither.
MUST_USE Status store_add_alias(Store *store, const char *alias, int64_t position);
// Another variable takes over the position, with its name and aliases.
void store_replace(Store *store, int64_t position, Variable *variable);
void store_drop(Store *store, int64_t position);

// Renames several at once, so that names can be swapped. If it fails, none is renamed.
MUST_USE Status store_rename(Store *store, const int64_t positions[], const char *const names[],
                             int64_t count);

#endif
