// The RowRules of ops whose answer depends on sizes, which may be multiples of the batch's.
#ifndef THAW_OPS_INDEPENDENCE_ROW_RULES_H
#define THAW_OPS_INDEPENDENCE_ROW_RULES_H

#include "ops/independence/facts.h"

// array_rules.c
RowRule rows_of_reshape, rows_of_regroup, rows_of_broadcast, rows_of_tile, rows_of_slice;
RowRule rows_of_concat, rows_of_split;
// Images come first, and last the sizes of the result, which may start with its batch.
RowRule rows_of_sized_images;

// list_rules.c
RowRule rows_of_list_create, rows_of_list_declare, rows_of_list_resize;
RowRule rows_of_list_get, rows_of_list_set;
RowRule rows_of_list_stack; // And of its reverse.

// sparse_rules.c
RowRule rows_of_range, rows_of_where, rows_of_distinct, rows_of_split_strings, rows_of_cross;
RowRule rows_of_filled_rows, rows_of_indices_in_runs, rows_of_cells, rows_of_ngrams;
RowRule rows_of_characters, rows_of_encoded, rows_of_repeats;
RowRule rows_of_padding; // Of a broadcast to the dense shape of a sparse matrix.
// Three outputs from `first` on are the indices, values and shape of a matrix with the batch's
// rows.
void set_sparse_matrix(const RowCall *rows, int32_t first);
void set_ragged(const RowCall *rows, int32_t values, int32_t splits); // These two are outputs.
// Whether the RowEntries that start at that input belong to the batch's rows.
bool has_entries_by_row(const RowCall *rows, int32_t first);
// The same for an op whose inputs are a number of rows, and two RowEntries.
bool has_two_entries_by_row(const RowCall *rows);
// For any op, after its own rules: they know nothing of pointers, padding or splits.
MUST_USE Status derive_sparse(const RowCall *rows);

#endif
