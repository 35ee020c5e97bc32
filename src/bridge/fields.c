#include "bridge/fields.h"

#include <math.h>

#include "base/map.h"
#include "bridge/values.h"

static Status fail_field(Span name, const char *what, const char *problem) {
  return fail(ERROR_ARGUMENT,
              "Field `%.*s` of the %s is %s.\nThe %s was not made by thaw, or it has been changed.",
              BYTES_SHOWN(name), what, problem, what);
}

Status fail_unknown_field(const char *name, const char *what) {
  return fail_field(bytes_of(name), what, "unknown");
}

// C's NULL if the list has no such field.
static SEXP find_field(SEXP list, Span name) {
  SEXP names = TYPEOF(list) == VECSXP ? Rf_getAttrib(list, R_NamesSymbol) : R_NilValue;
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    SEXP own = STRING_ELT(names, i);
    if (bytes_equal((Span){(const uint8_t *)CHAR(own), (size_t)LENGTH(own)}, name)) {
      return VECTOR_ELT(list, i);
    }
  }
  return NULL;
}

// Gives whether the value suits the field's variable.
static bool set_scalar(const Field *field, SEXP value) {
  if (Rf_xlength(value) != 1) return false;
  if (field->text != NULL) {
    if (TYPEOF(value) == STRSXP) *field->text = text_at(value, 0);
    return TYPEOF(value) == STRSXP;
  }
  if (!Rf_isNumeric(value)) return false;
  const double number = Rf_asReal(value);
  if (isnan(number)) return field->use == FIELD_IS_INDEX;
  if (field->flag != NULL) *field->flag = number != 0;
  if (field->number != NULL) *field->number = number;
  if (field->integer == NULL) return field->flag != NULL || field->number != NULL;
  if (fabs(number) > INT32_MAX || number != trunc(number)) return false;
  *field->integer = (int32_t)number - (field->use == FIELD_IS_INDEX);
  return true;
}

static bool is_for_r(const Field *field) {
  return field->use == FIELD_IS_OPTIONAL && field->value == NULL && field->text == NULL &&
         field->flag == NULL && field->integer == NULL && field->number == NULL;
}

static Status read_field(SEXP list, const char *what, const Field *field) {
  const Span name = bytes_of(field->name);
  SEXP value = find_field(list, name);
  if (value == NULL && field->use == FIELD_IS_REQUIRED) return fail_field(name, what, "missing");
  if (value == NULL) value = R_NilValue;
  if (field->use == FIELD_IS_INDEX) *field->integer = NOT_FOUND;
  if (field->value != NULL) {
    *field->value = value;
    return OK;
  }
  if (value == R_NilValue && field->use != FIELD_IS_REQUIRED) return OK;
  return set_scalar(field, value) ? OK : fail_field(name, what, "not one value of the right type");
}

Status pick_fields(SEXP list, const char *what, const Field fields[]) {
  for (const Field *field = fields; field->name != NULL; field++) {
    if (!is_for_r(field)) TRY(read_field(list, what, field));
  }
  return OK;
}

Status read_fields(SEXP list, const char *what, const Field fields[]) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    const char *name = CHAR(STRING_ELT(names, i));
    const Field *field = fields;
    while (field->name != NULL && !text_equal(field->name, name)) field++;
    if (field->name == NULL) return fail_unknown_field(text_at(names, i), what);
  }
  return pick_fields(list, what, fields);
}

Status require_fields(SEXP list, const char *what, const char *names) {
  while (names != NULL && *names != '\0') {
    const Span name = {(const uint8_t *)names, strcspn(names, " ")};
    SEXP value = find_field(list, name);
    if (value == NULL || value == R_NilValue) return fail_field(name, what, "missing");
    names += name.size + (names[name.size] == ' ');
  }
  return OK;
}

Status find_choice(const char *name, const char *what, const char *const choices[], int32_t count,
                   int32_t *index) {
  for (*index = 0; *index < count; ++*index) {
    if (text_equal(choices[*index], name)) return OK;
  }
  return fail(ERROR_ARGUMENT, "There is no %s called `%s`.", what, name);
}
