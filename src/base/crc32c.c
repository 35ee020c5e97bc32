#include "base/crc32c.h"

// A state is a polynomial over the field of two elements, with x^0 in its top bit.
static const uint32_t POLYNOMIAL = 0x82f63b78;

static uint32_t times_x(uint32_t state) {
  return state >> 1 ^ (state & 1 ? POLYNOMIAL : 0);
}

// `tables[k][byte]` is what that byte adds to the state when k more bytes follow it.
static uint32_t tables[8][256];

static void fill_tables(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t state = byte;
    for (size_t k = 0; k < 8; k++) {
      for (int32_t bit = 0; bit < 8; bit++) state = times_x(state);
      tables[k][byte] = state;
    }
  }
}

static uint64_t load_word(const uint8_t *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

uint32_t crc32c_extend_portably(uint32_t crc, Span bytes) {
  if (tables[7][255] == 0) fill_tables();
  uint32_t state = ~crc;
  size_t at = 0;
  for (; at + 8 <= bytes.size; at += 8) {
    const uint64_t word = load_word(bytes.data + at) ^ state;
    state = 0;
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++) state ^= tables[7 - k][word >> 8 * k & 0xff];
  }
  for (; at < bytes.size; at++) state = state >> 8 ^ tables[0][(state ^ bytes.data[at]) & 0xff];
  return ~state;
}

#ifdef __x86_64__
#include <nmmintrin.h>

// The instruction takes three cycles but can start in every one, so three lanes run side by side.
static const size_t LANE_BYTES = 8192;

// The state after a lane of zeros, which is the state times x^(8 * LANE_BYTES).
static uint32_t skip_lane(uint32_t state) {
  static uint32_t power = 0;
  if (power == 0) {
    power = UINT32_C(1) << 31;
    for (size_t bit = 0; bit < 8 * LANE_BYTES; bit++) power = times_x(power);
  }
  uint32_t product = 0;
  for (int32_t bit = 31; bit >= 0; bit--, state = times_x(state)) {
    product ^= power >> bit & 1 ? state : 0;
  }
  return product;
}

__attribute__((target("sse4.2"))) static uint32_t extend_with_sse(uint32_t crc, Span bytes) {
  uint64_t state = ~crc;
  size_t at = 0;
  for (; at + 3 * LANE_BYTES <= bytes.size; at += 3 * LANE_BYTES) {
    uint64_t second = 0, third = 0;
    for (const uint8_t *next = bytes.data + at; next < bytes.data + at + LANE_BYTES; next += 8) {
      state = _mm_crc32_u64(state, load_word(next));
      second = _mm_crc32_u64(second, load_word(next + LANE_BYTES));
      third = _mm_crc32_u64(third, load_word(next + 2 * LANE_BYTES));
    }
    state = skip_lane(skip_lane((uint32_t)state) ^ (uint32_t)second) ^ third;
  }
  for (; at + 8 <= bytes.size; at += 8) state = _mm_crc32_u64(state, load_word(bytes.data + at));
  for (; at < bytes.size; at++) state = _mm_crc32_u8((uint32_t)state, bytes.data[at]);
  return ~(uint32_t)state;
}
#endif

uint32_t crc32c_extend(uint32_t crc, Span bytes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) return extend_with_sse(crc, bytes);
#endif
  return crc32c_extend_portably(crc, bytes);
}
