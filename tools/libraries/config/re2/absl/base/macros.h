#pragma once

#include <iterator>

#define ABSL_ARRAYSIZE(array) std::size(array)
