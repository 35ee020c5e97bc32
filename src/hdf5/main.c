// The program `thaw-hdf5`. The HDF5 library can crash or hang on a damaged file, so thaw runs it
// here, in a process of its own. It opens no file: see protocol.h.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hdf5/program.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

// More than the library needs for its own work on a sound file.
enum { SPARE_BYTES = 64 << 20 };

static const char *latest_path = "";
static uint64_t request_bytes = 0;

void begin_entry(const char *path) {
  latest_path = path;
}

static _Noreturn void reply(Hdf5Outcome outcome, const Block *records, const char *data,
                            size_t data_size) {
  const Hdf5Reply header = {outcome, records->size, data_size};
  fwrite(&header, sizeof header, 1, stdout);
  if (records->size > 0) fwrite(records->bytes, 1, records->size, stdout);
  if (data_size > 0) fwrite(data, 1, data_size, stdout);
  // exit() would have the library tidy up, which is where it may crash.
  _Exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

void give_up(Hdf5Outcome outcome) {
  reply(outcome, &(Block){0}, latest_path, strlen(latest_path));
}

// The library fails in the same way when memory is short and when a damaged size asks for too much.
// Only in the first case is there no room for what a sound file would need.
int64_t checked(int64_t result) {
  if (result >= 0) return result;
  char *volatile spare = malloc(SPARE_BYTES + request_bytes / 8);
  const bool has_room = spare != NULL;
  free(spare);
  give_up(has_room ? HDF5_DAMAGED : HDF5_NO_MEMORY);
}

static void block_resize(Block *block, size_t size) {
  if (size >= block->capacity) {
    block->capacity = size + block->capacity / 4 + 1;
    block->bytes = realloc(block->bytes, block->capacity);
    if (block->bytes == NULL) give_up(HDF5_NO_MEMORY);
  }
  block->size = size;
}

char *block_extend(Block *block, size_t size) {
  block_resize(block, block->size + size);
  return block->bytes + block->size - size;
}

static Block receive(uint64_t size) {
  Block block = {0};
  if (fread(block_extend(&block, size), 1, size, stdin) != size) _Exit(EXIT_FAILURE);
  return block;
}

// The file in memory ------------------------------------------------------------------------------

// The library would copy the file twice. These have it work on the one block.
static Block image;

static void *share_image(size_t size, H5FD_file_image_op_t operation, void *context) {
  (void)size, (void)operation, (void)context;
  return image.bytes;
}

static void *copy_nothing(void *to, const void *from, size_t size, H5FD_file_image_op_t operation,
                          void *context) {
  (void)from, (void)size, (void)operation, (void)context;
  return to;
}

static void *resize_image(void *bytes, size_t size, H5FD_file_image_op_t operation, void *context) {
  (void)bytes, (void)operation, (void)context;
  block_resize(&image, size);
  return image.bytes;
}

static herr_t keep_image(void *bytes, H5FD_file_image_op_t operation, void *context) {
  (void)bytes, (void)operation, (void)context;
  return 0;
}

static hid_t open_image(unsigned mode) {
  H5FD_file_image_callbacks_t callbacks = {.image_malloc = share_image,
                                           .image_memcpy = copy_nothing,
                                           .image_realloc = resize_image,
                                           .image_free = keep_image};
  const hid_t access = checked(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, 1, false));
  checked(H5Pset_fclose_degree(access, H5F_CLOSE_STRONG));
  checked(H5Pset_file_image_callbacks(access, &callbacks));
  // The library wants a name, which no file may have.
  const char *name = "/thaw-hdf5/*/image";
  if (image.size == 0 && mode == H5F_ACC_RDWR) {
    return checked(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access));
  }
  checked(H5Pset_file_image(access, image.bytes, image.size));
  return checked(H5Fopen(name, mode, access));
}

int main(void) {
#ifdef _WIN32
  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(_fileno(stdout), _O_BINARY);
#endif
  // An interrupt at the terminal comes here too. It is for thaw to act on.
  signal(SIGINT, SIG_IGN);
  putchar(HDF5_GREETING);
  fflush(stdout);

  Hdf5Request request;
  if (fread(&request, sizeof request, 1, stdin) != 1) return EXIT_FAILURE;
  image = receive(request.file_size);
  const Block edits = receive(request.records_size), values = receive(request.data_size);
  request_bytes = request.file_size + request.data_size;

  watchdog_start();
  checked(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
  // A file could otherwise have a library loaded, by naming its filter.
  checked(H5PLset_loading_state(0));
  Block records = {0}, data = {0};
  if (edits.size == 0) {
    list_file(open_image(H5F_ACC_RDONLY), image.size, &records, &data);
  } else {
    const hid_t file = open_image(H5F_ACC_RDWR);
    edit_file(file, &edits, &values);
    watchdog_allow(request_bytes);
    checked(H5Fflush(file, H5F_SCOPE_GLOBAL));
    checked(H5Fclose(file));
    data = image;
  }
  watchdog_allow(records.size + data.size);
  reply(HDF5_DONE, &records, data.bytes, data.size);
}
