#pragma once

#define ABSL_NO_THREAD_SAFETY_ANALYSIS
