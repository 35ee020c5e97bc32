#pragma once

#include <stdexcept>

#include "absl/base/attributes.h" // RE2 counts on getting this here.
#include "absl/log/absl_log.h"

// As in a release build, these are compiled but not run.
#define ABSL_DCHECK(condition)                                                                     \
  while (false && (condition)) absl::SilentLog()
#define ABSL_DCHECK_EQ(a, b) ABSL_DCHECK((a) == (b))
#define ABSL_DCHECK_NE(a, b) ABSL_DCHECK((a) != (b))
#define ABSL_DCHECK_GE(a, b) ABSL_DCHECK((a) >= (b))
#define ABSL_DCHECK_LE(a, b) ABSL_DCHECK((a) <= (b))

#define ABSL_CHECK_EQ(a, b) ((a) == (b) ? void() : throw std::logic_error(#a " == " #b))
