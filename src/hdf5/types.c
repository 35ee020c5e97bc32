// HDF5's types as thaw's dtypes.
#include <string.h>

#include "hdf5/program.h"

typedef struct {
  const char *dtype;
  hid_t type;
} NamedType;

static hid_t half_type(size_t exponent_bits) {
  const size_t mantissa_bits = 15 - exponent_bits;
  const hid_t type = checked(H5Tcopy(H5T_IEEE_F32LE));
  checked(H5Tset_fields(type, 15, mantissa_bits, exponent_bits, 0, mantissa_bits));
  checked(H5Tset_size(type, 2));
  checked(H5Tset_ebias(type, ((size_t)1 << (exponent_bits - 1)) - 1));
  return type;
}

// The list ends with a NULL name.
static const NamedType *named_types(void) {
  static NamedType types[13];
  if (types[0].dtype == NULL) {
    const NamedType all[sizeof types / sizeof *types] = {
        {"float32", H5T_IEEE_F32LE}, {"float64", H5T_IEEE_F64LE}, {"float16", half_type(5)},
        {"bfloat16", half_type(8)},  {"int8", H5T_STD_I8LE},      {"int16", H5T_STD_I16LE},
        {"int32", H5T_STD_I32LE},    {"int64", H5T_STD_I64LE},    {"uint8", H5T_STD_U8LE},
        {"uint16", H5T_STD_U16LE},   {"uint32", H5T_STD_U32LE},   {"uint64", H5T_STD_U64LE}};
    memcpy(types, all, sizeof types);
  }
  return types;
}

hid_t type_of_dtype(const char *dtype) {
  for (const NamedType *named = named_types(); named->dtype != NULL; named++) {
    if (strcmp(named->dtype, dtype) == 0) return named->type;
  }
  give_up(HDF5_DAMAGED);
}

hid_t little_endian_type(hid_t type) {
  const hid_t copy = checked(H5Tcopy(type));
  const H5T_class_t class = H5Tget_class(type);
  if (class == H5T_FLOAT || class == H5T_INTEGER) checked(H5Tset_order(copy, H5T_ORDER_LE));
  return copy;
}

const char *dtype_of_type(hid_t type) {
  // These are how h5py stores the two that HDF5 has no class for.
  if (H5Tget_class(type) == H5T_OPAQUE && H5Tget_size(type) == 2) return "bfloat16";
  if (H5Tget_class(type) == H5T_ENUM && H5Tget_size(type) == 1) return "uint8";
  const hid_t plain = little_endian_type(type);
  const NamedType *named = named_types();
  while (named->dtype != NULL && !checked(H5Tequal(plain, named->type))) named++;
  checked(H5Tclose(plain));
  return named->dtype;
}
