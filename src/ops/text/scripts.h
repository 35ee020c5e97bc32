// The scripts that characters belong to, such as Latin or Han, as TensorFlow has them from ICU.
#ifndef THAW_OPS_TEXT_SCRIPTS_H
#define THAW_OPS_TEXT_SCRIPTS_H

#include "ops/core/builder.h"

// ICU's number for the script of each int32 code, or -1 for a code outside Unicode's range.
Value op_unicode_script(Builder *b, Value codes);

#endif
