/* The netCDF library brings some forty others with it, and clusters' compute nodes often lack it. So it is
 * loaded when a file needs it, and no solve pays for it. */
#include "io/import/netcdf.h"
#include <dlfcn.h>
#include <netcdf.h>
#include <netcdf_mem.h>

#define CALLS(X)                                                                                             \
  X(nc_open_mem)                                                                                             \
  X(nc_close)                                                                                                \
  X(nc_strerror)                                                                                             \
  X(nc_inq_dimid)                                                                                            \
  X(nc_inq_dimlen)                                                                                           \
  X(nc_inq_nvars)                                                                                            \
  X(nc_inq_varid) X(nc_inq_varndims) X(nc_inq_vardimid) X(nc_get_var_double) X(nc_get_var_text) X(nc_get_var1)
#define POINTER(name) __typeof__(name) *(name);
#define LOOK_UP(name) *(void **)&nc.name = dlsym(library, #name);

static struct { CALLS(POINTER) } nc;

/* netCDF reads a little past the end of a small file in memory. It finds these bytes there, as does the last
 * value of a file that is cut short. */
enum { PADDING = 16384, PAD = 0xa5 };

static int load(void) {
  if (nc.nc_open_mem) return 0;
  void *library = fs_open_shared_library(FS_NETCDF_PATH, RTLD_LAZY);
  /* If it brings another HDF5 than the program's, their functions must not mix. */
  if (library && dlsym(library, "H5open") != dlsym(RTLD_DEFAULT, "H5open")) {
    dlclose(library);
    library = fs_open_shared_library(FS_NETCDF_PATH, RTLD_LAZY | RTLD_DEEPBIND);
  }
  if (!library)
    return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE,
                   "reading it needs the netCDF library (Debian's libnetcdf-dev): %s", dlerror());
  CALLS(LOOK_UP)
  return 0;
}

/* The number of values, or -1 if that is past any limit. */
static int64_t measure(int file, int variable, size_t *lengths, int *rank) {
  int axes[NC_MAX_VAR_DIMS];
  double count = 1;
  if (nc.nc_inq_varndims(file, variable, rank) || *rank > 8 || nc.nc_inq_vardimid(file, variable, axes))
    return -1;
  for (int i = 0; i < *rank; i++)
    count *= nc.nc_inq_dimlen(file, axes[i], &lengths[i]) ? 0 : (double)lengths[i];
  return count <= FERMISOLVE_MAX_LEVELS ? (int64_t)count : -1;
}

static bool is_cut_short(int file) {
  size_t last[8];
  unsigned char value[16] = {0};
  int variables = 0;
  int rank;
  if (nc.nc_inq_nvars(file, &variables) || measure(file, variables - 1, last, &rank) < 1) return false;
  for (int i = 0; i < rank; i++) last[i]--;
  return nc.nc_get_var1(file, variables - 1, last, value) ||
         (value[0] == PAD && (value[1] == PAD || !value[1]));
}

int fs_netcdf_open(fs_source *source, int *file) {
  size_t padding = source->hdf5 < 0 ? PADDING : 0;
  FS_TRY(load());
  FS_TRY(fs_source_whole(source, (size_t)64 << 30, padding));
  memset(source->data + source->end, PAD, padding);
  int code = nc.nc_open_mem("native", NC_NOWRITE, source->end + padding, source->data, file);
  if (code) return fs_refuse("the file is cut short or damaged: %s", nc.nc_strerror(code));
  if (!padding || !is_cut_short(*file)) return 0;
  fs_netcdf_close(*file);
  return fs_refuse("the file is cut short");
}

void fs_netcdf_close(int file) {
  nc.nc_close(file);
}

int64_t fs_netcdf_length(int file, const char *dimension) {
  int id;
  size_t length = 0;
  return nc.nc_inq_dimid(file, dimension, &id) || nc.nc_inq_dimlen(file, id, &length) ? 0 : (int64_t)length;
}

int fs_netcdf_list(int file, const char *variable, fs_list *list, int64_t shape[3]) {
  size_t lengths[8];
  int id;
  int rank;
  if (nc.nc_inq_varid(file, variable, &id)) return 0;
  int64_t count = measure(file, id, lengths, &rank);
  if (count < 0) return fs_refuse("%s has more than %d values", variable, FERMISOLVE_MAX_LEVELS);
  for (int i = 0; shape && i < 3; i++) shape[i] = rank + i < 3 ? 1 : (int64_t)lengths[rank - 3 + i];
  list->values = fs_allocate(count, sizeof(double));
  if (!list->values) return fs_out_of_memory(variable);
  int code = nc.nc_get_var_double(file, id, list->values);
  if (code) return fs_refuse("cannot read %s: %s", variable, nc.nc_strerror(code));
  list->count = count;
  return 0;
}

int fs_netcdf_numbers(int file, const char *variable, double *values, int64_t count) {
  fs_list list = {0};
  int error = fs_netcdf_list(file, variable, &list, NULL);
  if (list.values && list.count == count && fabs(list.values[0]) < 1e30 && list.values[0] != NC_FILL_INT)
    memcpy(values, list.values, (size_t)count * sizeof *values);
  free(list.values);
  return error;
}

void fs_netcdf_text(int file, const char *variable, char *text, size_t size) {
  size_t lengths[8];
  int id;
  int rank;
  memset(text, 0, size);
  if (!nc.nc_inq_varid(file, variable, &id) && (size_t)measure(file, id, lengths, &rank) < size)
    nc.nc_get_var_text(file, id, text);
}
