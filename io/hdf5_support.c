#include "io/hdf5_support.h"
#include "io/text.h"
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local char reason[256];

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *unused) {
  (void)unused;
  if (depth > 0) return 0;
  const char *system = strstr(entry->desc, "error message = '");
  const char *text = system ? strchr(system, '\'') + 1 : entry->desc;
  snprintf(reason, sizeof reason, "%.*s", (int)strcspn(text, system ? "'" : "\n"), text);
  return 0;
}

static herr_t keep_reason(hid_t stack, void *unused) {
  return H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, unused);
}

const char *fs_hdf5_reason(void) {
  return reason;
}

void fs_hdf5_start(void) {
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1); /* it overrides the property of the same job */
  H5dont_atexit();                             /* after a full disk, HDF5's own clean-up crashes */
  H5Eset_auto2(H5E_DEFAULT, keep_reason, NULL);
}

void fs_hdf5_lock(void) {
  pthread_mutex_lock(&library_lock);
  H5Eset_auto2(H5E_DEFAULT, keep_reason, NULL); /* a thread-safe build keeps this per thread */
}

void fs_hdf5_unlock(void) {
  pthread_mutex_unlock(&library_lock);
}

void fs_hdf5_close(hid_t id) {
  if (id > 0) H5Idec_ref(id);
}

static hid_t access_without_locks(void) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_file_locking(access, false, true);
  return access;
}

int fs_hdf5_open(const char *path, const char *what, bool writable, hid_t *file) {
  struct stat status;
  if (stat(path, &status) || access(path, R_OK))
    return fs_refuse("cannot read %s %s: %s", what, path, strerror(errno));
  if (!S_ISREG(status.st_mode))
    return fs_refuse("%s %s is %s", what, path, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  const hid_t properties = access_without_locks();
  *file = H5Fopen(path, writable ? H5F_ACC_RDWR : H5F_ACC_RDONLY, properties);
  fs_hdf5_close(properties);
  if (*file >= 0) return 0;
  if (strstr(reason, "signature not found")) return fs_refuse("%s %s is not an HDF5 file", what, path);
  return fs_refuse("cannot open %s %s: %s", what, path, reason);
}

int fs_hdf5_create(const char *path, int64_t alignment, hid_t *file) {
  const hid_t access = access_without_locks();
  H5Pset_alignment(access, 1, (hsize_t)alignment);
  *file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
  fs_hdf5_close(access);
  return *file >= 0 ? 0 : fs_fail(FERMISOLVE_ERROR_IO, "cannot create %s: %s", path, reason);
}

bool fs_hdf5_has(hid_t location, const char *path) {
  return H5Lexists(location, path, H5P_DEFAULT) > 0;
}

static int read_strings(hid_t id, const char *name, fs_strings *strings) {
  bool attribute = H5Iget_type(id) == H5I_ATTR;
  hid_t type = attribute ? H5Aget_type(id) : H5Dget_type(id);
  hid_t space = attribute ? H5Aget_space(id) : H5Dget_space(id);
  int error = H5Tget_class(type) == H5T_STRING ? 0 : fs_refuse("%s must hold text", name);
  bool variable = H5Tis_variable_str(type) > 0;
  size_t size = H5Tget_size(type);
  size_t count = error ? 0 : (size_t)H5Sget_simple_extent_npoints(space);
  char *raw = calloc(count + 1, size ? size : 1);
  *strings = (fs_strings){.items = calloc(count + 1, sizeof(char *)), .count = (int64_t)count};
  if (!error && (!raw || !strings->items)) error = fs_out_of_memory(name);
  if (!error &&
      (attribute ? H5Aread(id, type, raw) : H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, raw)) < 0)
    error = fs_refuse("cannot read %s: %s", name, reason);
  for (size_t i = 0; i < count && !error; i++) {
    char *held = variable ? ((char **)raw)[i] : NULL;
    const char *held_text = held ? held : "";
    char *text = variable ? strdup(held_text) : strndup(raw + i * size, size);
    strings->items[i] = text;
    H5free_memory(held);
    if (!text)
      error = fs_out_of_memory(name);
    else if (!variable && H5Tget_strpad(type) == H5T_STR_SPACEPAD)
      fs_trim(text);
  }
  if (error) fs_strings_free(strings);
  free(raw);
  fs_hdf5_close(type);
  fs_hdf5_close(space);
  return error;
}

int fs_hdf5_read_strings(hid_t location, const char *path, fs_strings *strings) {
  hid_t dataset = H5Dopen2(location, path, H5P_DEFAULT);
  int error = dataset >= 0 ? read_strings(dataset, path, strings)
                           : fs_refuse("cannot open dataset %s: %s", path, reason);
  fs_hdf5_close(dataset);
  return error;
}

static herr_t match_name(hid_t object, const char *name, const H5A_info_t *info, void *wanted) {
  (void)object;
  (void)info;
  if (strcasecmp(name, wanted) != 0) return 0;
  memcpy(wanted, name, strlen(name));
  return 1; /* which ends the search */
}

/* Negative if there is none. The exact name comes before others that differ in letter case. */
static hid_t open_attribute(hid_t location, const char *object, const char *name) {
  char found[64];
  snprintf(found, sizeof found, "%s", name);
  bool exists = H5Aexists_by_name(location, object, name, H5P_DEFAULT) > 0 ||
                H5Aiterate_by_name(location, object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, match_name, found,
                                   H5P_DEFAULT) > 0;
  return exists ? H5Aopen_by_name(location, object, found, H5P_DEFAULT, H5P_DEFAULT) : -1;
}

int fs_hdf5_text_attribute(hid_t location, const char *object, const char *name, char **text) {
  hid_t attribute = open_attribute(location, object, name);
  *text = NULL;
  if (attribute < 0) return 0;
  fs_strings strings = {0};
  int error = read_strings(attribute, name, &strings);
  if (error || strings.count != 1)
    error = fs_refuse("attribute \"%s\" of %s must be one string", name, object);
  if (!error) *text = strdup(fs_trim(strings.items[0]));
  if (!error && !*text) error = fs_out_of_memory(name);
  fs_strings_free(&strings);
  fs_hdf5_close(attribute);
  return error;
}

int fs_hdf5_number_attribute(hid_t location, const char *object, const char *name, double *value) {
  hid_t attribute = open_attribute(location, object, name);
  if (attribute < 0) return 0;
  hid_t space = H5Aget_space(attribute);
  bool read = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, H5T_NATIVE_DOUBLE, value) >= 0;
  fs_hdf5_close(space);
  fs_hdf5_close(attribute);
  return read ? 0 : fs_refuse("attribute \"%s\" of %s must be one number", name, object);
}

int fs_hdf5_check_version(hid_t file, int newest, int *version) {
  double stated = 1;
  FS_TRY(fs_hdf5_number_attribute(file, "/", "format_version", &stated));
  if (!(stated >= 1 && stated <= newest && stated == floor(stated)))
    return fs_refuse("it has format version %g, and fermisolve %s reads up to %d", stated, FERMISOLVE_VERSION,
                     newest);
  *version = (int)stated;
  return 0;
}

static int written(bool succeeded, const char *name) {
  return succeeded ? 0 : fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", name, reason);
}

int fs_hdf5_write(hid_t file, const char *path, hid_t type, int rank, const hsize_t *shape,
                  const void *data) {
  hid_t space = H5Screate_simple(rank, shape, NULL);
  hid_t links = H5Pcreate(H5P_LINK_CREATE);
  hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_create_intermediate_group(links, 1);
  H5Pset_obj_track_times(creation, false);
  if (!data) {
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  }
  hid_t dataset = H5Dcreate2(file, path, type, space, links, creation, H5P_DEFAULT);
  int error = written(
      dataset >= 0 && (!data || H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0), path);
  if (dataset >= 0 && H5Dclose(dataset) < 0 && !error) error = written(false, path);
  fs_hdf5_close(creation);
  fs_hdf5_close(links);
  fs_hdf5_close(space);
  return error;
}

int fs_hdf5_reserve(hid_t file, const char *path, hid_t type, int rank, const hsize_t *shape) {
  return fs_hdf5_write(file, path, type, rank, shape, NULL);
}

int fs_hdf5_offset(hid_t file, const char *path, int64_t *offset) {
  hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
  *offset = dataset < 0
                ? -1
                : (int64_t)H5Dget_offset(dataset); /* -1 too for an empty one, to which nothing is written */
  fs_hdf5_close(dataset);
  return written(dataset >= 0, path);
}

int fs_hdf5_write_doubles(hid_t file, const char *path, int64_t count, const double *data) {
  return fs_hdf5_write(file, path, H5T_NATIVE_DOUBLE, 1, &(hsize_t){(hsize_t)count}, data);
}

int fs_hdf5_write_values(hid_t file, const char *path, int64_t count, const double *data, const char *unit) {
  FS_TRY(fs_hdf5_write_doubles(file, path, count, data));
  return unit ? fs_hdf5_set_text(file, path, "unit", unit) : 0;
}

hid_t fs_hdf5_text_type(void) {
  hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

int fs_hdf5_write_strings(hid_t file, const char *path, int64_t count, char *const *items) {
  hid_t type = fs_hdf5_text_type();
  int error =
      fs_hdf5_write(file, path, type, 1, &(hsize_t){(hsize_t)count}, count ? (const void *)items : "");
  fs_hdf5_close(type);
  return error;
}

static int set_attribute(hid_t file, const char *object, const char *name, hid_t type, const void *value) {
  hid_t space = H5Screate(H5S_SCALAR);
  hid_t attribute = H5Acreate_by_name(file, object, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  int error = written(attribute >= 0 && H5Awrite(attribute, type, value) >= 0, name);
  fs_hdf5_close(attribute);
  fs_hdf5_close(space);
  return error;
}

int fs_hdf5_set_text(hid_t file, const char *object, const char *name, const char *text) {
  hid_t type = fs_hdf5_text_type();
  int error = set_attribute(file, object, name, type, &text);
  fs_hdf5_close(type);
  return error;
}

int fs_hdf5_set_integer(hid_t file, const char *object, const char *name, int64_t value) {
  return set_attribute(file, object, name, H5T_NATIVE_INT64, &value);
}

int fs_hdf5_finish(hid_t file, int error) {
  bool closed = file <= 0 || H5Fclose(file) >= 0;
  return error ? error : written(closed, "the file");
}
