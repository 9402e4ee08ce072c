#include "numerics/results.h"

#define DESCRIPTION_OF_ROW(number, name, unit, kind) {name, unit, FERMISOLVE_COLUMN_##kind},
static const fermisolve_column_info columns[] = {FS_RESULT_TABLE(DESCRIPTION_OF_ROW)};

const fermisolve_column_info *fermisolve_describe_column(int number) {
  return number >= 0 && number < FS_RESULTS ? &columns[number] : NULL;
}

int fs_column_number(const char *name) {
  for (int c = 0; name && c < FS_RESULTS; c++)
    if (strcmp(name, columns[c].name) == 0) return c;
  return -1;
}

uint32_t fs_columns_of_kind(int kind) {
  uint32_t present = 0;
  for (int c = 0; c < FS_RESULTS; c++) present |= (uint32_t)(columns[c].kind == kind) << c;
  return present;
}

fs_outputs fs_outputs_to(const fs_table *table) {
  fs_outputs outputs = {0};
  for (int c = 0; c < FS_RESULTS; c++) outputs.columns[c] = fs_table_column(table, c);
  for (int list = 0; list < FS_LISTS; list++)
    outputs.lists[list] = (fs_list_output){fs_table_list(table, list), 1, table->stride};
  return outputs;
}

fs_results fs_table_row(const fs_table *table, int64_t row) {
  fs_results results = fs_blank_results(FERMISOLVE_STATUS_OK);
  const double *cell = table->cells + row;
  for (uint32_t left = table->columns.present; left; left &= left - 1, cell += table->stride)
    results.of[__builtin_ctz(left)] = *cell;
  return results;
}
