/* The result columns, and the two ways in which they lie in memory. */
#ifndef FS_RESULTS_H
#define FS_RESULTS_H

#include "numerics/portable.h"

/* The columns with one number for each item: number, name, unit and kind. The first rows are the members of
 * fermisolve_result, in its order. New rows go last, since callers may know a column by its number. */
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
  ROW(FS_RESULT_PASSES, "passes", NULL, DIAGNOSTIC)                                                          \
  ROW(FS_RESULT_WARNINGS, "warnings", NULL, DIAGNOSTIC)                                                      \
  ROW(FS_RESULT_EDGE_SHIFT, "edge_shift", "energy", DIAGNOSTIC)                                              \
  ROW(FS_RESULT_MU_REMAINDER, "mu_remainder", "energy", DIAGNOSTIC)                                          \
  ROW(FS_RESULT_OCCUPATION_AT_MU, "occupation_at_mu", "1", DIAGNOSTIC)                                       \
  ROW(FS_RESULT_GAP, "gap", "energy", DERIVED)                                                               \
  ROW(FS_RESULT_N_PER_VOLUME, "n_per_volume", "1/volume", DERIVED)                                           \
  ROW(FS_RESULT_P_PER_VOLUME, "p_per_volume", "1/volume", DERIVED)                                           \
  ROW(FS_RESULT_N_PER_AREA, "n_per_area", "1/area", DERIVED)                                                 \
  ROW(FS_RESULT_P_PER_AREA, "p_per_area", "1/area", DERIVED)                                                 \
  ROW(FS_RESULT_BYTES_READ, "bytes_read", NULL, DIAGNOSTIC)

#define FS_NUMBER_OF_ROW(number, name, unit, kind) number,
enum { FS_RESULT_TABLE(FS_NUMBER_OF_ROW) FS_RESULTS, FS_RECORD_RESULTS = FS_RESULT_P + 1 };

/* The *shaped* columns, which have several entries for each item: one for each defect, one for each row of
 * their table, one for each element, four of a band model, those of transport, and then the problem's
 * observables. */
enum {
  FS_TOTALS,
  FS_STATES,
  FS_ELEMENT_POTENTIALS,
  FS_MESH_ERROR,
  FS_MESH_USED,
  FS_SEEBECK_ERROR,
  FS_SIGMA_ERROR,
  FS_SIGMA_TAU,
  FS_SEEBECK,
  FS_KAPPA_TAU,
  FS_POWER_FACTOR_TAU,
  FS_SIGMA,
  FS_SHEET_SIGMA_TAU,
  FS_SHEET_KAPPA_TAU,
  FS_LORENZ, /* the first of transport that is no tensor */
  FS_CONDUCTIVITY_MASS,
  FS_ZT,
  FS_DIRECTIONS,
  FS_TEMPERATURE,
  FS_NET_ELECTRONS,
  FS_END_OF_TRANSPORT,
  FS_OBSERVED = FS_END_OF_TRANSPORT,
  FS_SHAPED = FS_OBSERVED + FERMISOLVE_MAX_OBSERVABLES
};

/* One item's value in each plain column. An integer column's cell holds the bits of an int64_t. */
typedef struct {
  double of[FS_RESULTS];
} fs_results;

typedef struct {
  double *data; /* or NULL */
  int64_t item_step, entry_step;
} fs_shaped_output;

/* Where a batch's results go: to each column that is not NULL, and to the records unless they are. */
typedef struct {
  double *columns[FS_RESULTS];
  fermisolve_result *records;
  fs_shaped_output shaped[FS_SHAPED];
} fs_outputs;

FS_INLINE double *fs_shaped_entry(const fs_shaped_output *column, int64_t item, int entry) {
  return column->data + item * column->item_step + entry * column->entry_step;
}

FS_INLINE int fs_status_of(const fs_results *results) {
  return (int)fs_bits(results->of[FS_RESULT_STATUS]);
}

FS_INLINE bool fs_is_solved(int status) {
  return status < FERMISOLVE_STATUS_BAD_ELECTRONS;
}

/* A status, no numbers yet, and diagnostics that show nothing. */
FS_INLINE fs_results fs_blank_results(int status) {
  fs_results results;
  FS_UNROLL
  for (int c = 0; c < FS_RESULTS; c++)
    results.of[c] = c >= FS_RESULT_MISSED_GAP && c <= FS_RESULT_OCCUPATION_AT_MU ? 0.0 : FS_NAN;
  results.of[FS_RESULT_BYTES_READ] = 0;
  results.of[FS_RESULT_STATUS] = fs_from_bits((uint64_t)status);
  return results;
}

/* For a row that is stored already. */
FS_INLINE void fs_add_warning(const fs_outputs *outputs, int64_t row, fermisolve_warning warning) {
  double *warnings = outputs->columns[FS_RESULT_WARNINGS];
  if (warnings) warnings[row] = fs_from_bits(fs_bits(warnings[row]) | (uint64_t)1 << warning);
}

FS_INLINE void fs_store_results(const fs_outputs *outputs, int64_t row, const fs_results *results) {
  FS_UNROLL
  for (int c = 0; c < FS_RESULTS; c++)
    if (outputs->columns[c]) outputs->columns[c][row] = results->of[c];
  if (!outputs->records) return;
  fermisolve_result record = {0};
  memcpy(&record, results->of, FS_RECORD_RESULTS * sizeof(double));
  outputs->records[row] = record;
}

#ifndef __CUDACC__
/* A choice of columns. Bit c of `plain` stands for column number c. */
typedef struct {
  uint64_t plain;
  int entries[FS_SHAPED]; /* of each shaped column, or 0 if it is not chosen */
} fs_columns;

#define FS_ALL_RESULTS ((fs_columns){.plain = ((uint64_t)1 << FS_RESULTS) - 1})

static inline uint64_t fs_column_bit(int column) {
  return (uint64_t)1 << column;
}

/* The chosen plain columns and then the shaped ones' entries, one after another and `stride` cells apart. */
typedef struct {
  double *cells;
  int64_t stride;
  fs_columns columns;
} fs_table;

/* The cells that one item takes. */
int64_t fs_table_width(const fs_columns *chosen);

/* A plain column, or a shaped one's first entry. NULL if the table lacks it. */
double *fs_table_column(const fs_table *table, int column);
double *fs_table_shaped(const fs_table *table, int shaped);

/* -1 if no plain column has that name. */
int fs_column_number(const char *name);

/* The bits of the columns of one fermisolve_column_kind. */
uint64_t fs_columns_of_kind(int kind);

/* Outputs that fill the table. */
fs_outputs fs_outputs_to(const fs_table *table);

/* The same outputs from a later row on. */
void fs_advance_outputs(fs_outputs *outputs, int64_t rows);

/* Columns that the table lacks are blank. */
fs_results fs_table_row(const fs_table *table, int64_t row);
#endif

#endif
