// What thaw and its program `thaw-hdf5` say to each other. One process answers one request:
//
//   program  HDF5_GREETING, in one byte
//   thaw     an Hdf5Request, then the file, the records and the data
//   program  an Hdf5Reply, then the records and the data
//
// A record is the HDF5_FIELD_COUNT fields below, each as text that ends in a NUL. R/keras-hdf5.R
// and R/keras-hdf5-edit.R list the kinds.
#ifndef THAW_HDF5_PROTOCOL_H
#define THAW_HDF5_PROTOCOL_H

#include <stdint.h>

enum { HDF5_GREETING = 'H' };

typedef enum {
  HDF5_FIELD_KIND,
  HDF5_FIELD_PATH,
  HDF5_FIELD_NAME,  // Of an attribute, or of a dataset's dtype.
  HDF5_FIELD_VALUE, // An attribute's text, or a dataset's sizes with a space after each.
  HDF5_FIELD_START, // Where its bytes lie, in the file or in the data.
  HDF5_FIELD_SIZE,
  HDF5_FIELD_COUNT,
} Hdf5Field;

// With no records, it asks what the file holds. Otherwise they are edits, and the data of the reply
// is the edited file. An empty file stands for a new one.
typedef struct {
  uint64_t file_size, records_size, data_size;
} Hdf5Request;

typedef enum {
  HDF5_DONE,
  HDF5_DAMAGED,
  HDF5_NO_MEMORY,
  HDF5_LINK,   // It leads to another file or place.
  HDF5_FILTER, // It is compressed in a way that the library lacks.
  HDF5_TOO_DEEP,
  HDF5_TOO_LARGE,
  HDF5_OUTCOME_COUNT,
} Hdf5Outcome;

// After a failure there are no records, and the data is the path of the latest entry.
typedef struct {
  uint64_t outcome, records_size, data_size;
} Hdf5Reply;

#endif
