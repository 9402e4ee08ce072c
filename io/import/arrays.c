#include "io/import/arrays.h"
#include "io/dataset.h"
#include <stdlib.h>

int fs_read_array(hid_t file, const char *path, fs_list *list) {
  fs_dataset dataset;
  int error = fs_dataset_load(&dataset, file, path, &list->values);
  list->count = error ? 0 : dataset.count;
  return error;
}

int fs_read_scalar(hid_t file, const char *path, bool required, double *value) {
  fs_list list = {0};
  if (!required && !fs_hdf5_has(file, path)) return 0;
  int error = fs_read_array(file, path, &list);
  if (!error && list.count != 1) error = fs_refuse("%s must be one number", path);
  if (!error) *value = list.values[0];
  free(list.values);
  return error;
}

int fs_read_bands(hid_t file, const char *eigenvalues, const char *weights, double scale, fs_native *run) {
  fs_dataset dataset;
  FS_TRY(fs_dataset_load(&dataset, file, eigenvalues, &run->levels.values));
  if (dataset.rank != 3)
    return fs_refuse("%s has shape %s, not [spin, k, band]", eigenvalues, fs_shape_of(&dataset).text);
  run->levels.count = dataset.count;
  run->spins = (int64_t)dataset.shape[0];
  run->bands = (int64_t)dataset.shape[2];
  for (int64_t i = 0; i < dataset.count; i++) {
    if (!isfinite(run->levels.values[i]))
      return fs_refuse("%s holds a value that is not finite", eigenvalues);
    run->levels.values[i] *= scale;
  }
  return fs_read_array(file, weights, &run->weights);
}

int fs_read_cell(hid_t file, const char *path, double scale, fs_native *run) {
  fs_list vectors = {0};
  int error = fs_hdf5_has(file, path) ? fs_read_array(file, path, &vectors) : 0;
  if (vectors.count == 9) run->volume = fs_cell_volume(vectors.values) * pow(scale, 3);
  free(vectors.values);
  return error;
}
