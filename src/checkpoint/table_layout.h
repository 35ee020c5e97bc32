// The constants that the reader and the writer of tables share.
#ifndef THAW_CHECKPOINT_TABLE_LAYOUT_H
#define THAW_CHECKPOINT_TABLE_LAYOUT_H

#define TABLE_MAGIC "\x57\xfb\x80\x8b\x24\x75\x47\xdb"

enum { MAGIC_BYTES = 8, FOOTER_BYTES = 48, TRAILER_BYTES = 5 };
enum { BLOCK_PLAIN = 0, BLOCK_SNAPPY = 1 };

// TensorFlow closes a block at this size, and spells out one key in this many.
enum { BLOCK_BYTES = 256 << 10, RESTART_INTERVAL = 16 };

#endif
