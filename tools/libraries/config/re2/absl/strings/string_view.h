#pragma once

#include <cstring> // RE2 counts on getting this here.
#include <string_view>

namespace absl {
using std::string_view;
}
