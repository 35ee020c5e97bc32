// Says what a file holds: its groups with their text attributes, and where each dataset lies. Only
// the datasets that are not plain little-endian numbers are read here.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "hdf5/program.h"

typedef struct {
  Block *records, *data;
  Block path;
  uint64_t file_size, bytes_left;
  int32_t depth;
} Listing;

static void add_text(Block *block, const char *text, size_t size) {
  char *place = block_extend(block, size + 1);
  memcpy(place, text, size);
  place[size] = '\0';
}

static void spend(Listing *listing, uint64_t count, uint64_t size) {
  if (size > 0 && count > listing->bytes_left / size) give_up(HDF5_TOO_LARGE);
  listing->bytes_left -= count * size;
}

static void add_record(Listing *listing, const char *kind, const char *name, const char *value,
                       uint64_t start, uint64_t size) {
  char start_text[24], size_text[24];
  snprintf(start_text, sizeof start_text, "%" PRIu64, start);
  snprintf(size_text, sizeof size_text, "%" PRIu64, size);
  const char *fields[HDF5_FIELD_COUNT] = {kind,  listing->path.bytes, name,
                                          value, start_text,          size_text};
  for (int32_t i = 0; i < HDF5_FIELD_COUNT; i++) {
    spend(listing, 1, strlen(fields[i]));
    add_text(listing->records, fields[i], strlen(fields[i]));
  }
}

// Appends the strings of an attribute or a dataset to `texts`, each with a NUL.
static void read_strings(Listing *listing, hid_t object, hid_t type, hid_t space, Block *texts) {
  const uint64_t count = (uint64_t)checked(H5Sget_simple_extent_npoints(space));
  const bool is_variable = checked(H5Tis_variable_str(type));
  const size_t width = is_variable ? sizeof(char *) : H5Tget_size(type);
  if (count == 0) return;
  if (width == 0) give_up(HDF5_DAMAGED);
  spend(listing, count, width);
  Block items = {0};
  memset(block_extend(&items, count * width), 0, count * width);
  const hid_t held = checked(H5Tget_native_type(type, H5T_DIR_DEFAULT));
  checked(H5Iget_type(object) == H5I_ATTR
              ? H5Aread(object, held, items.bytes)
              : H5Dread(object, held, H5S_ALL, H5S_ALL, H5P_DEFAULT, items.bytes));
  for (uint64_t i = 0; i < count; i++) {
    const char *text = is_variable ? ((char **)items.bytes)[i] : items.bytes + i * width;
    const size_t size = text == NULL ? 0 : is_variable ? strlen(text) : strnlen(text, width);
    spend(listing, 1, size);
    add_text(texts, text != NULL ? text : "", size);
  }
  checked(H5Tclose(held));
  free(items.bytes);
}

static herr_t list_attribute(hid_t group, const char *name, const H5A_info_t *info, void *context) {
  (void)info;
  Listing *listing = context;
  const hid_t attribute = checked(H5Aopen(group, name, H5P_DEFAULT));
  const hid_t type = checked(H5Aget_type(attribute)), space = checked(H5Aget_space(attribute));
  Block texts = {0};
  if (H5Tget_class(type) == H5T_STRING) read_strings(listing, attribute, type, space, &texts);
  for (size_t at = 0; at < texts.size; at += strlen(texts.bytes + at) + 1) {
    add_record(listing, "attribute", name, texts.bytes + at, 0, 0);
  }
  free(texts.bytes);
  checked(H5Sclose(space));
  checked(H5Tclose(type));
  return (herr_t)checked(H5Aclose(attribute));
}

// Whether its values are one run of the file's bytes.
static bool check_storage(hid_t dataset) {
  const hid_t storage = checked(H5Dget_create_plist(dataset));
  const H5D_layout_t layout = H5Pget_layout(storage);
  if (layout == H5D_VIRTUAL || checked(H5Pget_external_count(storage)) > 0) give_up(HDF5_LINK);
  if (!checked(H5Pall_filters_avail(storage))) give_up(HDF5_FILTER);
  checked(H5Pclose(storage));
  return layout == H5D_CONTIGUOUS && H5Dget_offset(dataset) != HADDR_UNDEF;
}

static void list_numbers(Listing *listing, hid_t dataset, hid_t type, bool is_contiguous,
                         const char *sizes, uint64_t count) {
  const char *dtype = dtype_of_type(type);
  if (dtype == NULL) return;
  spend(listing, count, H5Tget_size(type));
  const uint64_t size = count * H5Tget_size(type);
  const hid_t held = little_endian_type(type);
  if (is_contiguous && checked(H5Tequal(type, held))) {
    const uint64_t start = H5Dget_offset(dataset);
    const bool is_inside = start <= listing->file_size && size <= listing->file_size - start;
    if (!is_inside || H5Dget_storage_size(dataset) != size) give_up(HDF5_DAMAGED);
    add_record(listing, "stored", dtype, sizes, start, size);
  } else {
    add_record(listing, "decoded", dtype, sizes, listing->data->size, size);
    watchdog_allow(size);
    char *values = block_extend(listing->data, size);
    if (size > 0) checked(H5Dread(dataset, held, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  }
  checked(H5Tclose(held));
}

static void list_dataset(Listing *listing, hid_t dataset) {
  // First, since asking for the space of a virtual dataset opens its sources.
  const bool is_contiguous = check_storage(dataset);
  const hid_t type = checked(H5Dget_type(dataset)), space = checked(H5Dget_space(dataset));
  if (checked(H5Sget_simple_extent_ndims(space)) > MAX_RANK) give_up(HDF5_TOO_LARGE);
  hsize_t dims[MAX_RANK];
  const int64_t rank = checked(H5Sget_simple_extent_dims(space, dims, NULL));
  char sizes[MAX_RANK * 12 + 1] = "";
  double count = 1;
  for (int64_t i = 0; i < rank; i++) {
    count *= (double)dims[i];
    if (dims[i] > INT32_MAX || count > (double)listing->bytes_left) give_up(HDF5_TOO_LARGE);
    snprintf(sizes + strlen(sizes), 12, "%" PRId32 " ", (int32_t)dims[i]);
  }
  if (H5Sget_simple_extent_type(space) == H5S_NULL) {
    // It has no values, and no shape.
  } else if (H5Tget_class(type) == H5T_STRING) {
    const size_t start = listing->data->size;
    watchdog_allow(listing->file_size);
    read_strings(listing, dataset, type, space, listing->data);
    add_record(listing, "decoded", "string", sizes, start, listing->data->size - start);
  } else {
    list_numbers(listing, dataset, type, is_contiguous, sizes, (uint64_t)count);
  }
  checked(H5Sclose(space));
  checked(H5Tclose(type));
}

static unsigned count_links_to(hid_t object) {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info;
  checked(H5Oget_info3(object, &info, H5O_INFO_BASIC));
#else
  H5O_info_t info;
  checked(H5Oget_info2(object, &info, H5O_INFO_BASIC));
#endif
  return info.rc;
}

static void extend_path(Listing *listing, const char *text) {
  listing->path.size--;
  add_text(&listing->path, text, strlen(text));
  begin_entry(listing->path.bytes);
}

static void list_group(Listing *listing, hid_t group);

static herr_t list_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
  Listing *listing = context;
  const size_t outer_size = listing->path.size;
  extend_path(listing, name);
  watchdog_allow(0);
  // The library would take a slash in a name for a path, and follow any link on the way.
  if (link->type != H5L_TYPE_HARD || strchr(name, '/') != NULL) give_up(HDF5_LINK);
  const hid_t object = checked(H5Oopen(group, name, H5P_DEFAULT));
  if (count_links_to(object) > 1 && H5Iget_type(object) != H5I_DATATYPE) give_up(HDF5_LINK);
  if (H5Iget_type(object) == H5I_GROUP) list_group(listing, object);
  if (H5Iget_type(object) == H5I_DATASET) list_dataset(listing, object);
  listing->path.size = outer_size;
  listing->path.bytes[outer_size - 1] = '\0';
  return (herr_t)checked(H5Oclose(object));
}

static void list_group(Listing *listing, hid_t group) {
  if (listing->depth++ > MAX_HDF5_DEPTH) give_up(HDF5_TOO_DEEP);
  extend_path(listing, "/");
  add_record(listing, "group", "", "", 0, 0);
  checked(H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, list_attribute, listing));
  checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, list_link, listing));
  listing->depth--;
}

void list_file(hid_t file, uint64_t file_size, Block *records, Block *data) {
  static Listing listing;
  listing = (Listing){.records = records,
                      .data = data,
                      .file_size = file_size,
                      .bytes_left = file_size * MAX_KERAS_GROWTH};
  add_text(&listing.path, "", 0);
  list_group(&listing, checked(H5Gopen2(file, "/", H5P_DEFAULT)));
}
