// The Castagnoli checksum, which guards everything in a TensorFlow checkpoint.
#ifndef THAW_BASE_CRC32C_H
#define THAW_BASE_CRC32C_H

#include "base/bytes.h"

// The checksum of some bytes whose checksum is `crc`, followed by `bytes`. That of no bytes is 0.
uint32_t crc32c_extend(uint32_t crc, Span bytes);

// The same, without the processor's instruction for it.
uint32_t crc32c_extend_portably(uint32_t crc, Span bytes);

// The form that files hold, since a checksum over other checksums is weak.
static inline uint32_t crc32c_mask(uint32_t crc) {
  return (crc >> 15 | crc << 17) + UINT32_C(0xa282ead8);
}

#endif
