#include "io/import/systems.h"
#include "io/import/audit.h"
#include "io/import/dos.h"
#include "io/import/formats.h"
#include "io/import/hamiltonians.h"
#include "io/import/kpoints.h"
#include "io/import/mesh.h"
#include "io/import/parts.h"
#include <limits.h>

typedef struct {
  fs_imported_file *file;
  fermisolve_context *solver;
} taker;

static int check(const fs_native *run) {
  if (run->spins < 1 || run->spinors < 1 || run->spins * run->spinors > 2)
    return fs_refuse("it has %lld spins and %lld spinor components", (long long)run->spins,
                     (long long)run->spinors);
  if (!run->levels.count || run->levels.count != run->spins * run->weights.count * run->bands)
    return fs_refuse("its %lld eigenvalues do not match its %lld k-point weights",
                     (long long)run->levels.count, (long long)run->weights.count);
  if (run->levels.count > FERMISOLVE_MAX_LEVELS)
    return fs_refuse("it holds more than %d levels", FERMISOLVE_MAX_LEVELS);
  double total = 0;
  for (int64_t k = 0; k < run->weights.count; k++)
    total += run->weights.values[k] >= 0 ? run->weights.values[k] : FS_NAN;
  if (!(total > 0 && isfinite(total)))
    return fs_refuse("its k-point weights are negative, not finite or all 0");
  if (!(run->electrons >= 0 && isfinite(run->electrons)))
    return fs_refuse("its electron count is %g", run->electrons);
  if (run->width < 0 || isinf(run->width) || (isnan(run->width) && run->smearing >= 0 && !run->width_unused))
    return fs_refuse("its smearing width is %g", run->width);
  if (run->split == FS_FIXED_MOMENT && !(fabs(run->moment) <= run->electrons))
    return fs_refuse("its fixed moment is %g for %g electrons", run->moment, run->electrons);
  if (run->split == FS_QUASI_FERMI && !run->valence_bands)
    return fs_refuse("its bands do not divide into valence and conduction bands");
  return 0;
}

static int settle_smearing(const fs_reading *reading, const char *name, fs_native *run) {
  const fs_import_options *options = reading->options;
  const bool to_tetrahedra = fs_is_tetrahedral(options->smearing);
  if (options->smearing != FS_FOREIGN)
    run->width_unused = to_tetrahedra && (run->width_unused || !fs_is_tetrahedral(run->smearing));
  if (to_tetrahedra && options->smearing != run->smearing) {
    run->mesh.diagonal = 0;
    run->mesh.share_within = 0;
  }
  if (!isnan(options->width)) {
    run->width = options->width;
    run->conduction_width = options->width;
    run->width_unused = false;
  }
  if (options->smearing == FS_FOREIGN && run->smearing == FS_FOREIGN)
    return fs_refuse("%s%s%s; name one with --smearing%s",
                     *run->method ? "the run used " : "the file holds no smearing", run->method,
                     *run->method ? ", which is not one of our smearings" : "",
                     isnan(run->width) ? " and --kT" : "");
  if (options->smearing == FS_FOREIGN) {
    if (run->smearing == FS_FIXED && !isnan(options->width)) run->smearing = FERMISOLVE_FERMI_DIRAC;
    if (options->kelvin && run->smearing != FERMISOLVE_FERMI_DIRAC && !fs_is_tetrahedral(run->smearing))
      fs_warn(reading->warnings, name,
              "--temperature only sets the width of its %s smearing, which is no physical temperature; add "
              "--smearing fermi-dirac, or set solver.smearing",
              fermisolve_smearing_name(run->smearing));
    return 0;
  }
  if (isnan(run->width) && run->smearing == FS_FIXED) {
    run->width = 0;
    run->conduction_width = 0;
  }
  if (to_tetrahedra && run->is_dos) return fs_refuse("a DOS has no mesh for tetrahedra");
  if (isnan(run->width) && !run->is_dos && !run->width_unused)
    return fs_refuse("the file has no width; give one with --kT or --temperature");
  if (*run->method && (run->smearing != options->smearing || run->order != options->order))
    fs_warn(reading->notes, name, "using %s of width %g eV in place of its %s",
            fermisolve_smearing_name(options->smearing), run->width_unused ? 0 : run->width, run->method);
  run->smearing = options->smearing;
  run->order = options->order;
  return 0;
}

static char *formula_of(const fs_native *run) {
  char formula[FS_MOST_ELEMENTS * 16] = "";
  for (int i = 0; i < run->elements; i++) {
    size_t used = strlen(formula);
    snprintf(formula + used, sizeof formula - used, run->atoms[i].count == 1 ? "%s" : "%s%g",
             run->atoms[i].symbol, run->atoms[i].count);
  }
  return strdup(formula);
}

static double area_of(const double *v) {
  return hypot(hypot(v[1] * v[5] - v[2] * v[4], v[2] * v[3] - v[0] * v[5]), v[0] * v[4] - v[1] * v[3]);
}

static int add_system(const fs_reading *reading, const char *name, const fs_native *run, int part,
                      const double *weights, fs_imported_system **added) {
  static const char *const suffixes[][2] = {{"", ""}, {" (up)", " (down)"}, {" (valence)", " (conduction)"}};
  fs_imported_file *file = ((taker *)reading->taker)->file;
  fs_imported_system *systems = fs_with_room(file->systems, file->count, sizeof *systems);
  if (!systems) return fs_out_of_memory("systems");
  file->systems = systems;
  fs_imported_system *system = &systems[file->count++];
  *added = system;
  const double volume = reading->options->volume;
  const double area = reading->options->area;
  const double excess = run->split ? 0 : run->excess;
  *system = (fs_imported_system){
      .formula = formula_of(run),
      .smearing = run->smearing,
      .spin = run->spin,
      .numbers = {
          [FS_ELECTRONS_OF] = fs_electrons_of(run, part) - excess,
          [FS_EXCESS_OF] = excess,
          [FS_KT_OF] = fs_width_of(run, part),
          [FS_VOLUME_OF] = !isnan(volume) && (run->is_dos || isnan(run->volume)) ? volume : run->volume,
          [FS_AREA_OF] = isnan(run->cell[0]) ? area : area_of(run->cell),
          [FS_NATIVE_MU_OF] = run->fermi[part],
          [FS_ENERGY_OF] = run->total_energy,
          [FS_CONVERGED_OF] = run->converged,
          [FS_EDGE_TAIL_OF] = run->edge_tail,
          [FS_KPOINT_WEIGHT_OF] = run->is_dos || run->hamiltonian.count ? FS_NAN : fs_kpoint_weight(run),
          [FS_ORDER_OF] = run->order}};
  for (int64_t i = 0; i < run->levels.count; i++) system->length += fs_part_of(run, i) == part;
  system->levels = fs_allocate(2 * system->length, sizeof(double));
  if (asprintf(&system->name, "%s%s", name, suffixes[run->split][part]) < 0) system->name = NULL;
  if (!system->levels || !system->name || !system->formula || !weights) return fs_out_of_memory("levels");
  system->weights = system->levels + system->length;
  for (int64_t i = 0, kept = 0; i < run->levels.count; i++) {
    if (fs_part_of(run, i) != part) continue;
    system->levels[kept] = run->levels.values[i];
    system->weights[kept++] = weights[i];
  }
  return fs_make_run_record(run, reading->program, &system->record);
}

/* Bands are joined by their order in energy, in which VASP does not always leave them. */
static int add_mesh(const fs_native *run, fs_imported_system *system) {
  FS_TRY(fs_find_mesh(run, &system->mesh));
  const int64_t bands = system->length / system->mesh.spins / system->mesh.kpoints;
  for (int64_t first = 0; first < system->length; first += bands)
    qsort(system->levels + first, (size_t)bands, sizeof(double), fs_compare_doubles);
  return 0;
}

/* A charged run counts from the neutral cell, with its charge as the excess. But if its own count closes a
 * shell, as an ion's or a charged defect's does, it keeps that count, and so its own band edges. */
static int settle_charge(fermisolve_context *solver, const fs_native *run, const double *weights,
                         fs_imported_system *system) {
  double *numbers = system->numbers;
  fs_band_filling filling;
  if (numbers[FS_EXCESS_OF] != 0) {
    FS_TRY(fs_fill_bands(solver, run, weights, run->electrons, &filling));
    if (!filling.metal && filling.gap > FS_LEAST_GAP_EV) {
      numbers[FS_ELECTRONS_OF] = run->electrons;
      numbers[FS_EXCESS_OF] = 0;
    }
  }
  FS_TRY(fs_fill_bands(solver, run, weights, numbers[FS_ELECTRONS_OF], &filling));
  numbers[FS_METAL_OF] = filling.metal;
  return 0;
}

static int add_part(const fs_reading *reading, const char *name, const fs_native *run, int part) {
  fs_imported_system *system;
  double *weights = fs_weights_of(run, part);
  int error = add_system(reading, name, run, part, weights, &system);
  if (!error) error = settle_charge(((taker *)reading->taker)->solver, run, weights, system);
  free(weights);
  FS_TRY(error);
  double room = 0;
  if (fs_is_tetrahedral(run->smearing)) FS_TRY(add_mesh(run, system));
  for (int64_t i = 0; i < system->length; i++) room += system->weights[i];
  if (room < fs_electrons_of(run, part) * (1 - 1e-9))
    return fs_refuse("its bands hold %g electrons, and it has %g", room, fs_electrons_of(run, part));
  if (room < fs_electrons_of(run, part) * (1 + 1e-9) && run->split != FS_QUASI_FERMI)
    fs_warn(reading->warnings, system->name,
            "the run has no empty bands, so mu is infinite and there is no gap to report; run it again with "
            "more bands");
  return 0;
}

static int add_dos(const fs_reading *reading, const char *name, fs_native *run) {
  fs_imported_system *system;
  FS_TRY(fs_fill_dos(reading, name, run));
  run->smearing = FERMISOLVE_FERMI_DIRAC;
  FS_TRY(settle_smearing(reading, name, run));
  return add_system(reading, name, run, 0, run->weights.values, &system);
}

static int add_hamiltonian(const fs_reading *reading, const char *name, fs_native *run) {
  fs_imported_system *system;
  int error = fs_complete_hamiltonian(reading->options, run);
  if (!error) error = add_system(reading, name, run, 0, run->weights.values, &system);
  free(run->levels.values);
  free(run->weights.values);
  return error;
}

/* It works on a copy of the record, since the reader may go on to a later step. */
static int take(fs_reading *reading) {
  fs_native run = reading->run;
  char name[PATH_MAX + 32];
  snprintf(name, sizeof name, reading->step ? "%s (step %lld)" : "%s", reading->source.path,
           (long long)reading->step);
  if (run.is_dos) return add_dos(reading, name, &run);
  if (run.hamiltonian.count) return add_hamiltonian(reading, name, &run);
  FS_TRY(check(&run));
  const char *path_sign = fs_find_path_sign(&run);
  if (path_sign && !reading->options->any_kpoints)
    return fs_refuse("its k-points are a band path (%s), which does not sample the zone; import the run on a "
                     "mesh, or give --any-kpoints",
                     path_sign);
  if (!path_sign) FS_TRY(fs_audit(reading, ((taker *)reading->taker)->solver, name, &run));
  if (run.converged == 0)
    fs_warn(reading->warnings, name, "the run did not converge; continue it before you rely on its levels");
  FS_TRY(settle_smearing(reading, name, &run));
  FS_TRY(add_part(reading, name, &run, 0));
  return run.split ? add_part(reading, name, &run, 1) : 0;
}

int fs_import_file(const char *path, const fs_import_options *options, fermisolve_context *solver,
                   fs_imported_file *file) {
  fs_reading reading = {.options = options,
                        .warnings = &file->warnings,
                        .notes = &file->notes,
                        .take = take,
                        .taker = &(taker){.file = file, .solver = solver}};
  int error = fs_read_native(&reading, path);
  if (error) fs_imported_file_free(file);
  return error;
}

void fs_imported_file_free(fs_imported_file *file) {
  for (int64_t s = 0; s < file->count; s++) {
    free(file->systems[s].name);
    free(file->systems[s].formula);
    free(file->systems[s].levels);
    fs_imported_mesh_free(&file->systems[s].mesh);
    fs_run_record_free(&file->systems[s].record);
  }
  free(file->systems);
  fs_warnings_free(&file->warnings);
  fs_warnings_free(&file->notes);
  *file = (fs_imported_file){0};
}
