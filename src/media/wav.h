// WAV files of 16-bit PCM, which is the one kind that TensorFlow reads.
#ifndef THAW_MEDIA_WAV_H
#define THAW_MEDIA_WAV_H

#include "base/bytes.h"
#include "base/status.h"

typedef struct {
  int64_t frames, channels; // A frame has a sample for each channel.
  uint32_t rate;            // In frames a second.
  const uint8_t *samples;   // Within the file's bytes.
} Sound;

// A damaged file is an ERROR_FORMAT.
MUST_USE Status wav_open(Span file, Sound *sound);

// From -1 up to 1.
float sound_sample(const Sound *sound, int64_t frame, int64_t channel);

#endif
