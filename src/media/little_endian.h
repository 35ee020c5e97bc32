// The integers in BMP and WAV files, which need not be aligned.
#ifndef THAW_MEDIA_LITTLE_ENDIAN_H
#define THAW_MEDIA_LITTLE_ENDIAN_H

#include <stdint.h>

static inline uint16_t read_uint16(const uint8_t *bytes) {
  return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static inline uint32_t read_uint32(const uint8_t *bytes) {
  return read_uint16(bytes) | (uint32_t)read_uint16(bytes + 2) << 16;
}

#endif
