#include "io/dataset.h"
#include "common.h"
#include "io/files.h"
#include <fcntl.h>
#include <unistd.h>

fs_shape_text fs_shape_of(const fs_dataset *dataset) {
  fs_shape_text shape = {"["};
  for (int axis = 0; axis <= dataset->rank; axis++) {
    size_t used = strlen(shape.text);
    if (axis < dataset->rank)
      snprintf(shape.text + used, sizeof shape.text - used, "%s%llu", axis ? ", " : "",
               (unsigned long long)dataset->shape[axis]);
    else
      snprintf(shape.text + used, sizeof shape.text - used, "]");
  }
  return shape;
}

bool fs_has_shape(const fs_dataset *dataset, int rank, const hsize_t *shape) {
  for (int own = 0, other = 0;; own++, other++) {
    while (own < dataset->rank && dataset->shape[own] == 1) own++;
    while (other < rank && shape[other] == 1) other++;
    if (own == dataset->rank || other == rank) return own == dataset->rank && other == rank;
    if (dataset->shape[own] != shape[other]) return false;
  }
}

/* Without a _FillValue, netCDF marks what was never written with a default of its own, as HDF5's fill value.
 */
static int read_encoding(fs_dataset *dataset) {
  static const double netcdf_fills[] = {9.969209968386869e36, -32767, -2147483647, -9223372036854775806.0};
  hid_t creation = H5Dget_create_plist(dataset->id);
  H5D_fill_value_t defined = H5D_FILL_VALUE_UNDEFINED;
  H5Pfill_value_defined(creation, &defined);
  dataset->sparse = H5Pget_layout(creation) == H5D_VIRTUAL || defined == H5D_FILL_VALUE_USER_DEFINED;
  dataset->fill = FS_NAN;
  dataset->missing[0] = FS_NAN;
  dataset->missing[1] = FS_NAN;
  if (defined == H5D_FILL_VALUE_USER_DEFINED) H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &dataset->fill);
  fs_hdf5_close(creation);
  for (int i = 0; i < FS_COUNT_OF(netcdf_fills); i++)
    if (dataset->fill == netcdf_fills[i]) dataset->missing[0] = dataset->fill;
  dataset->scale_factor = 1;
  dataset->add_offset = 0;
  if (fs_hdf5_number_attribute(dataset->id, ".", "_FillValue", &dataset->missing[0]) ||
      fs_hdf5_number_attribute(dataset->id, ".", "missing_value", &dataset->missing[1]) ||
      fs_hdf5_number_attribute(dataset->id, ".", "scale_factor", &dataset->scale_factor) ||
      fs_hdf5_number_attribute(dataset->id, ".", "add_offset", &dataset->add_offset))
    return fs_refuse("dataset %s: %s", dataset->name, fermisolve_last_error());
  for (int i = 0; i < 2; i++) {
    if (dataset->missing[i] == 0) dataset->missing[i] = FS_NAN; /* a weight of 0 means absent already */
    if (dataset->rounded) dataset->missing[i] = (float)dataset->missing[i];
  }
  bool packed = dataset->scale_factor != 1 || dataset->add_offset != 0;
  dataset->encoded = packed || !isnan(dataset->missing[0]) || !isnan(dataset->missing[1]);
  if (packed) {
    dataset->single = false;
    dataset->integral = false;
  }
  return 0;
}

static int describe(fs_dataset *dataset) {
  hid_t type = H5Dget_type(dataset->id);
  hid_t space = H5Dget_space(dataset->id);
  H5T_class_t class = H5Tget_class(type);
  dataset->rank = H5Sget_simple_extent_dims(space, dataset->shape, NULL);
  dataset->count = H5Sget_simple_extent_npoints(space);
  dataset->integral = class == H5T_INTEGER || class == H5T_ENUM;
  dataset->single = class == H5T_FLOAT && H5Tget_size(type) <= 4;
  dataset->rounded = dataset->single;
  const bool is_native = H5Tequal(type, H5T_NATIVE_DOUBLE) > 0 || H5Tequal(type, H5T_NATIVE_FLOAT) > 0;
  dataset->plain_size = is_native ? (int)H5Tget_size(type) : 0;
  fs_hdf5_close(type);
  fs_hdf5_close(space);
  double count = 1;
  for (int axis = 0; axis < dataset->rank; axis++) count *= fmax(1, (double)dataset->shape[axis]);
  if (dataset->rank < 0 || count > 1e17)
    return fs_refuse("dataset %s has an impossible shape", dataset->name);
  if (class == H5T_FLOAT || dataset->integral) return 0;
  return fs_refuse("dataset %s must hold real numbers, and holds %s", dataset->name,
                   class == H5T_STRING ? "text" : "another type");
}

int fs_dataset_open(fs_dataset *dataset, hid_t location, const char *path, fs_strings *files) {
  dataset->descriptor = -1;
  dataset->name = strdup(path);
  if (!dataset->name) return fs_out_of_memory("a dataset");
  if (!fs_hdf5_has(location, path)) return fs_refuse("there is no dataset %s", path);
  dataset->id = fs_open_through_links(location, path, files);
  if (dataset->id < 0) return fs_refuse("cannot open dataset %s: %s", path, fs_hdf5_reason());
  FS_TRY(describe(dataset));
  FS_TRY(read_encoding(dataset));
  FS_TRY(fs_check_storage(dataset->id, path, files));
  dataset->file = fs_file_holding(dataset->id);
  if (!dataset->file) return fs_out_of_memory("a dataset");
  return 0;
}

int fs_dataset_share(fs_dataset *dataset, int threads) {
  if (!dataset->plain_size || !dataset->count) return 0;
  haddr_t offset =
      H5Dget_offset(dataset->id); /* defined only for contiguous data; it counts any user block */
  if (offset == HADDR_UNDEF) return fs_chunks_create(dataset, threads, &dataset->chunks);
  dataset->offset = (int64_t)offset;
  dataset->descriptor = open(dataset->file, O_RDONLY | O_CLOEXEC);
  return 0;
}

void fs_dataset_close(fs_dataset *dataset) {
  if (!dataset->name) return;
  if (dataset->descriptor >= 0) close(dataset->descriptor);
  fs_chunks_destroy(dataset->chunks);
  fs_hdf5_close(dataset->id);
  free(dataset->name);
  free(dataset->file);
  dataset->name = NULL;
  dataset->file = NULL;
}

/* Reads the longest box that starts at the range's first element and lies within it. */
static int read_box(const fs_dataset *dataset, fs_range range, hid_t type, void *values, int64_t *taken) {
  hsize_t start[H5S_MAX_RANK];
  hsize_t count[H5S_MAX_RANK];
  hsize_t rest = (hsize_t)range.first;
  hsize_t size = 1;
  bool growing = true;
  for (int axis = dataset->rank - 1; axis >= 0; axis--) {
    start[axis] = rest % dataset->shape[axis];
    rest /= dataset->shape[axis];
    count[axis] = growing ? (hsize_t)fs_smaller((int64_t)(dataset->shape[axis] - start[axis]),
                                                range.count / (int64_t)size)
                          : 1;
    size *= count[axis];
    growing &= count[axis] == dataset->shape[axis];
  }
  hid_t stored = H5Dget_space(dataset->id);
  hid_t memory = H5Screate_simple(dataset->rank, count, NULL);
  bool read =
      (dataset->rank == 0 || H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL) >= 0) &&
      H5Dread(dataset->id, type, memory, stored, H5P_DEFAULT, values) >= 0;
  fs_hdf5_close(memory);
  fs_hdf5_close(stored);
  *taken = (int64_t)size;
  return read ? 0
              : fs_fail(FERMISOLVE_ERROR_IO, "cannot read dataset %s of %s: %s", dataset->name, dataset->file,
                        fs_hdf5_reason());
}

static int read_stored(const fs_dataset *dataset, fs_range range, fs_element element, void *values) {
  int64_t size = element == FS_AS_FLOAT ? 4 : 8;
  if (!range.count) return 0;
  if (element != FS_AS_INT64 && size == dataset->plain_size) {
    if (dataset->descriptor >= 0)
      return fs_read_at(dataset->descriptor, values, range.count * size, dataset->offset + range.first * size,
                        dataset->file);
    if (dataset->chunks) return fs_chunks_read(dataset->chunks, range, values);
  }
  int error = 0;
  for (int64_t i = 0; dataset->sparse && i < range.count; i++) {
    if (element == FS_AS_FLOAT) ((float *)values)[i] = (float)dataset->fill;
    if (element == FS_AS_DOUBLE) ((double *)values)[i] = dataset->fill;
    if (element == FS_AS_INT64) ((int64_t *)values)[i] = -1;
  }
  fs_hdf5_lock();
  const hid_t types[] = {
      [FS_AS_FLOAT] = H5T_NATIVE_FLOAT, [FS_AS_DOUBLE] = H5T_NATIVE_DOUBLE, [FS_AS_INT64] = H5T_NATIVE_INT64};
  const hid_t type = types[element];
  for (int64_t done = 0, taken = 0; done < range.count && !error; done += taken)
    error = read_box(dataset, (fs_range){.first = range.first + done, .count = range.count - done}, type,
                     (char *)values + done * size, &taken);
  fs_hdf5_unlock();
  return error;
}

static double decoded(const fs_dataset *dataset, double stored) {
  bool missing = stored == dataset->missing[0] || stored == dataset->missing[1];
  return missing ? FS_NAN : stored * dataset->scale_factor + dataset->add_offset;
}

int fs_dataset_read(const fs_dataset *dataset, fs_range range, fs_element element, void *values) {
  FS_TRY(read_stored(dataset, range, element, values));
  for (int64_t i = 0; dataset->encoded && element == FS_AS_DOUBLE && i < range.count; i++)
    ((double *)values)[i] = decoded(dataset, ((double *)values)[i]);
  for (int64_t i = 0; dataset->encoded && element == FS_AS_FLOAT && i < range.count; i++)
    ((float *)values)[i] = (float)decoded(dataset, ((float *)values)[i]);
  return 0;
}

int fs_dataset_load(fs_dataset *dataset, hid_t location, const char *path, double **values) {
  *dataset = (fs_dataset){0};
  *values = NULL;
  int error = fs_dataset_open(dataset, location, path, NULL);
  if (!error && dataset->count > FERMISOLVE_MAX_LEVELS)
    error = fs_refuse("dataset %s has more than %d values", path, FERMISOLVE_MAX_LEVELS);
  if (!error) *values = fs_allocate(dataset->count, sizeof **values);
  if (!error && !*values) error = fs_out_of_memory(path);
  if (!error)
    error = fs_dataset_read(dataset, (fs_range){.first = 0, .count = dataset->count}, FS_AS_DOUBLE, *values);
  fs_dataset_close(dataset);
  return error;
}
