// Turns a matrix of scores into classes or their probabilities, in the way that R has chosen
// (R/predict-classes.R). A vector stands for one column. Row names are kept, and NA gives NA.
#include <math.h>

#include "bridge/entry_points.h"
#include "bridge/values.h"

typedef struct {
  const double *values;
  R_xlen_t rows, columns;
  SEXP row_names;
} Scores;

static Scores scores_from_r(Scope *scope, SEXP matrix) {
  SEXP labels = Rf_getAttrib(matrix, R_DimNamesSymbol);
  return (Scores){REAL_RO(scope_keep(scope, Rf_coerceVector(matrix, REALSXP))), Rf_nrows(matrix),
                  Rf_ncols(matrix), labels == R_NilValue ? R_NilValue : VECTOR_ELT(labels, 0)};
}

// The first column with the row's highest score, or -1 if it has a missing one.
static R_xlen_t best_column(const Scores *scores, R_xlen_t row) {
  const double *values = scores->values + row;
  R_xlen_t best = scores->columns > 0 ? 0 : -1;
  for (R_xlen_t column = 0; column < scores->columns; column++) {
    if (isnan(values[scores->rows * column])) return -1;
    if (values[scores->rows * column] > values[scores->rows * best]) best = column;
  }
  return best;
}

// Gives a factor. With one column, a score above `threshold` means the second level.
Status entry_scores_to_classes(Scope *scope, SEXP values, SEXP levels, SEXP threshold) {
  const Scores scores = scores_from_r(scope, values);
  const double boundary = Rf_asReal(threshold);
  SEXP factor = scope_keep(scope, Rf_allocVector(INTSXP, scores.rows));
  int *codes = INTEGER(factor);
  for (R_xlen_t row = 0; row < scores.rows; row++) {
    R_xlen_t best = best_column(&scores, row);
    if (best == 0 && scores.columns == 1) best = scores.values[row] > boundary;
    codes[row] = best < 0 ? NA_INTEGER : (int)best + 1;
  }
  Rf_setAttrib(factor, R_LevelsSymbol, levels);
  Rf_setAttrib(factor, R_NamesSymbol, scores.row_names);
  Rf_setAttrib(factor, R_ClassSymbol, scope_keep(scope, Rf_mkString("factor")));
  return scope_return(scope, factor);
}

static void apply_softmax(const Scores *scores, double *results) {
  const R_xlen_t count = scores->rows * scores->columns;
  for (R_xlen_t row = 0; row < scores->rows; row++) {
    const R_xlen_t best = best_column(scores, row);
    const double highest = best < 0 ? NA_REAL : scores->values[row + scores->rows * best];
    double total = 0;
    for (R_xlen_t i = row; i < count; i += scores->rows) {
      results[i] = exp(scores->values[i] - highest);
      total += results[i];
    }
    for (R_xlen_t i = row; i < count; i += scores->rows) results[i] /= total;
  }
}

// Gives a matrix with a named column for each level. The activation is "softmax", "sigmoid" or
// "identity". A single column scores the second level, and is mirrored about `threshold` for the
// first.
Status entry_scores_by_class(Scope *scope, SEXP values, SEXP levels, SEXP activation_name,
                             SEXP threshold) {
  const Scores scores = scores_from_r(scope, values);
  const char *activation = text_at(activation_name, 0);
  const double boundary = Rf_asReal(threshold);
  const R_xlen_t mirrored = scores.columns == 1 ? scores.rows : 0;
  SEXP matrix =
      Rf_allocMatrix(REALSXP, (int)scores.rows, (int)scores.columns + (scores.columns == 1));
  double *results = REAL(scope_keep(scope, matrix));
  for (R_xlen_t i = 0; i < XLENGTH(matrix); i++) {
    results[i] = i < mirrored ? 2 * boundary - scores.values[i] : scores.values[i - mirrored];
  }
  if (text_equal(activation, "sigmoid")) {
    for (R_xlen_t i = 0; i < XLENGTH(matrix); i++) results[i] = 1 / (1 + exp(-results[i]));
  } else if (text_equal(activation, "softmax")) {
    apply_softmax(&scores, results);
  }
  SEXP labels = scope_keep(scope, Rf_allocVector(VECSXP, 2));
  SET_VECTOR_ELT(labels, 0, scores.row_names);
  SET_VECTOR_ELT(labels, 1, levels);
  Rf_setAttrib(matrix, R_DimNamesSymbol, labels);
  return scope_return(scope, matrix);
}
