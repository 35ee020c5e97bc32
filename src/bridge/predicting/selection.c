#include "bridge/predicting/selection.h"

#include "bridge/arrays/missing.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/values.h"

static Status fail_misfit(void) {
  return fail(ERROR_ARGUMENT, "The data are damaged: their values do not match their sizes.");
}

static Status selection_from_r(Arena *arena, SEXP spec, Selection *selection) {
  SEXP paths, offsets, lengths, dim;
  *selection = (Selection){0};
  TRY(READ_FIELDS(spec, "selection", FIELD(paths), OPTIONAL_FIELD(offsets), OPTIONAL_FIELD(lengths),
                  OPTIONAL_FIELD(dim), OPTIONAL_MEMBER(selection, is_batched),
                  OPTIONAL_MEMBER(selection, takes_any_rows), R_FIELD(is_column), R_FIELD(labels),
                  R_FIELD(row_names), R_FIELD(convert)));
  selection->part_count = Rf_xlength(paths);
  if (dim != R_NilValue && selection->part_count > 0) {
    TRY(require_fields(spec, "selection", "offsets lengths"));
  }
  TRY(shape_from_r(dim, &selection->shape));
  TRY_ALLOC(selection->parts = ARENA_NEW(arena, SelectionPart, selection->part_count));
  int64_t total = 0;
  for (R_xlen_t i = 0; i < selection->part_count; i++) {
    SelectionPart *part = &selection->parts[i];
    part->path = VECTOR_ELT(paths, i);
    if (selection->shape.rank == UNKNOWN) return OK;
    const int64_t rows = selection->shape.dims[0], length = (int64_t)REAL_ELT(lengths, i);
    total += length;
    if (rows == 0) continue;
    if (length % rows != 0) return fail_misfit();
    part->first_column = (R_xlen_t)REAL_ELT(offsets, i) / rows;
    part->column_count = length / rows;
  }
  return total == shape_count(&selection->shape) ? OK : fail_misfit();
}

Status selections_from_r(Arena *arena, SEXP specs, Selection **selections) {
  TRY_ALLOC(*selections = ARENA_NEW(arena, Selection, XLENGTH(specs)));
  for (R_xlen_t i = 0; i < XLENGTH(specs); i++) {
    TRY(selection_from_r(arena, VECTOR_ELT(specs, i), &(*selections)[i]));
  }
  return OK;
}

static Status follow_path(SEXP data, SEXP path, SEXP *value) {
  for (R_xlen_t i = 0; i < XLENGTH(path); i++) {
    const int index = INTEGER_ELT(path, i);
    if (TYPEOF(data) != VECSXP || index < 1 || index > XLENGTH(data)) return fail_misfit();
    data = VECTOR_ELT(data, index - 1);
  }
  *value = data;
  return OK;
}

// The vector in `data` that holds one of the selection's parts.
static Status find_part(const Selection *selection, R_xlen_t index, SEXP data, SEXP *vector) {
  const SelectionPart *part = &selection->parts[index];
  TRY(follow_path(data, part->path, vector));
  const int64_t end = (part->first_column + part->column_count) * selection->shape.dims[0];
  return Rf_isVector(*vector) && end <= XLENGTH(*vector) ? OK : fail_misfit();
}

// The widest type among the parts. Only numbers are mixed, and for those a wider type has a higher
// SEXPTYPE.
static Status common_type(const Selection *selection, SEXP data, SEXPTYPE *type) {
  *type = LGLSXP;
  for (R_xlen_t i = 0; i < selection->part_count; i++) {
    SEXP vector;
    TRY(find_part(selection, i, data, &vector));
    const SEXPTYPE own = Rf_isFactor(vector) ? STRSXP : (SEXPTYPE)TYPEOF(vector);
    if (own > *type) *type = own;
  }
  return OK;
}

// The rows to take, counted from 1. With no `indices`, all of them.
typedef struct {
  const int *indices;
  R_xlen_t count;
} RowChoice;

static inline R_xlen_t row_at(const RowChoice *rows, R_xlen_t i) {
  return rows->indices == NULL ? i : rows->indices[i] - 1;
}

static SEXP label_at(SEXP factor, R_xlen_t index) {
  SEXP levels = Rf_getAttrib(factor, R_LevelsSymbol);
  const int code = INTEGER_ELT(factor, index);
  const bool is_known = TYPEOF(levels) == STRSXP && code >= 1 && code <= XLENGTH(levels);
  return is_known ? STRING_ELT(levels, code - 1) : NA_STRING;
}

static void copy_as_doubles(SEXP from, R_xlen_t start, const RowChoice *rows, double *to) {
  if (TYPEOF(from) == REALSXP) {
    const double *column = REAL_RO(from) + start;
    for (R_xlen_t i = 0; i < rows->count; i++) to[i] = column[row_at(rows, i)];
    return;
  }
  const int *column = INTEGER_RO(from) + start;
  for (R_xlen_t i = 0; i < rows->count; i++) {
    const int number = column[row_at(rows, i)];
    to[i] = number == NA_INTEGER ? NA_REAL : number;
  }
}

// Copies rows of the column that begins at `start`, to the position `at`.
static void copy_column(SEXP from, R_xlen_t start, const RowChoice *rows, SEXP to, R_xlen_t at) {
  const SEXPTYPE type = (SEXPTYPE)TYPEOF(to);
  if (type == REALSXP) {
    copy_as_doubles(from, start, rows, REAL(to) + at);
    return;
  }
  for (R_xlen_t i = 0; i < rows->count; i++) {
    const R_xlen_t index = start + row_at(rows, i);
    switch (type) {
    case STRSXP:
      SET_STRING_ELT(to, at + i, (TYPEOF(from) == STRSXP ? STRING_ELT : label_at)(from, index));
      break;
    case VECSXP: SET_VECTOR_ELT(to, at + i, VECTOR_ELT(from, index)); break;
    case CPLXSXP: COMPLEX(to)[at + i] = COMPLEX_RO(from)[index]; break;
    case RAWSXP: RAW(to)[at + i] = RAW_RO(from)[index]; break;
    default: INTEGER(to)[at + i] = INTEGER_RO(from)[index];
    }
  }
}

static Status choose_rows(SEXP indices, int64_t available, RowChoice *rows) {
  *rows = (RowChoice){.count = available};
  if (indices == R_NilValue) return OK;
  *rows = (RowChoice){INTEGER_RO(indices), XLENGTH(indices)};
  for (R_xlen_t i = 0; i < rows->count; i++) {
    if (rows->indices[i] < 1 || rows->indices[i] > available) return fail_misfit();
  }
  return OK;
}

// Whether the selection's only part can be passed on as it is, with no copy.
static bool is_ready(const Selection *selection, SEXP vector) {
  SEXP sizes = Rf_getAttrib(vector, R_DimSymbol);
  bool same = Rf_length(sizes) == selection->shape.rank && !Rf_isFactor(vector);
  for (int32_t i = 0; same && i < selection->shape.rank; i++) {
    same = INTEGER_ELT(sizes, i) == selection->shape.dims[i];
  }
  return same;
}

static Status copy_rows(Scope *scope, const Selection *selection, SEXP data, SEXP indices,
                        SEXP *values) {
  const int64_t available = selection->shape.dims[0];
  RowChoice rows;
  SEXPTYPE type;
  TRY(choose_rows(indices, available, &rows));
  TRY(common_type(selection, data, &type));
  Shape shape = selection->shape;
  shape.dims[0] = rows.count;
  *values = scope_keep(scope, Rf_allocVector(type, (R_xlen_t)shape_count(&shape)));
  R_xlen_t at = 0;
  for (R_xlen_t i = 0; i < selection->part_count && rows.count > 0; i++) {
    const SelectionPart *part = &selection->parts[i];
    SEXP vector;
    TRY(find_part(selection, i, data, &vector));
    for (R_xlen_t column = 0; column < part->column_count; column++, at += rows.count) {
      copy_column(vector, (part->first_column + column) * available, &rows, *values, at);
    }
  }
  Rf_setAttrib(*values, R_DimSymbol, scope_keep(scope, shape_to_r(&shape)));
  return OK;
}

static Status gather(Scope *scope, const Selection *prepared, SEXP data, SEXP rows, SEXP *values) {
  Selection selection = *prepared;
  if (selection.part_count == 0) return copy_rows(scope, &selection, data, rows, values);
  SEXP first;
  TRY(follow_path(data, selection.parts[0].path, &first));
  *values = first;
  if (selection.shape.rank == UNKNOWN) return OK;
  if (selection.takes_any_rows) selection.shape.dims[0] = Rf_nrows(first);
  if (selection.part_count == 1 && rows == R_NilValue && is_ready(&selection, first)) return OK;
  TRY(copy_rows(scope, &selection, data, rows, values));
  if (Rf_inherits(first, "integer64")) {
    Rf_setAttrib(*values, R_ClassSymbol, scope_keep(scope, Rf_mkString("integer64")));
  }
  return OK;
}

Status selections_gather(Scope *scope, const Selection *selections, R_xlen_t count, SEXP data,
                         SEXP rows, SEXP *values) {
  *values = scope_keep(scope, Rf_allocVector(VECSXP, count));
  for (R_xlen_t i = 0; i < count; i++) {
    SEXP gathered;
    TRY(gather(scope, &selections[i], data, selections[i].is_batched ? rows : R_NilValue,
               &gathered));
    SET_VECTOR_ELT(*values, i, gathered);
  }
  return OK;
}

// Gives what selections_gather() does.
Status entry_selections_gather(Scope *scope, SEXP specs, SEXP data, SEXP rows) {
  Selection *selections;
  SEXP values;
  TRY(selections_from_r(scope_arena(scope), specs, &selections));
  TRY(selections_gather(scope, selections, XLENGTH(specs), data, rows, &values));
  return scope_return(scope, values);
}

// Gives whether each of the selection's rows has a missing value.
Status entry_selection_missing_rows(Scope *scope, SEXP spec, SEXP data) {
  Selection selection;
  TRY(selection_from_r(scope_arena(scope), spec, &selection));
  if (selection.shape.rank < 1) return fail_misfit();
  const int64_t rows = selection.shape.dims[0];
  SEXP found = scope_keep(scope, Rf_allocVector(LGLSXP, rows));
  int *is_missing = LOGICAL(found);
  for (int64_t row = 0; row < rows; row++) is_missing[row] = FALSE;
  for (R_xlen_t i = 0; i < selection.part_count; i++) {
    const SelectionPart *part = &selection.parts[i];
    SEXP vector;
    TRY(find_part(&selection, i, data, &vector));
    for (R_xlen_t column = 0; column < part->column_count; column++) {
      const R_xlen_t start = (part->first_column + column) * rows;
      if (!range_has_missing(vector, start, rows)) continue;
      for (int64_t row = 0; row < rows; row++) {
        is_missing[row] |= range_has_missing(vector, start + row, 1);
      }
    }
  }
  return scope_return(scope, found);
}

// Gives whether the value has an NA, as its layout records.
Status entry_has_missing(Scope *scope, SEXP value) {
  return scope_return(scope, Rf_ScalarLogical(has_missing(value)));
}
