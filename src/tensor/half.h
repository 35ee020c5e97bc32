// The two 16-bit float formats. Narrowing rounds to the nearest, ties to even.
#ifndef THAW_TENSOR_HALF_H
#define THAW_TENSOR_HALF_H

#include <stdint.h>

float float16_widen(uint16_t bits);
uint16_t float16_narrow(float value);
float bfloat16_widen(uint16_t bits);
uint16_t bfloat16_narrow(float value);

#endif
