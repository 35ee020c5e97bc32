// Sorted tables of keys and values: a V2 checkpoint's index, or a whole V1 file.
#ifndef THAW_CHECKPOINT_TABLE_H
#define THAW_CHECKPOINT_TABLE_H

#include "base/file.h"
#include "base/vector.h"

typedef struct {
  Span key, value;
} Record;

typedef struct {
  Arena arena;
  VECTOR(Record) records;
} Block;

// A zeroed Table may be closed.
typedef struct {
  InputFile *file; // Borrowed.
  Block index;     // A record for each block of data.
  Block latest;    // The block that was read last, if it has records.
  int64_t latest_number;
} Table;

// Reads only the table's list of blocks.
MUST_USE Status table_open(InputFile *file, Table *table);
void table_close(Table *table);

// Makes that block `latest`.
MUST_USE Status table_load(Table *table, int64_t number);
// The value lasts until the next call. A key that is not there is an ERROR_FORMAT.
MUST_USE Status table_get(Table *table, Span key, Span *value);
// Frees the latest block, unless it is small enough to keep for its other records.
void table_trim(Table *table);

// The records must be sorted by key.
MUST_USE Status table_write(const char *path, const Record *records, int64_t count);

// An ERROR_FORMAT that names the file. `problem` is a clause, such as "its end is missing".
MUST_USE Status fail_damaged_file(InputFile *file, const char *problem);

#endif
