#include "media/wav.h"

#include "media/little_endian.h"

enum { ID_BYTES = 4, CHUNK_HEADER_BYTES = 8, FILE_HEADER_BYTES = 12, SAMPLE_BYTES = 2 };

// The offsets of the fields of the format chunk.
enum { ENCODING_AT = 0, CHANNELS_AT = 2, RATE_AT = 4, FRAME_BYTES_AT = 12, BITS_AT = 14 };
enum { FORMAT_BYTES = 16, ENCODING_PCM = 1 };

static bool has_id(const uint8_t *bytes, const char *id) {
  return memcmp(bytes, id, ID_BYTES) == 0;
}

static Status find_chunk(Span file, const char *id, Span *chunk) {
  for (size_t at = FILE_HEADER_BYTES; file.size - at >= CHUNK_HEADER_BYTES;) {
    const uint8_t *header = file.data + at;
    *chunk = (Span){header + CHUNK_HEADER_BYTES, read_uint32(header + ID_BYTES)};
    at += CHUNK_HEADER_BYTES;
    if (chunk->size > file.size - at) return fail(ERROR_FORMAT, "The WAV file is cut short.");
    if (has_id(header, id)) return OK;
    at += chunk->size;
    // A zero should follow a chunk of an odd size, but some programs leave it out.
    if (chunk->size % 2 == 1 && at < file.size && file.data[at] == 0) at++;
  }
  return fail(ERROR_FORMAT, "The WAV file has no `%s` chunk.", id);
}

Status wav_open(Span file, Sound *sound) {
  if (file.size < FILE_HEADER_BYTES || !has_id(file.data, "RIFF") ||
      !has_id(file.data + CHUNK_HEADER_BYTES, "WAVE")) {
    return fail(ERROR_FORMAT, "The bytes are not those of a WAV file.");
  }
  Span format = {0}, data = {0};
  TRY(find_chunk(file, "fmt ", &format));
  if (format.size < FORMAT_BYTES) return fail(ERROR_FORMAT, "The WAV file's format is cut short.");
  const int32_t encoding = read_uint16(format.data + ENCODING_AT);
  const int32_t bits = read_uint16(format.data + BITS_AT);
  if (encoding != ENCODING_PCM || bits != 8 * SAMPLE_BYTES) {
    return fail(ERROR_UNSUPPORTED, "A WAV file must be 16-bit PCM, not %d-bit in encoding %d.",
                bits, encoding);
  }
  const int64_t channels = read_uint16(format.data + CHANNELS_AT);
  const int64_t frame_bytes = read_uint16(format.data + FRAME_BYTES_AT);
  if (channels == 0 || frame_bytes != channels * SAMPLE_BYTES) {
    return fail(ERROR_FORMAT, "The WAV file's frames do not fit its %d channels.", (int)channels);
  }
  TRY(find_chunk(file, "data", &data));
  *sound = (Sound){(int64_t)data.size / frame_bytes, channels, read_uint32(format.data + RATE_AT),
                   data.data};
  return OK;
}

float sound_sample(const Sound *sound, int64_t frame, int64_t channel) {
  const uint8_t *sample = sound->samples + (frame * sound->channels + channel) * SAMPLE_BYTES;
  return (float)(int16_t)read_uint16(sample) / -(float)INT16_MIN;
}
