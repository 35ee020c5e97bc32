// What the files of `thaw-hdf5` share. The process ends after one request, so nothing is freed,
// and a failure is answered on the spot.
#ifndef THAW_HDF5_PROGRAM_H
#define THAW_HDF5_PROGRAM_H

#include <hdf5.h>
#include <stdbool.h>

#include "hdf5/protocol.h"

typedef struct {
  char *bytes;
  size_t size, capacity;
} Block;

// main.c

_Noreturn void give_up(Hdf5Outcome outcome);
// Passes on what the library returned, unless that is a failure.
int64_t checked(int64_t result);
// Names the entry that a failure would be about. The path is borrowed.
void begin_entry(const char *path);
// Makes room for `size` more bytes, and gives their place.
char *block_extend(Block *block, size_t size);

// watchdog.c

// Ends the process if the library spends too much time or memory on one step.
void watchdog_start(void);
// Begins a step that has up to `bytes` to work on.
void watchdog_allow(uint64_t bytes);

// types.c

// The little-endian type of a dtype's name.
hid_t type_of_dtype(const char *dtype);
// The name of a stored type, whatever its byte order. NULL if it holds no plain numbers.
const char *dtype_of_type(hid_t type);
// The type in which thaw holds the values of a stored type.
hid_t little_endian_type(hid_t type);

// listing.c and edits.c

void list_file(hid_t file, uint64_t file_size, Block *records, Block *data);
void edit_file(hid_t file, const Block *records, const Block *data);

#endif
