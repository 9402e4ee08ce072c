#include "io/import/collection.h"
#include "io/import/mesh.h"
#include "io/input.h"

int fs_collection_add(fs_collection *c, const fs_imported_file *file) {
  for (const fs_imported_system *system = file->systems; system < file->systems + file->count; system++) {
    const fs_imported_system **systems = fs_with_room(c->systems, c->count, sizeof(void *));
    if (!systems) return fs_out_of_memory("systems");
    c->systems = systems;
    systems[c->count++] = system;
    c->levels += system->length;
    c->any_fixed |= system->smearing == FS_FIXED;
    if (system->smearing == FS_FIXED) continue;
    c->differ |=
        c->order && (c->smearing != system->smearing || c->order != (int)system->numbers[FS_ORDER_OF]);
    c->smearing = system->smearing;
    c->order = (int)system->numbers[FS_ORDER_OF];
  }
  c->differ |= c->any_fixed && fs_is_tetrahedral(c->smearing);
  fs_warnings_merge(&c->warnings, &file->warnings);
  fs_warnings_merge(&c->notes, &file->notes);
  return 0;
}

int fs_collection_version(const fs_collection *c) {
  for (int64_t s = 0; s < c->count; s++)
    if (fs_is_hamiltonian(&c->systems[s]->record)) return 3;
  return c->differ || fs_is_tetrahedral(c->smearing) ? 2 : 1;
}

const char *fs_collection_smearing(const fs_collection *c) {
  return c->differ ? FS_PER_SYSTEM : fermisolve_smearing_name(c->smearing);
}

static int write_levels(const fs_collection *c, hid_t file, bool weights, double *buffer) {
  for (int64_t s = 0, first = 0; s < c->count; first += c->systems[s++]->length)
    memcpy(buffer + first, weights ? c->systems[s]->weights : c->systems[s]->levels,
           (size_t)c->systems[s]->length * sizeof *buffer);
  return fs_hdf5_write_doubles(file, weights ? "weights" : "levels", c->levels, buffer);
}

static int write_offsets(const fs_collection *c, hid_t file, int64_t *offsets) {
  offsets[0] = 0;
  for (int64_t s = 0; s < c->count; s++) offsets[s + 1] = offsets[s] + c->systems[s]->length;
  return fs_hdf5_write(file, "offsets", H5T_NATIVE_INT64, 1, &(hsize_t){(hsize_t)c->count + 1}, offsets);
}

/* An optional dataset is left out if no system has a value for it. */
static int write_numbers(const fs_collection *c, hid_t file, double *values) {
  static const struct {
    const char *path, *unit;
    enum { ALWAYS, IF_KNOWN, IF_NONZERO, IF_DIFFERENT } when;
  } datasets[FS_IMPORTED_NUMBERS] = {[FS_ELECTRONS_OF] = {"electrons"},
                                     [FS_EXCESS_OF] = {"excess", NULL, IF_NONZERO},
                                     [FS_KT_OF] = {"kT", "eV", IF_KNOWN},
                                     [FS_VOLUME_OF] = {"volume", "angstrom^3"},
                                     [FS_AREA_OF] = {"area", "angstrom^2", IF_KNOWN},
                                     [FS_NATIVE_MU_OF] = {"native_mu", "eV"},
                                     [FS_ENERGY_OF] = {"total_energy", "eV", IF_KNOWN},
                                     [FS_CONVERGED_OF] = {"converged", NULL, IF_KNOWN},
                                     [FS_METAL_OF] = {"metal", NULL, IF_NONZERO},
                                     [FS_EDGE_TAIL_OF] = {"edge_tail", "eV", IF_NONZERO},
                                     [FS_KPOINT_WEIGHT_OF] = {"kpoint_weight", NULL, IF_KNOWN},
                                     [FS_ORDER_OF] = {"order", NULL, IF_DIFFERENT}};
  for (int i = 0; i < FS_IMPORTED_NUMBERS; i++) {
    bool wanted = datasets[i].when == ALWAYS || (datasets[i].when == IF_DIFFERENT && c->differ);
    for (int64_t s = 0; s < c->count; s++) {
      values[s] = c->systems[s]->numbers[i];
      if (datasets[i].when == IF_KNOWN && !isnan(values[s])) wanted = true;
      if (datasets[i].when == IF_NONZERO && values[s] != 0) wanted = true;
    }
    if (wanted) FS_TRY(fs_hdf5_write_doubles(file, datasets[i].path, c->count, values));
    if (wanted && datasets[i].unit)
      FS_TRY(fs_hdf5_set_text(file, datasets[i].path, "unit", datasets[i].unit));
  }
  return 0;
}

static int write_texts(const fs_collection *c, hid_t file, char **texts) {
  bool any = false;
  for (int64_t s = 0; s < c->count; s++) texts[s] = c->systems[s]->name;
  FS_TRY(fs_hdf5_write_strings(file, "names", c->count, texts));
  for (int64_t s = 0; s < c->count; s++) {
    texts[s] = c->systems[s]->formula;
    if (*texts[s]) any = true;
  }
  if (any) FS_TRY(fs_hdf5_write_strings(file, "formula", c->count, texts));
  for (int64_t s = 0; s < c->count; s++)
    texts[s] = (char *)fermisolve_smearing_name((int)fs_larger(0, c->systems[s]->smearing));
  return c->differ ? fs_hdf5_write_strings(file, "smearing", c->count, texts) : 0;
}

static int write_records(const fs_collection *c, hid_t file) {
  const fs_run_record **records = fs_allocate(c->count, sizeof(void *));
  if (!records) return fs_out_of_memory("the runs' structures");
  for (int64_t s = 0; s < c->count; s++) records[s] = &c->systems[s]->record;
  const int error = fs_write_run_records(file, records, c->count);
  free(records);
  return error;
}

int fs_collection_write(const fs_collection *c, hid_t file) {
  void *buffer = fs_allocate(fs_larger(c->levels, c->count + 1), 8);
  int error = buffer ? write_levels(c, file, false, buffer) : fs_out_of_memory("levels");
  if (!error) error = write_levels(c, file, true, buffer);
  if (!error) error = write_offsets(c, file, buffer);
  if (!error) error = write_numbers(c, file, buffer);
  if (!error) error = write_texts(c, file, buffer);
  free(buffer);
  FS_TRY(error);
  for (int64_t s = 0; s < c->count; s++)
    if (fs_is_tetrahedral(c->systems[s]->smearing)) FS_TRY(fs_write_mesh(file, s, &c->systems[s]->mesh));
  FS_TRY(write_records(c, file));
  FS_TRY(fs_warnings_write(file, &c->warnings));
  if (c->kelvin) FS_TRY(fs_hdf5_set_integer(file, "kT", "from_kelvin", 1));
  FS_TRY(fs_hdf5_set_text(file, "levels", "unit", "eV"));
  FS_TRY(fs_hdf5_set_text(file, "/", "smearing", fs_collection_smearing(c)));
  return fs_hdf5_set_integer(file, "/", "order", c->differ ? 1 : fs_larger(1, c->order));
}

void fs_collection_free(fs_collection *c) {
  free(c->systems);
  fs_warnings_free(&c->warnings);
  fs_warnings_free(&c->notes);
}
