/* ABINIT's GSR.nc. */
#include "io/import/native.h"
#include "io/import/netcdf.h"

/* ABINIT's own constants, so that energies match what it prints. */
static const double hartree = 27.21138386, bohr = 0.52917720859;

/* Where two names are given, the second is that of other versions. */
enum {
  OCCOPT,
  KPTOPT,
  WIDTH,
  PHYSICAL,
  ELECTRONS,
  EXTENDED,
  CHARGE,
  FERMI,
  HOLES_FERMI,
  VALENCE,
  EXCITED,
  HOLES,
  ENERGY,
  ENTROPY,
  ENTROPY_TERM,
  KINETIC_ENERGY,
  SCALARS
};
static const char *const names[SCALARS][2] = {{"occopt"},
                                              {"kptopt"},
                                              {"tsmear", "smearing_width"},
                                              {"tphysel"},
                                              {"nelect", "number_of_electrons"},
                                              {"nelect_extfpmd"},
                                              {"charge", "cellcharge"},
                                              {"fermi_energy", "fermie"},
                                              {"holes_fermi_energy", "fermih"},
                                              {"ivalence"},
                                              {"ne_qFD"},
                                              {"nh_qFD"},
                                              {"etotal"},
                                              {"entropy"},
                                              {"e_entropy"},
                                              {"e_kinetic"}};

static int read_bands(int file, fs_native *run) {
  int64_t shape[3];
  fs_list states = {0};
  FS_TRY(fs_netcdf_list(file, "eigenvalues", &run->levels, shape));
  if (!run->levels.count) return fs_refuse("it holds no eigenvalues");
  run->spins = shape[0];
  run->bands = shape[2];
  run->spinors = fs_netcdf_length(file, "number_of_spinor_components");
  if (!run->spinors) return fs_refuse("it lacks number_of_spinor_components");
  FS_TRY(fs_netcdf_list(file, "kpoint_weights", &run->weights, NULL));
  FS_TRY(fs_netcdf_list(file, "reduced_coordinates_of_kpoints", &run->kpoints, NULL));
  FS_TRY(fs_netcdf_list(file, "occupations", &run->occupations, NULL));
  for (int64_t i = 0; i < run->occupations.count; i++)
    run->occupations.values[i] *= (double)(run->spins * run->spinors) / 2;
  int error = fs_netcdf_list(file, "number_of_states", &states, NULL);
  if (!error && states.count * run->bands != run->levels.count)
    error = fs_refuse("number_of_states does not match the eigenvalues");
  for (int64_t i = 0; !error && i < run->levels.count; i++) {
    int64_t row = i / run->bands;
    bool padding = (double)(i % run->bands) >= states.values[row];
    if (!padding && !(fabs(run->levels.values[i]) < 1e30))
      error = fs_refuse("an eigenvalue is not finite, or was never written");
    run->levels.values[i] = padding ? FS_NAN : run->levels.values[i] * hartree;
  }
  free(states.values);
  return error;
}

static int read_structure(int file, fs_native *run) {
  char symbols[512];
  double vectors[9] = {NAN};
  FS_TRY(fs_netcdf_numbers(file, "primitive_vectors", vectors, 9));
  fs_set_cell(run, vectors, bohr);
  fs_netcdf_text(file, "chemical_symbols", symbols, sizeof symbols);
  FS_TRY(fs_netcdf_list(file, "atom_species", &run->kinds, NULL));
  const fs_list species = run->kinds;
  for (int64_t i = 0; i < species.count && species.values[i] >= 1 && species.values[i] < 256; i++) {
    const char *symbol = symbols + 2 * ((ptrdiff_t)species.values[i] - 1);
    fs_add_atoms(run, (char[]){symbol[0], symbol[1], 0}, 1);
  }
  return fs_netcdf_list(file, "reduced_atom_positions", &run->positions, NULL);
}

static void set_smearing(const double *of, fs_native *run) {
  static const int smearings[] = {FS_FIXED,
                                  FS_FIXED,
                                  FS_FIXED,
                                  FERMISOLVE_FERMI_DIRAC,
                                  FERMISOLVE_ABINIT_OCCOPT4,
                                  FERMISOLVE_ABINIT_OCCOPT5,
                                  FERMISOLVE_METHFESSEL_PAXTON,
                                  FERMISOLVE_GAUSSIAN,
                                  FS_FOREIGN,
                                  FERMISOLVE_FERMI_DIRAC};
  bool twice = of[OCCOPT] >= 3 && of[PHYSICAL] > 0;
  run->width = of[OCCOPT] >= 3 ? of[WIDTH] * hartree : FS_NAN;
  if (of[OCCOPT] >= 0 && of[OCCOPT] <= 9 && !twice) run->smearing = smearings[(int)of[OCCOPT]];
  const char *remark = of[OCCOPT] < 3 ? " (fixed occupations)" : "";
  if (twice) remark = " (smeared again by tphysel)";
  snprintf(run->method, sizeof run->method, "occopt %g%s", of[OCCOPT], remark);
}

static int set_quasi_fermi(const double *of, fs_native *run) {
  if (isnan(of[VALENCE] + of[EXCITED] + of[HOLES]))
    return fs_refuse("it has occopt 9, and lacks ivalence, ne_qFD or nh_qFD");
  run->split = FS_QUASI_FERMI;
  run->excited = of[EXCITED];
  run->holes = of[HOLES];
  run->valence_bands = of[VALENCE] >= 1 && of[VALENCE] < (double)run->bands ? (int64_t)of[VALENCE] : 0;
  run->conduction_width = run->width;
  run->fermi[1] = run->fermi[0];
  run->fermi[0] = of[HOLES_FERMI] != 0 ? of[HOLES_FERMI] * hartree : FS_NAN;
  return 0;
}

/* etotal holds e_entropy, which is -TS except under occopt 9, where it is 0. A run that is not
 * self-consistent computes no energy: it leaves the terms 0, and copies etotal from the run whose density it
 * read. */
static void set_total_energy(const double *of, fs_native *run) {
  if (of[KINETIC_ENERGY] == 0) return;
  const double entropy_term = run->width > 0 && isfinite(of[ENTROPY]) ? -run->width * of[ENTROPY] : 0;
  const double included = isfinite(of[ENTROPY_TERM]) ? of[ENTROPY_TERM] * hartree : entropy_term;
  fs_set_total_energy(run, of[ENERGY] * hartree + (entropy_term - included), entropy_term);
}

static int read_file(int file, fs_reading *reading) {
  fs_native *run = &reading->run;
  double of[SCALARS];
  for (int i = 0; i < SCALARS; i++) {
    of[i] = FS_NAN;
    for (int name = 0; name < 2 && names[i][name] && isnan(of[i]); name++)
      FS_TRY(fs_netcdf_numbers(file, names[i][name], &of[i], 1));
  }
  FS_TRY(read_bands(file, run));
  FS_TRY(read_structure(file, run));
  set_smearing(of, run);
  run->electrons = of[ELECTRONS];
  if (of[EXTENDED] > 0) {
    run->electrons -= of[EXTENDED];
    fs_warn(reading->notes, reading->source.path,
            "the count leaves out nelect_extfpmd = %g electrons, which are in no band", of[EXTENDED]);
  }
  fs_set_neutral_count(run, run->electrons + of[CHARGE], 1e-9);
  run->fermi[0] = of[FERMI] * hartree;
  run->on_mesh = of[KPTOPT] > 0;
  if (of[KPTOPT] < 0) run->path_sign = "kptopt is negative";
  set_total_energy(of, run);
  run->moment_unstated = true;
  return of[OCCOPT] == 9 ? set_quasi_fermi(of, run) : 0;
}

static int read_abinit(fs_reading *reading) {
  int file;
  fs_hdf5_lock();
  int error = fs_netcdf_open(&reading->source, &file);
  if (!error) {
    error = read_file(file, reading);
    fs_netcdf_close(file);
  }
  fs_hdf5_unlock();
  return error ? error : fs_offer(reading, 0, true);
}

static bool recognises(const fs_source *source) {
  if (source->hdf5 >= 0) return fs_hdf5_has(source->hdf5, "/occopt");
  return fs_source_begins_with(source, "CDF", 0) &&
         (fs_source_begins_with(source, "occopt", 32768) ||
          fs_source_begins_with(source, "max_number_of_states", 32768));
}

const fs_format fs_abinit_format = {.name = "ABINIT's output",
                                    .program = "ABINIT",
                                    .usual = "GSR.nc",
                                    .recognises = recognises,
                                    .read = read_abinit};
