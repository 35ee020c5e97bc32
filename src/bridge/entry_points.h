// What R may call. `X(name, 2)` in a folder's entries.h declares the C function
//
//   Status entry_name(Scope *scope, SEXP first, SEXP second)
//
// which R calls as `.Call(c_name, first, second)`. It gives its result with scope_return(), or else
// R gets NULL. An argument called `native` is a model's pointer, and a `handle` is a variable.
#ifndef THAW_BRIDGE_ENTRY_POINTS_H
#define THAW_BRIDGE_ENTRY_POINTS_H

#include "bridge/scope.h"

// `REPEAT_2(F)` is `F(0) F(1)`.
#define REPEAT_0(F)
#define REPEAT_1(F) REPEAT_0(F) F(0)
#define REPEAT_2(F) REPEAT_1(F) F(1)
#define REPEAT_3(F) REPEAT_2(F) F(2)
#define REPEAT_4(F) REPEAT_3(F) F(3)
#define REPEAT_5(F) REPEAT_4(F) F(4)
#define REPEAT_6(F) REPEAT_5(F) F(5)
#define REPEAT_7(F) REPEAT_6(F) F(6)
#define REPEAT_8(F) REPEAT_7(F) F(7)

#define AND_SEXP(index) , SEXP
#define X(name, count) Status entry_##name(Scope *scope REPEAT_##count(AND_SEXP));
#include "bridge/entry_list.h"
#undef X

#endif
