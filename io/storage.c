/* HDF5 reads unwritten data and missing virtual sources as zeros, with success. These checks find them first.
 */
#include "common.h"
#include "io/dataset.h"
#include <limits.h>
#include <unistd.h>

enum { DEEPEST_VIRTUAL = 8 };

char *fs_file_holding(hid_t object) {
  char path[PATH_MAX];
  return H5Fget_name(object, path, sizeof path) < 0 ? NULL : strdup(path);
}

static int note_file(fs_strings *files, const char *path) {
  if (!files || (files->count && strcmp(files->items[files->count - 1], path) == 0)) return 0;
  char **items = realloc(files->items, (size_t)(files->count + 1) * sizeof *items);
  if (items) files->items = items;
  return items && (items[files->count++] = strdup(path)) ? 0 : fs_out_of_memory("file names");
}

static int check_filters(hid_t creation, const char *name) {
  for (int i = 0; i < H5Pget_nfilters(creation); i++) {
    char filter[64] = "";
    size_t parameters = 0;
    H5Z_filter_t id =
        H5Pget_filter2(creation, (unsigned)i, NULL, &parameters, NULL, sizeof filter, filter, NULL);
    if (H5Zfilter_avail(id) <= 0)
      return fs_refuse("dataset %s needs the HDF5 filter \"%s\" (number %d), which is not installed; store "
                       "it with gzip instead",
                       name, filter, id);
  }
  return 0;
}

/* A fill value that the writer chose makes the unwritten parts data. */
static bool has_chosen_fill(hid_t creation) {
  H5D_fill_value_t fill;
  return H5Pfill_value_defined(creation, &fill) >= 0 && fill == H5D_FILL_VALUE_USER_DEFINED;
}

static int check_chunks(hid_t dataset, hid_t space, hid_t creation, const char *name) {
  hsize_t shape[H5S_MAX_RANK], chunk[H5S_MAX_RANK], needed = 1, stored = 0;
  int rank = H5Sget_simple_extent_dims(space, shape, NULL);
  if (H5Pget_chunk(creation, rank, chunk) != rank || H5Dget_num_chunks(dataset, space, &stored) < 0)
    return fs_refuse("cannot read dataset %s: %s", name, fs_hdf5_reason());
  for (int axis = 0; axis < rank; axis++)
    needed *= chunk[axis] ? (shape[axis] + chunk[axis] - 1) / chunk[axis] : 0;
  if (stored == 0) return fs_refuse("dataset %s was never written", name);
  if (stored < needed && !has_chosen_fill(creation))
    return fs_refuse("part of dataset %s was never written: it has %llu of %llu chunks", name,
                     (unsigned long long)stored, (unsigned long long)needed);
  return check_filters(creation, name);
}

/* Looks where HDF5 does: at an absolute path, under HDF5_VDS_PREFIX, beside the virtual dataset, and here. */
static void find_source(const char *home, const char *source, char *path) {
  const char *slash = strrchr(home, '/'), *prefix = getenv("HDF5_VDS_PREFIX");
  snprintf(path, PATH_MAX, "%s", strcmp(source, ".") == 0 ? home : source);
  if (strcmp(source, ".") == 0 || (*source == '/' && access(path, F_OK) == 0)) return;
  const char *relative = *source == '/' ? strrchr(source, '/') + 1 : source;
  snprintf(path, PATH_MAX, "%s/%s", prefix ? prefix : "", relative);
  if (prefix && access(path, F_OK) == 0) return;
  snprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash - home + 1) : 0, home, relative);
  if (access(path, F_OK) != 0 && access(relative, F_OK) == 0) snprintf(path, PATH_MAX, "%s", relative);
}

static int check(hid_t dataset, const char *name, fs_strings *files, int depth);

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_VIRTUAL
static int check_source(hid_t creation, size_t index, const char *home, fs_strings *files, int depth) {
  char source[PATH_MAX] = "", name[PATH_MAX] = "", path[PATH_MAX];
  hid_t file = -1, dataset = -1;
  H5Pget_virtual_filename(creation, index, source, sizeof source - 1);
  H5Pget_virtual_dsetname(creation, index, name, sizeof name - 1);
  if (strstr(source, "%b") || strstr(name, "%b"))
    return 0; /* a pattern: the dataset ends at its first missing source */
  find_source(home, source, path);
  int error = fs_hdf5_open(path, "its source", false, &file);
  if (!error && (dataset = H5Dopen2(file, name, H5P_DEFAULT)) < 0)
    error = fs_refuse("its source %s has no dataset %s", path, name);
  if (!error) error = check(dataset, name, files, depth + 1);
  fs_hdf5_close(dataset);
  fs_hdf5_close(file);
  return error;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_VIRTUAL
static int check_virtual(hid_t space, hid_t creation, const char *name, const char *home, fs_strings *files,
                         int depth) {
  size_t sources = 0;
  double mapped = 0;
  if (depth > DEEPEST_VIRTUAL)
    return fs_refuse("virtual datasets are nested more than %d deep", DEEPEST_VIRTUAL);
  H5Pget_virtual_count(creation, &sources);
  for (size_t i = 0; i < sources; i++) {
    int error = check_source(creation, i, home, files, depth);
    if (error) return depth ? error : fs_fail(error, "virtual dataset %s: %s", name, fermisolve_last_error());
    hid_t part = H5Pget_virtual_vspace(creation, i);
    hssize_t points = H5Sget_select_npoints(part);
    mapped += points < 0 ? FS_INFINITY : (double)points; /* negative for an unlimited mapping */
    fs_hdf5_close(part);
  }
  bool covered =
      mapped >= (double)H5Sget_simple_extent_npoints(space) || (sources && has_chosen_fill(creation));
  return covered ? 0 : fs_refuse("part of virtual dataset %s has no source", name);
}

/* HDF5 pads an external raw file that is too short with zeros. */
static int check_external(hid_t creation, const char *name, double bytes, fs_strings *files) {
  for (int i = 0; i < H5Pget_external_count(creation) && bytes > 0; i++) {
    char path[PATH_MAX] = "";
    off_t offset = 0;
    hsize_t size = 0;
    H5Pget_external(creation, (unsigned)i, sizeof path - 1, path, &offset, &size);
    FILE *file = fopen(path, "rb");
    bool whole = file && fseeko(file, 0, SEEK_END) == 0 &&
                 (double)(ftello(file) - offset) >= fmin((double)size, bytes);
    if (file) fclose(file);
    if (!whole) return fs_refuse("dataset %s is stored in %s, which is missing or cut short", name, path);
    bytes -= (double)size;
    FS_TRY(note_file(files, path));
  }
  return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_VIRTUAL
static int check(hid_t dataset, const char *name, fs_strings *files, int depth) {
  hid_t space = H5Dget_space(dataset), creation = H5Dget_create_plist(dataset), type = H5Dget_type(dataset);
  char *home = fs_file_holding(dataset);
  H5D_layout_t layout = H5Pget_layout(creation);
  double bytes = (double)H5Sget_simple_extent_npoints(space) * (double)H5Tget_size(type);
  int error = home ? note_file(files, home) : fs_out_of_memory("file names");
  if (!error && bytes > 0) {
    if (layout == H5D_VIRTUAL)
      error = check_virtual(space, creation, name, home, files, depth);
    else if (layout == H5D_CHUNKED)
      error = check_chunks(dataset, space, creation, name);
    else if (H5Pget_external_count(creation) > 0)
      error = check_external(creation, name, bytes, files);
    else if (H5Dget_storage_size(dataset) == 0)
      error = fs_refuse("dataset %s was never written", name);
  }
  free(home);
  fs_hdf5_close(type);
  fs_hdf5_close(creation);
  fs_hdf5_close(space);
  return error;
}

int fs_check_storage(hid_t dataset, const char *name, fs_strings *files) {
  return check(dataset, name, files, 0);
}
