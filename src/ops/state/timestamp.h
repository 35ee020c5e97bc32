// The time of day.
#ifndef THAW_OPS_STATE_TIMESTAMP_H
#define THAW_OPS_STATE_TIMESTAMP_H

#include "ops/core/builder.h"

// The float64 seconds since 1970, when the run comes to it.
Value op_timestamp(Builder *b);

#endif
