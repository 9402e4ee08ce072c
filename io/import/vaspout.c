/* VASP's vaspout.h5. It lists only the tags that the user set. */
#include "io/dataset.h"
#include "io/import/vasp.h"

#define EIGEN "/results/electron_eigenvalues/"
#define POSITIONS "/results/positions/"

/* Leaves the list empty if the dataset is absent. */
static int read_list(hid_t file, const char *path, fs_list *list, fs_dataset *shape) {
  if (!fs_hdf5_has(file, path)) return 0;
  FS_TRY(fs_dataset_load(shape, file, path, &list->values));
  list->count = shape->count;
  for (int64_t i = 0; i < list->count; i++)
    if (!isfinite(list->values[i])) return fs_refuse("%s holds a value that is not finite", path);
  return 0;
}

/* The last `count` values, if the dataset has as many. */
static int read_numbers(hid_t file, const char *path, double *values, int64_t count) {
  fs_list list = {0};
  int error = read_list(file, path, &list, &(fs_dataset){0});
  if (!error && list.count >= count)
    memcpy(values, list.values + list.count - count, (size_t)count * sizeof *values);
  free(list.values);
  return error;
}

/* In each POTCAR, the line after the title holds the valence. */
static void read_valences(const char *potcars, fs_vasp_species *species) {
  for (int i = 0; i < FS_MOST_SPECIES && potcars; i++) {
    const char *line = strchr(potcars + strspn(potcars, " \n"), '\n');
    if (!line || !fs_scan_numbers(&line, &species->valences[i], 1)) return;
    potcars = fs_text_after(line, "End of Dataset");
  }
}

static int read_species(hid_t file, fs_native *run) {
  fs_vasp_species species = {0};
  fs_dataset shape;
  fs_list ions = {0};
  fs_list shares = {0};
  fs_strings elements = {0};
  fs_strings potcars = {0};
  int error = read_list(file, POSITIONS "number_ion_types", &ions, &shape);
  if (!error) error = read_list(file, "/input/incar/VCA", &shares, &shape);
  if (!error && fs_hdf5_has(file, POSITIONS "ion_types"))
    error = fs_hdf5_read_strings(file, POSITIONS "ion_types", &elements);
  for (int64_t i = 0; i < fs_smaller(ions.count, FS_MOST_SPECIES); i++) {
    species.ions[i] = ions.values[i];
    if (i < elements.count) snprintf(species.elements[i], sizeof *species.elements, "%s", elements.items[i]);
    if (i < shares.count) species.shares[species.shares_given++] = shares.values[i];
  }
  if (!error && fs_hdf5_has(file, "/input/potcar/content") &&
      !fs_hdf5_read_strings(file, "/input/potcar/content", &potcars) && potcars.count)
    read_valences(potcars.items[0], &species);
  if (!error) error = fs_set_vasp_species(&species, 0, run);
  fs_strings_free(&elements);
  fs_strings_free(&potcars);
  free(ions.values);
  free(shares.values);
  return error;
}

static int read_structure(hid_t file, fs_native *run) {
  double vectors[9] = {NAN};
  double scale = 1;
  FS_TRY(read_numbers(file, POSITIONS "scale", &scale, 1));
  FS_TRY(read_numbers(file, POSITIONS "lattice_vectors", vectors, 9));
  fs_set_cell(run, vectors, 1);
  fs_set_cell(run, vectors, scale < 0 ? cbrt(-scale / run->volume) : scale); /* as in a POSCAR */
  double direct = 1;
  FS_TRY(read_numbers(file, POSITIONS "direct_coordinates", &direct, 1));
  FS_TRY(read_list(file, POSITIONS "position_ions", &run->positions, &(fs_dataset){0}));
  if (direct == 0) fs_reduce_positions(&run->positions, vectors);
  /* MAGMOM may be kept as the user's text, which is of no use here. */
  if (read_list(file, "/input/incar/MAGMOM", &run->moments, &(fs_dataset){0})) run->moments.count = 0;
  return read_species(file, run);
}

static void read_kpoint_mode(hid_t file, fs_native *run) {
  fs_strings mode = {0};
  if (fs_hdf5_has(file, "/input/kpoints/mode") && !fs_hdf5_read_strings(file, "/input/kpoints/mode", &mode) &&
      mode.count) {
    if (strchr("lL", *mode.items[0]) && *mode.items[0]) run->path_sign = "KPOINTS is in line mode";
    run->on_mesh = *mode.items[0] && strchr("gGmMaA", *mode.items[0]);
  }
  fs_strings_free(&mode);
}

/* The history has a row for each electronic step: its number within the ionic step, the energy, and its
 * change. */
static int read_progress(hid_t file, fs_vasp_run *tags, fs_native *run) {
  fs_list energies = {0};
  fs_list history = {0};
  fs_dataset steps = {0};
  fs_dataset rows = {0};
  int error = read_list(file, "/intermediate/ion_dynamics/energies", &energies, &steps);
  if (!error && steps.rank == 2 && steps.shape[1] == 3 && energies.count)
    run->total_energy = energies.values[energies.count - 1];
  tags->ionic_steps = (int64_t)steps.shape[0];
  if (!error) error = read_list(file, "/intermediate/ion_dynamics/oszicar", &history, &rows);
  if (!error && rows.rank == 2 && rows.shape[1] >= 3 && history.count) {
    const double *last = history.values + history.count - rows.shape[1];
    tags->electronic_steps = (int64_t)fmin(fmax(last[0], 0), 1e9);
    tags->last_change = last[2];
    /* The ionic step's energy holds P V if it is nearer to the last electronic step's without that. */
    const double without_pressure = run->total_energy - fs_vasp_pressure_term(tags, run->volume);
    if (fabs(without_pressure - last[1]) < fabs(run->total_energy - last[1]))
      run->total_energy = without_pressure;
  }
  if (history.count || !fs_vasp_converged(tags, true)) run->converged = fs_vasp_converged(tags, true);
  free(energies.values);
  free(history.values);
  return error;
}

static int read_file(hid_t file, fs_native *run) {
  fs_vasp_run tags = fs_vasp_defaults();
  fs_dataset shape = {0};
  FS_TRY(read_list(file, EIGEN "eigenvalues", &run->levels, &shape));
  if (!run->levels.count) return fs_refuse("it holds no eigenvalues; the run may not have finished");
  if (shape.rank != 3)
    return fs_refuse("its eigenvalues have shape %s, not [spin, k, band]", fs_shape_of(&shape).text);
  run->spins = (int64_t)shape.shape[0];
  run->bands = (int64_t)shape.shape[2];
  FS_TRY(read_list(file, EIGEN "kpoints_symmetry_weight", &run->weights, &shape));
  FS_TRY(read_list(file, EIGEN "kpoint_coords", &run->kpoints, &shape));
  FS_TRY(read_list(file, EIGEN "fermiweights", &run->occupations, &shape));
  for (int tag = FS_ISMEAR; tag < FS_VASP_TAGS; tag++) {
    char path[64];
    snprintf(path, sizeof path, "/input/incar/%s", fs_vasp_tag_names[tag]);
    FS_TRY(read_numbers(file, path, &tags.of[tag], 1));
  }
  FS_TRY(read_numbers(file, EIGEN "nelectrons", &tags.of[FS_NELECT], 1));
  FS_TRY(read_numbers(file, "/results/electron_dos/efermi", &run->fermi[0], 1));
  fs_apply_vasp_tags(&tags, run);
  read_kpoint_mode(file, run);
  FS_TRY(read_structure(file, run));
  return read_progress(file, &tags, run);
}

static int read_vaspout(fs_reading *reading) {
  fs_hdf5_lock();
  int error = read_file(reading->source.hdf5, &reading->run);
  fs_hdf5_unlock();
  return error ? error : fs_offer(reading, 0, true);
}

static bool recognises(const fs_source *source) {
  return source->hdf5 >= 0 && (fs_hdf5_has(source->hdf5, "/input/incar") ||
                               fs_hdf5_has(source->hdf5, "/results/electron_eigenvalues"));
}

const fs_format fs_vaspout_format = {.name = "a vaspout.h5",
                                     .program = "VASP",
                                     .usual = "vaspout",
                                     .recognises = recognises,
                                     .read = read_vaspout};
