#include "ops/text/fingerprint.h"

static const uint64_t K0 = 0xC3A5C85C97CB3127, K1 = 0xB492B66FBE98F273, K2 = 0x9AE16A3B2F90404F;
static const uint64_t MURMUR = 0xC6A4A7935BD1E995;

// The little-endian number in `size` bytes from `at`.
static uint64_t load(Span text, size_t at, size_t size) {
  uint64_t number = 0;
  for (size_t i = 0; i < size; i++) number |= (uint64_t)text.data[at + i] << (8 * i);
  return number;
}

static uint64_t word(Span text, size_t at) {
  return load(text, at, 8);
}

static uint64_t rotate_right(uint64_t x, int32_t bits) {
  return x >> bits | x << (64 - bits);
}

static uint64_t fold(uint64_t x) {
  return x ^ x >> 47;
}

static uint64_t mix(uint64_t u, uint64_t v, uint64_t factor) {
  return fold((v ^ fold((u ^ v) * factor)) * factor) * factor;
}

static uint64_t farm_up_to_16(Span text, uint64_t factor) {
  const size_t size = text.size;
  if (size >= 8) {
    const uint64_t a = word(text, 0) + K2, b = word(text, size - 8);
    return mix(rotate_right(b, 37) * factor + a, (rotate_right(a, 25) + b) * factor, factor);
  }
  if (size >= 4) return mix(size + (load(text, 0, 4) << 3), load(text, size - 4, 4), factor);
  if (size == 0) return K2;
  const uint64_t y = text.data[0] + ((uint64_t)text.data[size / 2] << 8);
  const uint64_t z = size + ((uint64_t)text.data[size - 1] << 2);
  return fold(y * K2 ^ z * K0) * K2;
}

static uint64_t farm_up_to_64(Span text, uint64_t factor) {
  const size_t size = text.size;
  const uint64_t a = word(text, 0) * (size <= 32 ? K1 : K2), b = word(text, 8);
  const uint64_t c = word(text, size - 8) * factor, d = word(text, size - 16) * K2;
  const uint64_t y = rotate_right(a + b, 43) + rotate_right(c, 30) + d;
  const uint64_t z = mix(y, a + rotate_right(b + K2, 18) + c, factor);
  if (size <= 32) return z;
  const uint64_t e = word(text, 16) * factor, f = word(text, 24);
  const uint64_t g = (y + word(text, size - 32)) * factor, h = (z + word(text, size - 24)) * factor;
  return mix(rotate_right(e + f, 43) + rotate_right(g, 30) + h, e + rotate_right(f + a, 18) + g,
             factor);
}

typedef struct {
  uint64_t first, second;
} Pair;

static Pair farm_half_block(Span text, size_t at, uint64_t a, uint64_t b) {
  const uint64_t last = word(text, at + 24), start = a + word(text, at);
  const uint64_t sum = start + word(text, at + 8) + word(text, at + 16);
  return (Pair){sum + last, rotate_right(b + start + last, 21) + rotate_right(sum, 44) + start};
}

typedef struct {
  uint64_t x, y, z;
  Pair v, w;
} FarmState;

static void farm_block(FarmState *s, Span text, size_t at, uint64_t factor, uint64_t weight) {
  uint64_t x = rotate_right(s->x + s->y + s->v.first + word(text, at + 8), 37) * factor;
  x ^= s->w.second * weight;
  s->y = rotate_right(s->y + s->v.second + word(text, at + 48), 42) * factor;
  s->y += s->v.first * weight + word(text, at + 40);
  const uint64_t z = rotate_right(s->z + s->w.first, 33) * factor;
  s->v = farm_half_block(text, at, s->v.second * factor, x + s->w.first);
  s->w = farm_half_block(text, at + 32, z + s->w.second, s->y + word(text, at + 16));
  s->x = z;
  s->z = x;
}

static uint64_t farm_long(Span text) {
  const uint64_t seed = 81;
  FarmState s = {.x = seed * K2 + word(text, 0), .y = seed * K1 + 113};
  s.z = fold(s.y * K2 + 113) * K2;
  for (size_t at = 0; at + 64 < text.size; at += 64) farm_block(&s, text, at, K1, 1);
  const uint64_t factor = K1 + ((s.z & 0xFF) << 1);
  s.w.first += (text.size - 1) & 63;
  s.v.first += s.w.first;
  s.w.first += s.v.first;
  farm_block(&s, text, text.size - 64, factor, 9);
  return mix(mix(s.v.first, s.w.first, factor) + fold(s.y) * K0 + s.z,
             mix(s.v.second, s.w.second, factor) + s.x, factor);
}

uint64_t fingerprint(Span text) {
  const uint64_t factor = K2 + 2 * (uint64_t)text.size;
  if (text.size <= 16) return farm_up_to_16(text, factor);
  return text.size <= 64 ? farm_up_to_64(text, factor) : farm_long(text);
}

static uint64_t murmur_word(uint64_t hash, uint64_t next) {
  return (hash ^ fold(next * MURMUR) * MURMUR) * MURMUR;
}

uint64_t fingerprint_pair(uint64_t first, uint64_t second) {
  return fold(fold(murmur_word(first ^ MURMUR, second)) * MURMUR);
}

uint64_t murmur_hash(Span text) {
  const size_t rest = text.size % 8, whole = text.size - rest;
  uint64_t hash = UINT64_C(0xDECAFCAFFE) ^ text.size * MURMUR;
  for (size_t at = 0; at < whole; at += 8) hash = murmur_word(hash, word(text, at));
  if (rest > 0) hash = (hash ^ load(text, whole, rest)) * MURMUR;
  return fold(fold(hash) * MURMUR);
}

static void sip_rounds(uint64_t v[4], int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate_right(v[1], 64 - 13) ^ v[0];
    v[3] = rotate_right(v[3], 64 - 16) ^ v[2];
    v[0] = rotate_right(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate_right(v[1], 64 - 17) ^ v[2];
    v[3] = rotate_right(v[3], 64 - 21) ^ v[0];
    v[2] = rotate_right(v[2], 32);
  }
}

static void sip_word(uint64_t v[4], uint64_t next) {
  v[3] ^= next;
  sip_rounds(v, 2);
  v[0] ^= next;
}

uint64_t sip_hash(Span text, const uint64_t key[2]) {
  uint64_t v[] = {key[0] ^ 0x736F6D6570736575, key[1] ^ 0x646F72616E646F6D,
                  key[0] ^ 0x6C7967656E657261, key[1] ^ 0x7465646279746573};
  const size_t rest = text.size % 8, whole = text.size - rest;
  for (size_t at = 0; at < whole; at += 8) sip_word(v, word(text, at));
  sip_word(v, load(text, whole, rest) | (uint64_t)text.size << 56);
  v[2] ^= 0xFF;
  sip_rounds(v, 4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}
