// Every limit on what a file or a run may ask for. Passing one is an ERROR_LIMIT.
#ifndef THAW_BASE_LIMITS_H
#define THAW_BASE_LIMITS_H

#include <stdint.h>

// Axes of one tensor. TensorFlow's own kernels stop at 8.
#define MAX_RANK 16

// Threads that work at once. More may be asked for, and are not started.
#define MAX_THREADS 64

// The reach, stride or padding of a convolution's or a pooling's window, and the cells in it.
#define MAX_WINDOW_EXTENT INT64_C(0x7FFFFFFF)

// Bytes that one call from the host may add to what the engine holds, unless the user allows more.
// Where the process may use less than twice this, the limit is half of that.
#define MAX_CALL_BYTES (INT64_C(8) << 30)

// Bytes in one tensor.
#define MAX_TENSOR_BYTES (INT64_C(1) << 36)

// Bytes that describe the items of one list of tensors, which allows some ten million.
#define MAX_LIST_BYTES (INT64_C(1) << 32)

// Bytes in one string that an op makes, which is as many as R's strings hold.
#define MAX_STRING_BYTES INT32_MAX

// Characters and decimals that a number is padded to, and tokens in an n-gram.
#define MAX_NUMBER_WIDTH 4096
#define MAX_NGRAM_WIDTH 4096

// Samples in one decoded image, as TensorFlow limits a JPEG's.
#define MAX_IMAGE_SAMPLES (1 << 29)

// Scans of a progressive JPEG, each a pass over the whole image. Encoders write about ten.
#define MAX_JPEG_SCANS 500

// Bytes of pixels that one byte of a PNG may stand for. Deflate reaches about 1,030.
#define MAX_PNG_GROWTH 1100

// Protobuf messages inside one another. Decoding recurses once for each.
#define MAX_MESSAGE_DEPTH 100

// Bytes in one protobuf message, which is the format's own limit.
#define MAX_MESSAGE_SIZE INT32_MAX

// Bytes of memory for each byte of a message that is decoded. Real graphs take about 15.
#define MAX_MESSAGE_GROWTH 64

// Bytes that one byte of a checkpoint's table may stand for. Snappy reaches 22, and shared keys 16.
#define MAX_BLOCK_GROWTH 64

// Data files of one checkpoint, whose names have five digits.
#define MAX_SHARDS 99999

// Files that are kept open between reads. Passing this only closes one.
#define MAX_OPEN_FILES 16

// Function calls, branches and loops inside one another.
#define MAX_CALL_DEPTH 64

// Predicates that one node of TensorFlow 1 depends on. Each case of a `tf.case` adds one.
#define MAX_GUARD_DEPTH 1000

// Nodes in one model or plan, after functions are inlined.
#define MAX_NODES 4000000

// Outputs and attributes of one node.
#define MAX_NODE_OUTPUTS 100000
#define MAX_NODE_ATTRS 1000

// Outputs of one CNTK function, which is CNTK's own limit.
#define MAX_CNTK_OUTPUTS 64

// Bytes that one byte of a Keras file may stand for. Deflate reaches about 1,030.
#define MAX_KERAS_GROWTH 1100

// Groups of an HDF5 file, and arrays and objects of a Keras configuration, inside one another.
#define MAX_HDF5_DEPTH 64
#define MAX_JSON_DEPTH 200

// Bytes of the files that a model holds only so that a copy has them, such as `assets.extra`.
#define MAX_CARRIED_BYTES (1 << 30)

// Seconds that a write waits for another process to finish with the same files.
#define MAX_LOCK_SECONDS 600

// Ops and wildcards in one pattern.
#define MAX_PATTERN_TERMS 64

#endif
