// Changes a file that list_file() has accepted. R/keras-hdf5-edit.R describes each kind of edit.
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "hdf5/program.h"

typedef struct {
  hid_t file;
  const char *path, *name, *value, *bytes;
  size_t size;
} Edit;

static hid_t with_missing_groups(void) {
  const hid_t links = checked(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(links, 1));
  return links;
}

static hid_t space_of(const char *sizes) {
  hsize_t dims[MAX_RANK];
  int rank = 0;
  for (char *end; *sizes != '\0' && rank < MAX_RANK; sizes = end + 1) {
    dims[rank++] = strtoull(sizes, &end, 10);
  }
  return checked(H5Screate_simple(rank, dims, NULL));
}

static void write_dataset(const Edit *edit, hid_t dataset) {
  const hid_t type = little_endian_type(checked(H5Dget_type(dataset)));
  const int64_t count = checked(H5Sget_simple_extent_npoints(checked(H5Dget_space(dataset))));
  if ((uint64_t)count * H5Tget_size(type) != edit->size) give_up(HDF5_DAMAGED);
  if (count > 0) checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, edit->bytes));
  checked(H5Dclose(dataset));
}

static void remove_link(const Edit *edit) {
  if (checked(H5Lexists(edit->file, edit->path, H5P_DEFAULT))) {
    checked(H5Ldelete(edit->file, edit->path, H5P_DEFAULT));
  }
}

static void add_group(const Edit *edit) {
  const hid_t links = with_missing_groups();
  checked(H5Gclose(checked(H5Gcreate2(edit->file, edit->path, links, H5P_DEFAULT, H5P_DEFAULT))));
}

static void move(const Edit *edit) {
  checked(
      H5Lmove(edit->file, edit->path, edit->file, edit->value, with_missing_groups(), H5P_DEFAULT));
}

static void set_attribute(const Edit *edit, hid_t space, const void *values) {
  const hid_t object = checked(H5Oopen(edit->file, edit->path, H5P_DEFAULT));
  const hid_t type = checked(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, H5T_VARIABLE));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  if (checked(H5Aexists(object, edit->name))) checked(H5Adelete(object, edit->name));
  const hid_t attribute =
      checked(H5Acreate2(object, edit->name, type, space, H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute, type, values));
  checked(H5Aclose(attribute));
  checked(H5Oclose(object));
}

static void set_text(const Edit *edit) {
  set_attribute(edit, space_of(""), (const void *)&edit->value);
}

static void put(const Edit *edit) {
  const hid_t existing = H5Dopen2(edit->file, edit->path, H5P_DEFAULT);
  if (existing >= 0) {
    write_dataset(edit, existing);
    return;
  }
  // Keras reads bfloat16 only as opaque data that an attribute explains.
  const bool is_opaque = strcmp(edit->name, "bfloat16") == 0;
  const hid_t type = is_opaque ? checked(H5Tcreate(H5T_OPAQUE, 2)) : type_of_dtype(edit->name);
  write_dataset(edit, checked(H5Dcreate2(edit->file, edit->path, type, space_of(edit->value),
                                         with_missing_groups(), H5P_DEFAULT, H5P_DEFAULT)));
  if (is_opaque) set_text(&(Edit){edit->file, edit->path, "dtype", "bfloat16", NULL, 0});
}

static void set_names(const Edit *edit) {
  const hid_t space = space_of(edit->value);
  const size_t count = (size_t)checked(H5Sget_simple_extent_npoints(space));
  Block names = {0};
  const char *next = edit->bytes;
  for (size_t i = 0; i < count; i++, next += strlen(next) + 1) {
    memcpy(block_extend(&names, sizeof next), (const void *)&next, sizeof next);
  }
  set_attribute(edit, space, names.bytes);
  free(names.bytes);
}

static void apply(const char *kind, const Edit *edit) {
  static const struct {
    const char *kind;
    void (*apply)(const Edit *edit);
  } KINDS[] = {{"put", put},   {"group", add_group}, {"remove", remove_link},
               {"move", move}, {"text", set_text},   {"names", set_names}};
  for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
    if (strcmp(KINDS[i].kind, kind) == 0) KINDS[i].apply(edit);
  }
}

void edit_file(hid_t file, const Block *records, const Block *data) {
  const char *next = records->bytes;
  while (next < records->bytes + records->size) {
    const char *fields[HDF5_FIELD_COUNT];
    for (int32_t i = 0; i < HDF5_FIELD_COUNT; i++, next += strlen(next) + 1) fields[i] = next;
    const Edit edit = {file,
                       fields[HDF5_FIELD_PATH],
                       fields[HDF5_FIELD_NAME],
                       fields[HDF5_FIELD_VALUE],
                       data->bytes + strtoull(fields[HDF5_FIELD_START], NULL, 10),
                       strtoull(fields[HDF5_FIELD_SIZE], NULL, 10)};
    begin_entry(edit.path);
    watchdog_allow(edit.size);
    apply(fields[HDF5_FIELD_KIND], &edit);
  }
}
