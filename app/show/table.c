#include "app/show/table.h"

static int64_t length_of(const fs_table *table, fs_variation varies) {
  return varies == FS_EACH_ITEM ? table->items : table->shape[varies - FS_EACH_SYSTEM];
}

static int allocate_values(fs_table_array *array) {
  const bool in_blocks = array->varies == FS_EACH_ITEM;
  array->values =
      fs_allocate(in_blocks ? FS_ROWS_IN_BLOCK * array->entries : array->dataset.count, sizeof(double));
  return array->values ? 0 : fs_out_of_memory(array->path);
}

int fs_table_open_numbers(fs_table *table, const char *path, fs_variation varies, int64_t entries,
                          const fs_table_array **opened) {
  fs_table_array *array = &table->arrays[table->array_count++];
  *array = (fs_table_array){.path = path, .varies = varies, .entries = entries};
  *opened = array;
  FS_TRY(fs_dataset_open(&array->dataset, table->report, path, NULL));
  const int rank = table->status->dataset.rank;
  if (varies == FS_EACH_SYSTEM && array->dataset.rank == rank && rank > 1) array->varies = FS_EACH_ITEM;
  const fs_range all = {.first = 0, .count = entries * length_of(table, array->varies)};
  if (array->dataset.count != all.count) return fs_refuse("%s does not match status in shape", path);
  FS_TRY(allocate_values(array));
  if (array->varies != FS_EACH_ITEM)
    FS_TRY(fs_dataset_read(&array->dataset, all, FS_AS_DOUBLE, array->values));
  return fs_hdf5_text_attribute(table->report, path, "unit", &array->unit);
}

int fs_table_open_texts(fs_table *table, const char *path, fs_variation varies,
                        const fs_table_array **opened) {
  fs_table_array *array = &table->arrays[table->array_count++];
  *array = (fs_table_array){.path = path, .varies = varies, .entries = 1};
  *opened = array;
  FS_TRY(fs_hdf5_read_strings(table->report, path, &array->texts));
  if (array->texts.count == length_of(table, varies)) return 0;
  return fs_refuse("%s does not match status in shape", path);
}

int fs_table_open(fs_table *table, hid_t report) {
  table->report = report;
  FS_TRY(fs_hdf5_check_version(report, FS_REPORT_VERSION, &(int){0}));
  if (fs_hdf5_has(report, "checkpoint"))
    return fs_refuse("it is the checkpoint of an unfinished run; finish that with run.resume=true");
  if (!fs_hdf5_has(report, "mu") || !fs_hdf5_has(report, "status"))
    return fs_refuse("it is not a fermisolve report: it lacks /mu or /status");
  fs_table_array *status = &table->arrays[table->array_count++];
  *status = (fs_table_array){.path = "status", .varies = FS_EACH_ITEM, .entries = 1};
  table->status = status;
  FS_TRY(fs_dataset_open(&status->dataset, report, "status", NULL));
  const int rank = status->dataset.rank;
  if (rank != 1 && rank != 3 && rank != 5)
    return fs_refuse("its results have shape %s", fs_shape_of(&status->dataset).text);
  for (int axis = 0; axis < FS_COUNT_OF(table->shape); axis++)
    table->shape[axis] = axis < rank ? (int64_t)status->dataset.shape[axis] : 1;
  table->items = status->dataset.count;
  return allocate_values(status);
}

void fs_table_close(fs_table *table) {
  for (fs_table_array *array = table->arrays; array < table->arrays + table->array_count; array++) {
    fs_dataset_close(&array->dataset);
    fs_strings_free(&array->texts);
    free(array->values);
    free(array->unit);
  }
  for (int64_t c = 0; c < table->column_count; c++) free(table->columns[c].title);
  free(table->columns);
}

int fs_table_seek(fs_table *table, int64_t item) {
  if (item >= table->block.first && item < table->block.first + table->block.count) return 0;
  const int64_t first = item - item % FS_ROWS_IN_BLOCK;
  table->block = (fs_range){.first = first, .count = fs_smaller(FS_ROWS_IN_BLOCK, table->items - first)};
  for (fs_table_array *array = table->arrays; array < table->arrays + table->array_count; array++) {
    const fs_range entries = {.first = first * array->entries, .count = table->block.count * array->entries};
    if (array->varies == FS_EACH_ITEM)
      FS_TRY(fs_dataset_read(&array->dataset, entries, FS_AS_DOUBLE, array->values));
  }
  return 0;
}

/* An item's row of the block, or its place along one axis. */
static int64_t place_of(const fs_table *table, fs_variation varies, int64_t item) {
  if (varies == FS_EACH_ITEM) return item - table->block.first;
  for (fs_variation later = FS_EACH_POINT; later > varies; later--) item /= length_of(table, later);
  return item % length_of(table, varies);
}

static const double *entries_of(const fs_table *table, const fs_table_array *array, int64_t item) {
  return array->values + place_of(table, array->varies, item) * array->entries;
}

const char *fs_table_text(const fs_table *table, const fs_table_column *column, int64_t item) {
  const fs_table_array *array = column->array;
  if (column->kind == FS_TEXT) return array->texts.items[place_of(table, array->varies, item)];
  if (column->kind != FS_STATUS_NAME) return NULL;
  const double status = *entries_of(table, array, item);
  const char *name = fabs(status) < INT32_MAX ? fermisolve_status_name((int)status) : NULL;
  return name ? name : "unknown";
}

double fs_table_number(const fs_table *table, const fs_table_column *column, int64_t item) {
  const double *entries = entries_of(table, column->array, item);
  switch (column->kind) {
  case FS_SYSTEM_NUMBER: return (double)place_of(table, FS_EACH_SYSTEM, item);
  case FS_MEAN:
    return (entries[0] + entries[4] + entries[8]) / fmax(1, *entries_of(table, table->directions, item));
  case FS_FROM_MU: return *entries_of(table, table->mu, item) - entries[0];
  default: return entries[column->entry];
  }
}

int fs_table_find_highest(fs_table *table, const fs_table_column *column, double sign, int64_t system,
                          int64_t *item) {
  const int64_t points = table->items / table->shape[0];
  double highest = -FS_INFINITY;
  *item = system * points;
  for (int64_t own = system * points; own < (system + 1) * points; own++) {
    FS_TRY(fs_table_seek(table, own));
    if (table->stable && *entries_of(table, table->stable, own) == 0) continue;
    const double value = sign * fs_table_number(table, column, own);
    if (value > highest) *item = own;
    highest = fmax(highest, value);
  }
  return 0;
}
