/* The result columns. A new one needs a row here, a value from observe.h, and one from the reference. */
#ifndef FS_RESULTS_H
#define FS_RESULTS_H

#include "numerics/portable.h"

/* Number, name, unit and kind. The first rows are the members of fermisolve_result, in its order. */
#define FS_RESULT_TABLE(ROW)                                                                                 \
  ROW(FS_RESULT_MU, "mu", "energy", BASIC)                                                                   \
  ROW(FS_RESULT_ENERGY, "energy", "energy", BASIC)                                                           \
  ROW(FS_RESULT_ENTROPY, "entropy", "1", BASIC)                                                              \
  ROW(FS_RESULT_FREE_ENERGY, "free_energy", "energy", BASIC)                                                 \
  ROW(FS_RESULT_RESIDUAL, "residual", "electrons", BASIC)                                                    \
  ROW(FS_RESULT_STATUS, "status", NULL, BASIC)                                                               \
  ROW(FS_RESULT_DN_DMU, "dn_dmu", "1/energy", PROPERTY)                                                      \
  ROW(FS_RESULT_HEAT_CAPACITY, "heat_capacity", "1", PROPERTY)                                               \
  ROW(FS_RESULT_VBM, "vbm", "energy", PROPERTY)                                                              \
  ROW(FS_RESULT_CBM, "cbm", "energy", PROPERTY)                                                              \
  ROW(FS_RESULT_N, "n", "1/cell", PROPERTY)                                                                  \
  ROW(FS_RESULT_P, "p", "1/cell", PROPERTY)                                                                  \
  ROW(FS_RESULT_ELECTRONS, "electrons", "electrons", AT_MU)                                                  \
  ROW(FS_RESULT_EXCESS, "excess", "electrons", AT_MU)                                                        \
  ROW(FS_RESULT_GRAND_POTENTIAL, "grand_potential", "energy", AT_MU)                                         \
  ROW(FS_RESULT_FERMI_LEVEL, "fermi_level", "energy", DEFECT)                                                \
  ROW(FS_RESULT_ANNEAL_FERMI_LEVEL, "anneal_fermi_level", "energy", DEFECT)                                  \
  ROW(FS_RESULT_MISSED_GAP, "missed_gap", "energy", DIAGNOSTIC)                                              \
  ROW(FS_RESULT_CONDITION, "condition", NULL, DIAGNOSTIC)                                                    \
  ROW(FS_RESULT_PASSES, "passes", NULL, DIAGNOSTIC)

#define FS_NUMBER_OF_ROW(number, name, unit, kind) number,
enum { FS_RESULT_TABLE(FS_NUMBER_OF_ROW) FS_RESULTS, FS_RECORD_RESULTS = FS_RESULT_P + 1 };

#define FS_ALL_RESULTS ((fs_columns){(1U << FS_RESULTS) - 1})

/* One point's value in each column. An integer column's cell holds the bits of an int64_t. */
typedef struct {
  double of[FS_RESULTS];
} fs_results;

typedef struct {
  double *data; /* or NULL */
  int64_t item_step, entry_step;
} fs_list_output;

/* Where a batch's results go: to each column that is not NULL, and to the records unless they are. */
typedef struct {
  double *columns[FS_RESULTS];
  fermisolve_result *records;
  fs_list_output lists[FS_LISTS];
} fs_outputs;

FS_INLINE double *fs_list_entry(const fs_list_output *list, int64_t item, int entry) {
  return list->data + item * list->item_step + entry * list->entry_step;
}

FS_INLINE int fs_status_of(const fs_results *results) {
  return (int)fs_bits(results->of[FS_RESULT_STATUS]);
}

/* A status and no numbers yet. */
FS_INLINE fs_results fs_blank_results(int status) {
  fs_results results;
  FS_UNROLL
  for (int c = 0; c < FS_RESULTS; c++) results.of[c] = FS_NAN;
  results.of[FS_RESULT_STATUS] = fs_from_bits((uint64_t)status);
  results.of[FS_RESULT_MISSED_GAP] = results.of[FS_RESULT_CONDITION] = results.of[FS_RESULT_PASSES] = 0;
  return results;
}

FS_INLINE void fs_store_results(const fs_outputs *outputs, int64_t index, const fs_results *results) {
  FS_UNROLL
  for (int c = 0; c < FS_RESULTS; c++)
    if (outputs->columns[c]) outputs->columns[c][index] = results->of[c];
  if (!outputs->records) return;
  fermisolve_result record = {0};
  memcpy(&record, results->of, FS_RECORD_RESULTS * sizeof(double));
  outputs->records[index] = record;
}

#ifndef __CUDACC__
/* The columns of one fermisolve_column_kind, as bits for fs_columns. */
uint32_t fs_columns_of_kind(int kind);

fs_outputs fs_outputs_to(const fs_table *table);
fs_results fs_table_row(const fs_table *table, int64_t row);
#endif

#endif
