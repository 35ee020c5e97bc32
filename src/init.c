// Registers the entry points with R.
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include "bridge/building/native_function.h"
#include "bridge/entry_points.h"
#include "bridge/host.h"
#include "bridge/options.h"
#include "bridge/variables/variable_state.h"

// `LIST_3(SEXP)` declares three parameters, and `LIST_3()` passes them on.
#define LIST_0(type) NO_##type
#define NO_SEXP void
#define NO_ R_NilValue
#define LIST_1(type) type a
#define LIST_2(type) LIST_1(type), type b
#define LIST_3(type) LIST_2(type), type c
#define LIST_4(type) LIST_3(type), type d
#define LIST_5(type) LIST_4(type), type e
#define LIST_6(type) LIST_5(type), type f
#define LIST_7(type) LIST_6(type), type g
#define LIST_8(type) LIST_7(type), type h

#define AND_ARGUMENT(index) , arguments[index]

// R calls `call_name`, which packs the arguments for scope_run(). `unpack_name` spreads them again.
#define X(name, count)                                                                             \
  static Status unpack_##name(Scope *scope, const SEXP arguments[]) {                              \
    (void)arguments;                                                                               \
    return entry_##name(scope REPEAT_##count(AND_ARGUMENT));                                       \
  }                                                                                                \
  static SEXP call_##name(LIST_##count(SEXP)) {                                                    \
    return scope_run(unpack_##name, (SEXP[]){LIST_##count()});                                     \
  }
#include "bridge/entry_list.h"
#undef X

static const R_CallMethodDef CALLS[] = {
#define X(name, count) {"c_" #name, (DL_FUNC)(void (*)(void))call_##name, count},
#include "bridge/entry_list.h"
#undef X
    {NULL, NULL, 0},
};

attribute_visible void R_init_thaw(DllInfo *library) {
  R_registerRoutines(library, NULL, CALLS, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
  install_r_host();
  install_option_names();
  export_native_interface();
  register_variable_state(library);
}
