/* Making input files for a caller of the library: from arrays, or by import. */
#include "io/import/options.h"
#include "io/library/entry.h"
#include "io/units.h"
#include "io/write_input.h"

typedef struct {
  const fermisolve_array *arrays;
  int count;
  int smearing, order, unit;
} input_content;

static int write_array(hid_t file, const fermisolve_array *array) {
  hsize_t shape[FERMISOLVE_MAX_ARRAY_RANK];
  const int rank = (int)array->rank;
  for (int axis = 0; axis < rank; axis++) shape[axis] = (hsize_t)array->shape[axis];
  switch (array->type) {
  case FERMISOLVE_ARRAY_FLOAT64:
    return fs_hdf5_write(file, array->name, H5T_NATIVE_DOUBLE, rank, shape, array->data);
  case FERMISOLVE_ARRAY_FLOAT32:
    return fs_hdf5_write(file, array->name, H5T_NATIVE_FLOAT, rank, shape, array->data);
  case FERMISOLVE_ARRAY_INT64:
    return fs_hdf5_write(file, array->name, H5T_NATIVE_INT64, rank, shape, array->data);
  default: return fs_hdf5_write_strings(file, array->name, array->shape[0], (char *const *)array->data);
  }
}

static int write_content(hid_t file, const fs_draft *draft, void *context) {
  const input_content *content = context;
  (void)draft;
  for (int i = 0; i < content->count; i++) FS_TRY(write_array(file, &content->arrays[i]));
  FS_TRY(fs_hdf5_set_text(file, "/", "smearing", fermisolve_smearing_name(content->smearing)));
  FS_TRY(fs_hdf5_set_integer(file, "/", "order", content->order));
  return fs_hdf5_set_text(file, "levels", "unit", fermisolve_unit_name(content->unit));
}

static bool has_array(const input_content *content, const char *name) {
  for (int i = 0; i < content->count; i++)
    if (strcmp(content->arrays[i].name, name) == 0) return true;
  return false;
}

static int check_content(const input_content *content) {
  for (int i = 0; i < content->count; i++) {
    const fermisolve_array *array = &content->arrays[i];
    const bool has_type = array->type >= FERMISOLVE_ARRAY_FLOAT64 && array->type <= FERMISOLVE_ARRAY_TEXT;
    const bool has_rank = array->type == FERMISOLVE_ARRAY_TEXT
                              ? array->rank == 1
                              : array->rank >= 0 && array->rank <= FERMISOLVE_MAX_ARRAY_RANK;
    if (!array->name || !array->data || !has_type || !has_rank)
      return fs_refuse("array %d lacks a name or data, or has a bad type or rank", i);
  }
  if (!has_array(content, "levels")) return fs_refuse("give levels");
  if (has_array(content, "kT") && has_array(content, "temperature"))
    return fs_refuse("give only one of kT and temperature");
  return has_array(content, "electrons") || has_array(content, "mu") ? 0 : fs_refuse("give electrons or mu");
}

static int version_for(const input_content *content) {
  static const char *const of_version_2[] = {"area", "excess_cm3", "excess_cm2", "gap", "scissor", "mu"};
  for (int i = 0; i < FS_COUNT_OF(of_version_2); i++)
    if (has_array(content, of_version_2[i])) return 2;
  return 1;
}

static int write_arrays(const char *path, input_content content, const char *smearing, const char *unit) {
  fs_draft draft = {0};
  FS_TRY(fs_blame(fs_parse_name(smearing, fermisolve_smearing_name, &content.smearing), "smearing"));
  FS_TRY(fs_blame(fs_parse_name(unit, fermisolve_unit_name, &content.unit), "unit"));
  FS_TRY(check_content(&content));
  FS_TRY(fs_draft_plan(&draft, path));
  return fs_write_input(&draft, version_for(&content), write_content, &content);
}

int fermisolve_write_input(const char *path, const fermisolve_array *arrays, int count, const char *smearing,
                           int order, const char *unit) {
  if (!path || !arrays || !smearing || !unit)
    return fs_refuse("the path, the arrays, the smearing or the unit is NULL");
  const locale_t callers = fs_enter_io();
  return fs_leave_io(
      callers,
      write_arrays(path, (input_content){.arrays = arrays, .count = count, .order = order}, smearing, unit));
}

static int take_option(fs_importer *importer, const char *option) {
  char name[32];
  const int length = (int)strcspn(option, "=");
  snprintf(name, sizeof name, "%.*s", length, option);
  return fs_blame(fs_set_import_option(importer, name, option[length] ? option + length + 1 : NULL), name);
}

static int import(const fermisolve_import_request *request, fs_importer *importer) {
  for (int64_t i = 0; i < request->option_count; i++) FS_TRY(take_option(importer, request->options[i]));
  importer->skipped = request->skipped;
  importer->poll = request->poll;
  importer->state = request->state;
  return fs_import(importer, request->output, request->paths, request->path_count);
}

/* It does not hold HDF5's lock throughout, since its threads take turns with that. */
int fermisolve_import(const fermisolve_import_request *request) {
  if (!request || !request->output || !request->paths || (request->option_count > 0 && !request->options))
    return fs_refuse("the request, its output, its paths or its options is NULL");
  const locale_t callers = fs_use_c_locale();
  fs_importer importer = fs_default_importer();
  const int error = import(request, &importer);
  fs_importer_free(&importer);
  uselocale(callers);
  return error;
}
