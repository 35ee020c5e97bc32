#pragma once

#define ABSL_FALLTHROUGH_INTENDED [[fallthrough]]
