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
  return fs_strings_add(files, path);
}

// NOLINTNEXTLINE(readability-non-const-parameter): HDF5 fixes the signature
static herr_t note_link(const char *parent, const char *group, const char *child, const char *object,
                        unsigned *flags, hid_t access, void *files) {
  (void)group;
  (void)child;
  (void)object;
  (void)flags;
  (void)access;
  return note_file(files, parent) ? -1 : 0;
}

hid_t fs_open_through_links(hid_t location, const char *path, fs_strings *files) {
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, 10007, 256 * FS_MIB, 1.0); /* for the filters that HDF5 itself must undo */
  if (files) H5Pset_elink_cb(access, note_link, files);
  hid_t dataset = H5Dopen2(location, path, access);
  fs_hdf5_close(access);
  return dataset;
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
  hsize_t shape[H5S_MAX_RANK];
  hsize_t chunk[H5S_MAX_RANK];
  hsize_t needed = 1;
  hsize_t stored = 0;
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

/* PREFIX/name, where ${ORIGIN} at the start of the prefix stands for the folder of `home`. */
static void under_prefix(const char *prefix, size_t length, const char *home, const char *name, char *path) {
  const size_t origin = strlen("${ORIGIN}");
  if (length < origin || strncmp(prefix, "${ORIGIN}", origin) != 0) {
    snprintf(path, PATH_MAX, "%.*s/%s", (int)length, prefix, name);
    return;
  }
  const char *folder = strchr(home, '/') ? home : "./";
  const int folder_length = (int)(strrchr(folder, '/') - folder + 1);
  snprintf(path, PATH_MAX, "%.*s%.*s/%s", folder_length, folder, (int)(length - origin), prefix + origin,
           name);
}

/* Looks where HDF5 does: at an absolute path, under each folder of HDF5_VDS_PREFIX, beside the virtual
 * dataset, here, and beside the file that a symbolic link to the virtual dataset leads to. */
static bool find_source(const char *home, const char *source, char *path) {
  char real[PATH_MAX];
  snprintf(path, PATH_MAX, "%s", strcmp(source, ".") == 0 ? home : source);
  if (strcmp(source, ".") == 0 || (*source == '/' && access(path, F_OK) == 0)) return true;
  const char *relative = *source == '/' ? strrchr(source, '/') + 1 : source;
  const char *prefixes = getenv("HDF5_VDS_PREFIX");
  const char *places[] = {prefixes ? prefixes : "", "${ORIGIN}:.", realpath(home, real) ? "${ORIGIN}" : ""};
  for (int p = 0; p < FS_COUNT_OF(places); p++)
    for (const char *at = places[p] + strspn(places[p], ":"); *at; at += strspn(at, ":")) {
      under_prefix(at, strcspn(at, ":"), p == 2 ? real : home, relative, path);
      if (access(path, F_OK) == 0) return true;
      at += strcspn(at, ":");
    }
  snprintf(path, PATH_MAX, "%s", source);
  return false;
}

/* A name with %b stands for one source for each block, and %% for a percent sign. Returns whether it has %b.
 */
static bool expand(const char *pattern, int block, char *name) {
  bool numbered = false;
  for (char *end = name + PATH_MAX - 16; *pattern && name < end; pattern++) {
    bool number = pattern[0] == '%' && pattern[1] == 'b';
    if (pattern[0] == '%' && pattern[1]) pattern++;
    if (number) {
      name += sprintf(name, "%d", block);
      numbered = true;
    } else {
      *name++ = *pattern;
    }
  }
  *name = 0;
  return numbered;
}

static bool is_unlimited(hid_t selection) {
  hsize_t start[H5S_MAX_RANK];
  hsize_t stride[H5S_MAX_RANK];
  hsize_t count[H5S_MAX_RANK];
  hsize_t block[H5S_MAX_RANK];
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(selection) <= 0)
    return false;
  H5Sget_regular_hyperslab(selection, start, stride, count, block);
  for (int axis = 0; axis < H5Sget_simple_extent_ndims(selection); axis++)
    if (count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED) return true;
  return false;
}

/* Whether a source has every element that mapping `index` takes from it. */
static bool holds_mapping(hid_t creation, size_t index, hid_t source) {
  hid_t taken = H5Pget_virtual_srcspace(creation, index);
  hid_t part = H5Pget_virtual_vspace(creation, index);
  hid_t space = H5Dget_space(source);
  hsize_t shape[H5S_MAX_RANK];
  hsize_t first[H5S_MAX_RANK];
  hsize_t last[H5S_MAX_RANK];
  int rank = H5Sget_simple_extent_dims(space, shape, NULL);
  bool holds = true;
  if (H5Sget_select_type(taken) == H5S_SEL_ALL) {
    holds = is_unlimited(part) || H5Sget_simple_extent_npoints(space) == H5Sget_select_npoints(part);
  } else if (!is_unlimited(taken) && H5Sget_select_bounds(taken, first, last) >= 0) {
    holds = rank == H5Sget_simple_extent_ndims(taken);
    for (int axis = 0; holds && axis < rank; axis++) holds = last[axis] < shape[axis];
  }
  fs_hdf5_close(space);
  fs_hdf5_close(part);
  fs_hdf5_close(taken);
  return holds;
}

static int check(hid_t dataset, const char *name, fs_strings *files, int depth);

/* A numbered source that is missing ends the dataset. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_VIRTUAL
static int check_sources(hid_t creation, size_t index, const char *home, fs_strings *files, int depth) {
  char patterns[2][PATH_MAX] = {""};
  char source[PATH_MAX];
  char name[PATH_MAX];
  char path[PATH_MAX];
  H5Pget_virtual_filename(creation, index, patterns[0], PATH_MAX - 1);
  H5Pget_virtual_dsetname(creation, index, patterns[1], PATH_MAX - 1);
  for (int block = 0;; block++) {
    bool numbered = expand(patterns[0], block, source);
    numbered |= expand(patterns[1], block, name);
    if (!find_source(home, source, path) && numbered) return 0;
    hid_t file = -1;
    FS_TRY(fs_hdf5_open(path, "its source", false, &file));
    hid_t dataset = fs_open_through_links(file, name, files);
    int error = 0;
    if (dataset < 0 && !numbered) error = fs_refuse("its source %s has no dataset %s", path, name);
    if (dataset >= 0 && !holds_mapping(creation, index, dataset))
      error = fs_refuse("dataset %s of its source %s is not of the size that is mapped", name, path);
    if (dataset >= 0 && !error) error = check(dataset, name, files, depth + 1);
    fs_hdf5_close(dataset);
    fs_hdf5_close(file);
    if (error || !numbered || dataset < 0) return error;
  }
}

/* Mappings may overlap, so their sizes do not tell. */
static bool mappings_cover(hid_t space, hid_t creation, size_t sources) {
  hid_t mapped = -1;
  bool covered = false;
  for (size_t i = 0; i < sources && !covered; i++) {
    hid_t part = H5Pget_virtual_vspace(creation, i);
    covered = H5Sget_select_type(part) == H5S_SEL_ALL || is_unlimited(part);
    if (mapped < 0 && H5Sget_select_type(part) == H5S_SEL_HYPERSLABS)
      mapped = H5Scopy(part);
    else if (!covered && H5Sget_select_type(part) == H5S_SEL_HYPERSLABS)
      H5Smodify_select(mapped, H5S_SELECT_OR, part);
    fs_hdf5_close(part);
  }
  covered = covered || (mapped >= 0 && H5Sget_select_npoints(mapped) >= H5Sget_simple_extent_npoints(space));
  fs_hdf5_close(mapped);
  return covered;
}

/* Sources that grow without limit leave holes if one is shorter than another. HDF5 keeps the view with which
 * a dataset was first opened, so this looks at a copy of the mappings. */
static bool ends_evenly(hid_t space, hid_t creation, size_t sources, const char *home) {
  bool unlimited = false;
  for (size_t i = 0; i < sources && !unlimited; i++) {
    hid_t part = H5Pget_virtual_vspace(creation, i);
    unlimited = is_unlimited(part);
    fs_hdf5_close(part);
  }
  if (!unlimited) return true;
  char name[PATH_MAX + 8];
  snprintf(name, sizeof name, "%s.view", home);
  hid_t memory = H5Pcreate(H5P_FILE_ACCESS);
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_fapl_core(memory, FS_MIB, false);
  H5Pset_virtual_view(access, H5D_VDS_FIRST_MISSING);
  hid_t file = H5Fcreate(name, H5F_ACC_EXCL, H5P_DEFAULT, memory);
  hid_t own = H5Pcreate(H5P_DATASET_CREATE);
  for (size_t i = 0; i < sources; i++) {
    char source[PATH_MAX] = "";
    char dataset[PATH_MAX] = "";
    char path[PATH_MAX];
    hid_t part = H5Pget_virtual_vspace(creation, i);
    hid_t taken = H5Pget_virtual_srcspace(creation, i);
    H5Pget_virtual_filename(creation, i, source, sizeof source - 1);
    H5Pget_virtual_dsetname(creation, i, dataset, sizeof dataset - 1);
    find_source(home, source, path);
    H5Pset_virtual(own, part, path, dataset, taken);
    fs_hdf5_close(part);
    fs_hdf5_close(taken);
  }
  hid_t copy = H5Dcreate2(file, "copy", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, own, access);
  hid_t whole = H5Dget_space(copy);
  bool even = whole < 0 || H5Sget_simple_extent_npoints(whole) >= H5Sget_simple_extent_npoints(space);
  const hid_t opened[] = {whole, copy, own, file, access, memory};
  for (int i = 0; i < FS_COUNT_OF(opened); i++) fs_hdf5_close(opened[i]);
  return even;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_VIRTUAL
static int check_virtual(hid_t space, hid_t creation, const char *name, const char *home, fs_strings *files,
                         int depth) {
  size_t sources = 0;
  if (depth > DEEPEST_VIRTUAL)
    return fs_refuse("virtual datasets are nested more than %d deep", DEEPEST_VIRTUAL);
  H5Pget_virtual_count(creation, &sources);
  for (size_t i = 0; i < sources; i++) {
    int error = check_sources(creation, i, home, files, depth);
    if (error) return depth ? error : fs_fail(error, "virtual dataset %s: %s", name, fermisolve_last_error());
  }
  bool covered = (sources && has_chosen_fill(creation)) ||
                 (mappings_cover(space, creation, sources) && ends_evenly(space, creation, sources, home));
  return covered ? 0 : fs_refuse("part of virtual dataset %s has no source", name);
}

/* HDF5 pads an external raw file that is too short with zeros. */
static int check_external(hid_t creation, const char *name, const char *home, double bytes,
                          fs_strings *files) {
  const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
  for (int i = 0; i < H5Pget_external_count(creation) && bytes > 0; i++) {
    char stored[PATH_MAX] = "";
    char path[PATH_MAX];
    off_t offset = 0;
    hsize_t size = 0;
    H5Pget_external(creation, (unsigned)i, sizeof stored - 1, stored, &offset, &size);
    if (prefix && *prefix && *stored != '/')
      under_prefix(prefix, strlen(prefix), home, stored, path);
    else
      memcpy(path, stored, sizeof path);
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
  hid_t space = H5Dget_space(dataset);
  hid_t creation = H5Dget_create_plist(dataset);
  hid_t type = H5Dget_type(dataset);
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
      error = check_external(creation, name, home, bytes, files);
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
