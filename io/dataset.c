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

static int describe(fs_dataset *dataset) {
  hid_t type = H5Dget_type(dataset->id), space = H5Dget_space(dataset->id);
  H5T_class_t class = H5Tget_class(type);
  dataset->rank = H5Sget_simple_extent_dims(space, dataset->shape, NULL);
  dataset->count = H5Sget_simple_extent_npoints(space);
  dataset->integral = class == H5T_INTEGER || class == H5T_ENUM;
  dataset->single = class == H5T_FLOAT && H5Tget_size(type) <= 4;
  dataset->plain_size = H5Tequal(type, H5T_NATIVE_DOUBLE) > 0  ? 8
                        : H5Tequal(type, H5T_NATIVE_FLOAT) > 0 ? 4
                                                               : 0;
  fs_hdf5_close(type);
  fs_hdf5_close(space);
  double count = 1;
  for (int axis = 0; axis < dataset->rank; axis++) count *= fmax(1, (double)dataset->shape[axis]);
  if (dataset->rank < 0 || count > 1e17)
    return fs_refuse("dataset %s has an impossible shape", dataset->name);
  return class == H5T_FLOAT || dataset->integral
             ? 0
             : fs_refuse("dataset %s must hold real numbers, and holds %s", dataset->name,
                         class == H5T_STRING ? "text" : "another type");
}

int fs_dataset_open(fs_dataset *dataset, hid_t location, const char *path, fs_strings *files) {
  dataset->descriptor = -1;
  if (!(dataset->name = strdup(path))) return fs_out_of_memory("a dataset");
  if (!fs_hdf5_has(location, path)) return fs_refuse("there is no dataset %s", path);
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, 10007, 256 * FS_MIB, 1.0); /* for the filters that HDF5 itself must undo */
  dataset->id = H5Dopen2(location, path, access);
  fs_hdf5_close(access);
  if (dataset->id < 0) return fs_refuse("cannot open dataset %s: %s", path, fs_hdf5_reason());
  FS_TRY(describe(dataset));
  FS_TRY(fs_check_storage(dataset->id, path, files));
  if (!(dataset->file = fs_file_holding(dataset->id))) return fs_out_of_memory("a dataset");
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
  dataset->name = dataset->file = NULL;
}

/* Reads the longest box that starts at the range's first element and lies within it. */
static int read_box(const fs_dataset *dataset, fs_range range, hid_t type, void *values, int64_t *taken) {
  hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK], rest = (hsize_t)range.first, size = 1;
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
  hid_t stored = H5Dget_space(dataset->id), memory = H5Screate_simple(dataset->rank, count, NULL);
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

int fs_dataset_read(const fs_dataset *dataset, fs_range range, fs_element element, void *values) {
  int64_t size = element == FS_AS_FLOAT ? 4 : 8;
  if (!range.count) return 0;
  if (element != FS_AS_INT64 && size == dataset->plain_size) {
    if (dataset->descriptor >= 0)
      return fs_read_at(dataset->descriptor, values, range.count * size, dataset->offset + range.first * size,
                        dataset->file);
    if (dataset->chunks) return fs_chunks_read(dataset->chunks, range, values);
  }
  int error = 0;
  fs_hdf5_lock();
  hid_t type = element == FS_AS_FLOAT   ? H5T_NATIVE_FLOAT
               : element == FS_AS_INT64 ? H5T_NATIVE_INT64
                                        : H5T_NATIVE_DOUBLE;
  for (int64_t done = 0, taken = 0; done < range.count && !error; done += taken)
    error = read_box(dataset, (fs_range){range.first + done, range.count - done}, type,
                     (char *)values + done * size, &taken);
  fs_hdf5_unlock();
  return error;
}

int fs_dataset_load(fs_dataset *dataset, hid_t location, const char *path, double **values) {
  *dataset = (fs_dataset){0};
  *values = NULL;
  int error = fs_dataset_open(dataset, location, path, NULL);
  if (!error && dataset->count > FERMISOLVE_MAX_LEVELS)
    error = fs_refuse("dataset %s has more than %d values", path, FERMISOLVE_MAX_LEVELS);
  if (!error && !(*values = fs_allocate(dataset->count, sizeof **values))) error = fs_out_of_memory(path);
  if (!error) error = fs_dataset_read(dataset, (fs_range){0, dataset->count}, FS_AS_DOUBLE, *values);
  fs_dataset_close(dataset);
  return error;
}
