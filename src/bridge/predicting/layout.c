#include "bridge/predicting/layout.h"

#include "bridge/arrays/missing.h"

// These bound what the cache of calls holds. Larger data are prepared afresh at each call.
enum { MOST_ITEMS = 1 << 17, MOST_DEPTH = 8 };

enum { SAME_AS_ROWS = -1 };

typedef struct {
  Arena *arena;
  DataLayout *layout;
  int32_t depth;
} Walk;

static bool has_room(DataLayout *layout, R_xlen_t count) {
  layout->is_too_large |= layout->numbers.count + layout->texts.count + count > MOST_ITEMS;
  return !layout->is_too_large;
}

static Status add_number(const Walk *walk, int64_t number) {
  return VECTOR_PUSH(walk->arena, &walk->layout->numbers, number);
}

static Status add_first_size(const Walk *walk, int64_t size) {
  DataLayout *layout = walk->layout;
  if (!layout->has_rows) layout->rows = size;
  layout->has_rows = true;
  return add_number(walk, size == layout->rows ? SAME_AS_ROWS : size);
}

static Status add_texts(const Walk *walk, SEXP texts) {
  const R_xlen_t count = TYPEOF(texts) == STRSXP ? XLENGTH(texts) : -1;
  TRY(add_number(walk, count));
  if (!has_room(walk->layout, count)) return OK;
  for (R_xlen_t i = 0; i < count; i++) {
    TRY(VECTOR_PUSH(walk->arena, &walk->layout->texts, STRING_ELT(texts, i)));
  }
  return OK;
}

static Status add_axes(const Walk *walk, SEXP value) {
  SEXP sizes = Rf_getAttrib(value, R_DimSymbol);
  const int32_t rank = Rf_length(sizes);
  TRY(add_number(walk, rank));
  if (rank == 0) {
    // A raw vector is one string, whatever its length.
    if (TYPEOF(value) != RAWSXP) {
      TRY((TYPEOF(value) == VECSXP ? add_number : add_first_size)(walk, XLENGTH(value)));
    }
    return add_texts(walk, Rf_getAttrib(value, R_NamesSymbol));
  }
  SEXP labels = Rf_getAttrib(value, R_DimNamesSymbol);
  for (int32_t i = 0; i < rank; i++) {
    SEXP names = labels == R_NilValue ? R_NilValue : VECTOR_ELT(labels, i);
    TRY((i == 0 && TYPEOF(value) != VECSXP ? add_first_size : add_number)(walk,
                                                                          INTEGER_ELT(sizes, i)));
    const bool are_row_names = i == 0 && (rank > 1 || TYPEOF(value) == VECSXP);
    TRY(are_row_names ? add_number(walk, names != R_NilValue) : add_texts(walk, names));
  }
  return OK;
}

static Status add_value(const Walk *walk, SEXP value);

static Status add_items(const Walk *outer, SEXP list) {
  Walk walk = *outer;
  if (Rf_inherits(list, "data.frame")) {
    TRY(add_first_size(&walk, Rf_xlength(Rf_getAttrib(list, R_RowNamesSymbol))));
  }
  walk.layout->is_too_large |= ++walk.depth > MOST_DEPTH;
  for (R_xlen_t i = 0; i < XLENGTH(list) && has_room(walk.layout, XLENGTH(list) - i); i++) {
    TRY(add_value(&walk, VECTOR_ELT(list, i)));
  }
  return OK;
}

static Status add_value(const Walk *walk, SEXP value) {
  TRY(add_number(walk, TYPEOF(value)));
  TRY(add_texts(walk, Rf_isObject(value) ? Rf_getAttrib(value, R_ClassSymbol) : R_NilValue));
  if (!Rf_isVector(value)) return OK;
  TRY(add_axes(walk, value));
  return TYPEOF(value) == VECSXP ? add_items(walk, value) : add_number(walk, has_missing(value));
}

Status layout_of(Arena *arena, SEXP data, DataLayout *layout) {
  return add_value(&(Walk){.arena = arena, .layout = layout}, data);
}

static size_t number_bytes(const DataLayout *layout) {
  return (size_t)layout->numbers.count * sizeof *layout->numbers.items;
}

SEXP layout_to_r(const DataLayout *layout) {
  SEXP copy = PROTECT(Rf_allocVector(VECSXP, 2));
  SEXP numbers = SET_VECTOR_ELT(copy, 0, Rf_allocVector(RAWSXP, (R_xlen_t)number_bytes(layout)));
  SEXP texts = SET_VECTOR_ELT(copy, 1, Rf_allocVector(STRSXP, layout->texts.count));
  memcpy(RAW(numbers), layout->numbers.items, number_bytes(layout));
  for (int64_t i = 0; i < layout->texts.count; i++) {
    SET_STRING_ELT(texts, i, layout->texts.items[i]);
  }
  UNPROTECT(1);
  return copy;
}

bool layout_matches(const DataLayout *layout, SEXP copy) {
  SEXP numbers = VECTOR_ELT(copy, 0), texts = VECTOR_ELT(copy, 1);
  bool same = !layout->is_too_large && (size_t)XLENGTH(numbers) == number_bytes(layout) &&
              memcmp(RAW(numbers), layout->numbers.items, number_bytes(layout)) == 0;
  // The numbers matched, and they include how many texts there are.
  for (int64_t i = 0; same && i < layout->texts.count; i++) {
    same = STRING_ELT(texts, i) == layout->texts.items[i];
  }
  return same;
}
