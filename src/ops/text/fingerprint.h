// The hash functions that TensorFlow's models depend on, bit for bit.
#ifndef THAW_OPS_TEXT_FINGERPRINT_H
#define THAW_OPS_TEXT_FINGERPRINT_H

#include "base/bytes.h"

// FarmHash's Fingerprint64.
uint64_t fingerprint(Span text);
// The fingerprint of a pair of fingerprints.
uint64_t fingerprint_pair(uint64_t first, uint64_t second);
// MurmurHash64A, with TensorFlow's seed.
uint64_t murmur_hash(Span text);
// SipHash-2-4.
uint64_t sip_hash(Span text, const uint64_t key[2]);

#endif
