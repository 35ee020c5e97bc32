// What the engine asks of a system's files. Run it from the package's folder. It writes to build/.
#include "base/file.h"
#include "base/memory.h"
#include "checks.h"

// With a space, an accent, and a letter that takes two units in UTF-16.
#define PATH "build/engine-test mod\xc3\xa8le \xf0\x9f\xa7\x8a"
#define OTHER_PATH PATH " new"
#define ASIDE_PATH PATH " aside"
#define LOCK_PATH PATH " lock"

static Status write_text(const char *path, const char *text) {
  OutputFile *file;
  TRY(output_create(path, &file));
  Status status = output_write(file, bytes_of(text));
  if (status == OK) status = output_finish(file);
  output_free(file);
  return status;
}

static bool has_text(InputFile *file, int64_t offset, const char *text) {
  uint8_t bytes[16];
  return CHECK_OK(input_read(file, offset, strlen(text), bytes)) &&
         memcmp(bytes, text, strlen(text)) == 0;
}

static Status open_and_close(const char *path) {
  InputFile *file;
  int64_t size;
  TRY(input_create(path, &file));
  Status status = input_size(file, &size);
  input_free(file);
  return status;
}

static void test_reading(void) {
  InputFile *file;
  int64_t size = 0;
  uint8_t bytes[8];
  CHECK_OK(write_text(PATH, "a\nb\r\n\x1az"));
  if (!CHECK_OK(input_create(PATH, &file))) return;
  CHECK(CHECK_OK(input_size(file, &size)) && size == 7);
  CHECK(has_text(file, 2, "b\r\n\x1az"));
  CHECK(has_text(file, 0, "a\n"));
  CHECK(fails_with(ERROR_FILE, input_read(file, 0, sizeof bytes, bytes)));
  CHECK(fails_with(ERROR_FILE, input_read(file, INT64_C(1) << 32, 1, bytes)));
  input_free(file);
}

static void test_replacing_a_held_file(void) {
  InputFile *old, *new;
  CHECK_OK(write_text(PATH, "old"));
  CHECK_OK(write_text(OTHER_PATH, "new"));
  if (!CHECK_OK(input_create(PATH, &old)) || !CHECK_OK(input_create(PATH, &new))) return;
  input_pin(old);
  CHECK(CHECK_OK(inputs_hold(OTHER_PATH)) && inputs_held() == 0);
  CHECK(CHECK_OK(inputs_hold("./" PATH)) && inputs_held() == 1);
  CHECK_OK(file_copy_permissions(PATH, OTHER_PATH));
  CHECK_OK(file_move(PATH, ASIDE_PATH));
  CHECK_OK(file_move(OTHER_PATH, PATH));
  CHECK(has_text(old, 0, "old"));
  CHECK(has_text(new, 0, "new"));
  CHECK(fails_with(ERROR_FILE, open_and_close(OTHER_PATH)));
  input_free(old);
  input_free(new);
}

static void test_replacing_a_closed_file(void) {
  InputFile *file;
  CHECK_OK(write_text(OTHER_PATH, "newer"));
  CHECK_OK(file_move(OTHER_PATH, PATH));
  if (!CHECK_OK(input_create(PATH, &file))) return;
  CHECK(has_text(file, 0, "newer"));
  input_free(file);
}

static void test_locks(void) {
  FileLock *first = NULL, *second = NULL;
  // As a killed writer leaves it.
  CHECK_OK(write_text(LOCK_PATH, ""));
  CHECK(CHECK_OK(lock_try(LOCK_PATH, &first)) && first != NULL);
  CHECK(CHECK_OK(lock_try(LOCK_PATH, &second)) && second == NULL);
  lock_release(first);
  CHECK(fails_with(ERROR_FILE, open_and_close(LOCK_PATH)));
  CHECK(CHECK_OK(lock_try(LOCK_PATH, &second)) && second != NULL);
  lock_release(second);
  CHECK(fails_with(ERROR_FILE, lock_try("build/missing/lock", &first)));
}

static void test_failures(void) {
  CHECK(fails_with(ERROR_FILE, open_and_close("build")));
  CHECK(fails_with(ERROR_FILE, open_and_close("build/missing")));
  CHECK(fails_with(ERROR_FILE, write_text("build/missing/file", "")));
  CHECK(fails_with(ERROR_FILE, file_move("build/missing", PATH)));
  CHECK_OK(open_and_close(PATH));
}

int main(void) {
  test_reading();
  test_replacing_a_held_file();
  test_replacing_a_closed_file();
  test_locks();
  test_failures();
  CHECK(memory_live_blocks() == 0);
  return failed_checks > 0;
}
