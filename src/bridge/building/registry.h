// What users have registered in this session, by name. The registry keeps its values alive.
#ifndef THAW_BRIDGE_BUILDING_REGISTRY_H
#define THAW_BRIDGE_BUILDING_REGISTRY_H

#include <Rinternals.h>

typedef enum {
  REGISTRY_CALLBACKS,
  REGISTRY_CONVERTERS,
  REGISTRY_NATIVE_FUNCTIONS,
  REGISTRY_COUNT,
} Registry;

// R's NULL if there is none.
SEXP registry_get(Registry registry, const char *name);

// Adds or replaces a value, which must be protected. R's NULL removes it.
void registry_set(Registry registry, const char *name, SEXP value);

#endif
