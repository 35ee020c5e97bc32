#include "media/exif.h"

#include "media/image.h"

// Empty if `start` is past the end.
static Span bytes_from(Span bytes, uint64_t start) {
  return start < bytes.size ? (Span){bytes.data + start, bytes.size - start} : (Span){0};
}

static Span first_bytes(Span bytes, uint64_t count) {
  return count < bytes.size ? (Span){bytes.data, count} : bytes;
}

// An unsigned integer of up to 4 bytes, or 0 if they are not all there.
static uint32_t integer_at(Span bytes, size_t at, size_t size, bool is_big_endian) {
  if (at + size > bytes.size) return 0;
  uint32_t value = 0;
  for (size_t i = 0; i < size; i++) {
    value = value << 8 | bytes.data[at + (is_big_endian ? i : size - 1 - i)];
  }
  return value;
}

static const uint8_t EXIF_PREFIX[] = {'E', 'x', 'i', 'f', 0, 0};

static bool has_exif_prefix(Span bytes) {
  return bytes_equal(first_bytes(bytes, sizeof EXIF_PREFIX), BYTES_OF(EXIF_PREFIX));
}

// A segment is 0xFF, a marker, and a length that counts its own two bytes.
static Span find_in_jpeg(Span file) {
  enum { START_OF_SCAN = 0xDA, APP1 = 0xE1 };
  Span rest = bytes_from(file, 2);
  while (rest.size >= 4) {
    const uint8_t marker = rest.data[1];
    if (rest.data[0] != 0xFF || marker == 0xFF || marker == 0) {
      rest = bytes_from(rest, 1); // libjpeg too passes over padding and stray bytes.
      continue;
    }
    if (marker == START_OF_SCAN) break;
    const uint32_t end = 2 + integer_at(rest, 2, 2, true);
    const Span contents = bytes_from(first_bytes(rest, end), 4);
    if (marker == APP1 && has_exif_prefix(contents)) return contents;
    rest = bytes_from(rest, end);
  }
  return (Span){0};
}

// A chunk is a length, a name, that many bytes and a checksum.
static Span find_in_png(Span file) {
  enum { SIGNATURE_BYTES = 8, HEADER_BYTES = 8, CHECKSUM_BYTES = 4 };
  Span rest = bytes_from(file, SIGNATURE_BYTES);
  while (rest.size >= HEADER_BYTES) {
    const uint64_t end = HEADER_BYTES + (uint64_t)integer_at(rest, 0, 4, true);
    if (memcmp(rest.data + 4, "eXIf", 4) == 0) {
      return bytes_from(first_bytes(rest, end), HEADER_BYTES);
    }
    rest = bytes_from(rest, end + CHECKSUM_BYTES);
  }
  return (Span){0};
}

// Exif data are laid out as a TIFF file, whose first directory describes the main image. An entry
// has a tag, a type, a count and a value. Gives 0 if there is none for the orientation.
static uint32_t orientation_code(Span tiff) {
  enum { TIFF_MAGIC = 42, ENTRY_BYTES = 12, ORIENTATION_TAG = 0x112, TYPE_LONG = 4 };
  const bool is_big_endian = bytes_equal(first_bytes(tiff, 2), bytes_of("MM"));
  if (integer_at(tiff, 2, 2, is_big_endian) != TIFF_MAGIC) return 0;
  const Span directory = bytes_from(tiff, integer_at(tiff, 4, 4, is_big_endian));
  const uint32_t count = integer_at(directory, 0, 2, is_big_endian);
  for (uint32_t i = 0; i < count; i++) {
    const Span entry = bytes_from(directory, 2 + i * ENTRY_BYTES);
    if (integer_at(entry, 0, 2, is_big_endian) != ORIENTATION_TAG) continue;
    const bool is_long = integer_at(entry, 2, 2, is_big_endian) == TYPE_LONG;
    return integer_at(entry, 8, is_long ? 4 : 2, is_big_endian);
  }
  return 0;
}

Orientation exif_orientation(Span file) {
  static const Orientation BY_CODE[] = {
      [2] = {.reverses_columns = true},
      [3] = {.reverses_rows = true, .reverses_columns = true},
      [4] = {.reverses_rows = true},
      [5] = {.transposes = true},
      [6] = {.reverses_rows = true, .transposes = true},
      [7] = {.reverses_rows = true, .reverses_columns = true, .transposes = true},
      [8] = {.reverses_columns = true, .transposes = true},
  };
  const ImageFormat format = image_format(file);
  const Span exif = format == IMAGE_JPEG  ? find_in_jpeg(file)
                    : format == IMAGE_PNG ? find_in_png(file)
                                          : (Span){0};
  // Some programs write JPEG's prefix into a PNG too.
  const uint32_t code =
      orientation_code(bytes_from(exif, has_exif_prefix(exif) ? sizeof EXIF_PREFIX : 0));
  return BY_CODE[code < COUNT_OF(BY_CODE) ? code : 0];
}
