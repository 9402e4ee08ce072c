#include "io/growth/arrays.h"

enum { NUMBERS_IN_BLOCK = 8192, LABELS_IN_CHUNK = 256 };

static void fill_stable(const fs_conditions *conditions, fs_range rows, double *values) {
  for (int64_t row = 0; row < rows.count; row++) values[row] = fs_is_stable_at(conditions, rows.first + row);
}

static void fill_pressures(const fs_conditions *conditions, fs_range rows, double *values) {
  for (int64_t row = 0; row < rows.count; row++) values[row] = fs_pressure_at(conditions, rows.first + row);
}

/* An element outside the host has NaN. */
static void fill_corners(const fs_conditions *conditions, fs_range rows, double *values) {
  const fs_phases *phases = &conditions->phases;
  for (int64_t i = 0; i < rows.count * conditions->elements; i++) values[i] = FS_NAN;
  for (int64_t row = 0; row < rows.count; row++)
    for (int axis = 0; axis < phases->host_element_count; axis++)
      values[row * conditions->elements + phases->host_elements[axis]] =
          conditions->region.whole.corners[rows.first + row].potentials[axis];
}

fs_condition_array fs_describe_condition_array(const fs_conditions *conditions, int number) {
  const hsize_t points = (hsize_t)conditions->points;
  const hsize_t elements = (hsize_t)conditions->elements;
  const hsize_t corners = (hsize_t)conditions->region.whole.count;
  const fs_condition_array arrays[FS_CONDITION_ARRAYS] = {{.path = "sweep/potentials",
                                                           .unit = "eV",
                                                           .rank = 2,
                                                           .shape = {points, elements},
                                                           .fill = fs_list_potentials},
                                                          {.path = "sweep/stable",
                                                           .is_truth = true,
                                                           .rank = corners ? 1 : 0,
                                                           .shape = {points, 1},
                                                           .fill = fill_stable},
                                                          {.path = "sweep/oxygen_pressure",
                                                           .unit = "bar",
                                                           .rank = conditions->oxygen < 0 ? 0 : 1,
                                                           .shape = {points, 1},
                                                           .fill = fill_pressures},
                                                          {.path = "sweep/corners",
                                                           .unit = "eV",
                                                           .rank = corners ? 2 : 0,
                                                           .shape = {corners, elements},
                                                           .fill = fill_corners}};
  return arrays[number];
}

int fs_list_point_labels(const fs_conditions *conditions, fs_strings *labels) {
  for (int64_t point = 0, next = 0; point < conditions->points; point++) {
    const bool has_label =
        next < conditions->labelled.count && conditions->labelled.values[next] == (double)point;
    FS_TRY(fs_strings_add(labels, has_label ? conditions->labels.items[next++] : ""));
  }
  return 0;
}

int fs_list_corner_labels(const fs_conditions *conditions, fs_strings *labels) {
  for (int64_t c = 0; c < conditions->region.whole.count; c++) {
    char label[FS_LONGEST_LABEL];
    fs_label_corner(&conditions->region, &conditions->region.whole.corners[c], label);
    FS_TRY(fs_strings_add(labels, label));
  }
  return 0;
}

static int write_rows(hid_t dataset, hid_t type, fs_range rows, hsize_t width, const void *values) {
  const hsize_t corner[2] = {(hsize_t)rows.first, 0};
  const hsize_t shape[2] = {(hsize_t)rows.count, width};
  const hid_t memory = H5Screate_simple(2, shape, NULL);
  const hid_t space = H5Dget_space(dataset);
  H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, shape, NULL);
  const int error = H5Dwrite(dataset, type, memory, space, H5P_DEFAULT, values) < 0
                        ? fs_fail(FERMISOLVE_ERROR_IO, "cannot write the potentials: %s", fs_hdf5_reason())
                        : 0;
  fs_hdf5_close(space);
  fs_hdf5_close(memory);
  return error;
}

static int write_array(hid_t file, const fs_conditions *conditions, const fs_condition_array *array) {
  const int64_t count = array->shape[1] ? (int64_t)array->shape[0] : 0;
  const int64_t in_block = NUMBERS_IN_BLOCK / fs_larger(1, (int64_t)array->shape[1]);
  FS_TRY(fs_hdf5_reserve(file, array->path, array->is_truth ? H5T_NATIVE_UINT8 : H5T_NATIVE_DOUBLE,
                         array->rank, array->shape));
  const hid_t dataset = H5Dopen2(file, array->path, H5P_DEFAULT);
  int error = 0;
  for (int64_t first = 0; first < count && !error; first += in_block) {
    const fs_range rows = {.first = first, .count = fs_smaller(in_block, count - first)};
    double values[NUMBERS_IN_BLOCK];
    array->fill(conditions, rows, values);
    error = write_rows(dataset, H5T_NATIVE_DOUBLE, rows, array->shape[1], values);
  }
  fs_hdf5_close(dataset);
  FS_TRY(error);
  return array->unit ? fs_hdf5_set_text(file, array->path, "unit", array->unit) : 0;
}

/* Only the chunks with a label take room. The others read as empty texts. */
static int write_point_labels(hid_t file, const fs_conditions *conditions) {
  const hid_t type = fs_hdf5_text_type();
  const hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)conditions->points}, NULL);
  const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(layout, 1, &(hsize_t){(hsize_t)fs_smaller(LABELS_IN_CHUNK, conditions->points)});
  const hid_t dataset = H5Dcreate2(file, "sweep/labels", type, space, H5P_DEFAULT, layout, H5P_DEFAULT);
  int error = 0;
  for (int64_t i = 0; i < conditions->labels.count && !error; i++)
    error =
        write_rows(dataset, type, (fs_range){.first = (int64_t)conditions->labelled.values[i], .count = 1}, 1,
                   &conditions->labels.items[i]);
  fs_hdf5_close(dataset);
  fs_hdf5_close(layout);
  fs_hdf5_close(space);
  fs_hdf5_close(type);
  return error;
}

int fs_write_conditions(hid_t file, const fs_conditions *conditions) {
  const fs_strings *elements = &conditions->table->elements;
  for (int number = 0; number < FS_CONDITION_ARRAYS; number++) {
    const fs_condition_array array = fs_describe_condition_array(conditions, number);
    if (array.rank) FS_TRY(write_array(file, conditions, &array));
  }
  if (conditions->labels.count) FS_TRY(write_point_labels(file, conditions));
  fs_strings labels = {0};
  int error = fs_list_corner_labels(conditions, &labels);
  if (!error && labels.count)
    error = fs_hdf5_write_strings(file, "sweep/corner_labels", labels.count, labels.items);
  fs_strings_free(&labels);
  return error ? error : fs_hdf5_write_strings(file, "sweep/elements", elements->count, elements->items);
}
