#include "numerics/results.h"

#define DESCRIPTION_OF_ROW(number, own_name, own_unit, own_kind)                                             \
  [number] = {.name = (own_name), .unit = (own_unit), .kind = FERMISOLVE_COLUMN_##own_kind},
static const fermisolve_column_info columns[] = {FS_RESULT_TABLE(DESCRIPTION_OF_ROW)};

_Static_assert(FS_RESULTS < 64, "fs_columns has one bit for each plain column");

const fermisolve_column_info *fermisolve_describe_column(int number) {
  return number >= 0 && number < FS_RESULTS ? &columns[number] : NULL;
}

int fs_column_number(const char *name) {
  for (int c = 0; name && c < FS_RESULTS; c++)
    if (*name == *columns[c].name && strcmp(name, columns[c].name) == 0) return c;
  return -1;
}

uint64_t fs_columns_of_kind(int kind) {
  uint64_t bits = 0;
  for (int c = 0; c < FS_RESULTS; c++)
    if (columns[c].kind == kind) bits |= fs_column_bit(c);
  return bits;
}

static int64_t cells_before_shaped(const fs_columns *chosen, int shaped) {
  int64_t cells = __builtin_popcountll(chosen->plain);
  for (int earlier = 0; earlier < shaped; earlier++) cells += chosen->entries[earlier];
  return cells;
}

int64_t fs_table_width(const fs_columns *chosen) {
  return cells_before_shaped(chosen, FS_SHAPED);
}

double *fs_table_column(const fs_table *table, int column) {
  if (!(table->columns.plain & fs_column_bit(column))) return NULL;
  const uint64_t earlier = table->columns.plain & (fs_column_bit(column) - 1);
  return table->cells + __builtin_popcountll(earlier) * table->stride;
}

double *fs_table_shaped(const fs_table *table, int shaped) {
  if (!table->columns.entries[shaped]) return NULL;
  return table->cells + cells_before_shaped(&table->columns, shaped) * table->stride;
}

fs_outputs fs_outputs_to(const fs_table *table) {
  fs_outputs outputs = {.records = NULL};
  for (int c = 0; c < FS_RESULTS; c++) outputs.columns[c] = fs_table_column(table, c);
  for (int s = 0; s < FS_SHAPED; s++)
    outputs.shaped[s] =
        (fs_shaped_output){.data = fs_table_shaped(table, s), .item_step = 1, .entry_step = table->stride};
  return outputs;
}

void fs_advance_outputs(fs_outputs *outputs, int64_t rows) {
  for (int c = 0; c < FS_RESULTS; c++)
    if (outputs->columns[c]) outputs->columns[c] += rows;
  for (int s = 0; s < FS_SHAPED; s++)
    if (outputs->shaped[s].data) outputs->shaped[s].data = fs_shaped_entry(&outputs->shaped[s], rows, 0);
  if (outputs->records) outputs->records += rows;
}

fs_results fs_table_row(const fs_table *table, int64_t row) {
  fs_results results = fs_blank_results(FERMISOLVE_STATUS_OK);
  const double *cell = table->cells + row;
  for (uint64_t left = table->columns.plain; left; left &= left - 1) {
    results.of[__builtin_ctzll(left)] = *cell;
    cell += table->stride;
  }
  return results;
}
