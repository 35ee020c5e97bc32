// Supplies an operator to thaw from another package's C code.
//
// List thaw under both LinkingTo and Imports, import from it in NAMESPACE so that it is loaded
// first, and call thaw_register_function() from your R_init_<package>(). From then on, a node with
// that op name in a model that is read runs your functions, unless an R callback overrides them.
//
// Your functions are called on R's main thread. They may use R's API, and report a failure with
// Rf_error(), which reaches the user as the parent of a `thaw_udf_error`.
#ifndef THAW_H
#define THAW_H

#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <stdint.h>

#define THAW_API_VERSION 1
#define THAW_MAX_RANK 16
#define THAW_UNKNOWN (-1)

typedef struct {
  const char *dtype; // TensorFlow's name for a type of numbers, such as "float32", or "bool".
  int32_t rank;
  int64_t dims[THAW_MAX_RANK];
  int64_t count; // Of elements.
  void *data;    // Row-major, in the dtype itself: `float` for "float32".
} ThawTensor;

// It lasts only as long as the call. Never write to the elements of inputs or gradients.
typedef struct {
  SEXP state; // The node's attributes or saved dictionary, as a named list.
  const ThawTensor *inputs;
  int32_t input_count;
  const ThawTensor *gradients; // In `backward`, one for each output.
  ThawTensor *results;         // One for each output; in `backward`, one for each input.
  int32_t result_count;
} ThawCall;

typedef struct {
  int32_t output_count;
  // Sets the dtype, rank and dims of each result, which start as those of the first input. It is
  // called when the model is read, with no elements and perhaps THAW_UNKNOWN as a size or a rank,
  // and then before each `forward`. It may be NULL.
  void (*describe)(const ThawCall *call);
  // These fill the elements of the results, which start as zeros. `backward` may be NULL.
  void (*forward)(const ThawCall *call);
  void (*backward)(const ThawCall *call);
} ThawFunction;

typedef void ThawRegisterFunction(int32_t api_version, const char *op_name,
                                  const ThawFunction *function);

// The struct is copied. Pass NULL to remove the function, as your R_unload_<package>() must.
static inline void thaw_register_function(const char *op_name, const ThawFunction *function) {
  void (*callable)(void) = (void (*)(void))R_GetCCallable("thaw", "register_function");
  ((ThawRegisterFunction *)callable)(THAW_API_VERSION, op_name, function);
}

#endif
