#include "app/bench/spectra.h"
#include <stdio.h>

/* spectra.txt as one string. */
extern const char fs_spectra_text[];

enum { BANDS = 16, VALENCE_BANDS = 4, SHELL = 5, PLANE_WAVES = SHELL * SHELL * SHELL };

/* Free electrons in an fcc crystal at 300 K, on k-points with the weights of a reduced mesh. */
static const struct mesh {
  const char *name;
  int64_t kpoints;
  double electrons, gap, excess;
  int smearing;
} meshes[] = {{"dense-metal", 4000, 3, 0, 0, FERMISOLVE_FERMI_DIRAC},
              {"dense-metal-mp1", 4000, 3, 0, 0, FERMISOLVE_METHFESSEL_PAXTON},
              {"dense-gap", 4000, 8, 1.1, 0, FERMISOLVE_FERMI_DIRAC},
              {"dense-doped", 4000, 8, 1.1, 4e-5, FERMISOLVE_FERMI_DIRAC},
              {"million-gap", 62500, 8, 1.1, 0, FERMISOLVE_FERMI_DIRAC}};

static double *allocate_levels(fermisolve_problem *problem, int64_t length) {
  double *levels = fs_allocate(2 * length, sizeof *levels);
  problem->length = length;
  problem->levels = levels;
  problem->weights = levels ? levels + length : NULL;
  problem->shared_weights = true;
  return levels;
}

/* The lowest bands at a k-point given in the reciprocal basis, in eV. */
static void free_electron_bands(const double *k, double *bands) {
  for (int band = 0; band < BANDS; band++) bands[band] = FS_INFINITY;
  for (int wave = 0; wave < PLANE_WAVES; wave++) {
    int g[] = {wave % SHELL - SHELL / 2, wave / SHELL % SHELL - SHELL / 2,
               wave / (SHELL * SHELL) - SHELL / 2};
    double a = k[0] + g[0];
    double b = k[1] + g[1];
    double c = k[2] + g[2];
    double e = 5.1 * (3 * (a * a + b * b + c * c) - 2 * (a * b + b * c + c * a)) - 6;
    for (int band = 0; band < BANDS && e < bands[BANDS - 1]; band++) {
      double displaced = fmax(e, bands[band]);
      bands[band] = fmin(e, bands[band]);
      e = displaced;
    }
  }
}

static int build_mesh(const struct mesh *mesh, int64_t kpoints, fs_spectrum *spectrum) {
  fermisolve_problem *problem = &spectrum->problem;
  double *levels = allocate_levels(problem, kpoints * BANDS);
  double stars = 0;
  double vbm = -FS_INFINITY;
  double cbm = FS_INFINITY;
  if (!levels) return fs_out_of_memory("a spectrum");
  double *weights = levels + problem->length;
  for (int64_t point = 0; point < kpoints; point++) {
    double k[3];
    double draw = fs_random(kpoints, 3, point);
    double star = draw < 0.35 ? 24 : 48;
    if (draw < 0.05) star = 12;
    for (int axis = 0; axis < 3; axis++) k[axis] = fs_random(kpoints, axis, point) - 0.5;
    free_electron_bands(k, levels + point * BANDS);
    for (int band = 0; band < BANDS; band++) weights[point * BANDS + band] = star;
    stars += star;
    vbm = fmax(vbm, levels[point * BANDS + VALENCE_BANDS - 1]);
    cbm = fmin(cbm, levels[point * BANDS + VALENCE_BANDS]);
  }
  for (int64_t i = 0; i < problem->length; i++) {
    weights[i] *= 2 / stars;
    if (mesh->gap > 0 && i % BANDS >= VALENCE_BANDS) levels[i] += vbm - cbm + mesh->gap;
  }
  snprintf(spectrum->name, sizeof spectrum->name, "%s", mesh->name);
  problem->electrons.value = mesh->electrons;
  problem->excess.value = mesh->excess;
  problem->kT.value = 0.02585;
  problem->smearing = mesh->smearing;
  return 0;
}

static int read_shipped(int number, fs_spectrum *spectrum) {
  fermisolve_problem *problem = &spectrum->problem;
  char *at = (char *)fs_spectra_text;
  for (int i = 0; i <= number; i++) at = strstr(at, "\n[") + 2;
  snprintf(spectrum->name, sizeof spectrum->name, "%.*s", (int)strcspn(at, "]"), at);
  problem->smearing = (int)strtol(strchr(at, ']') + 1, &at, 10);
  problem->order = (int)strtol(at, &at, 10);
  problem->kT.value = strtod(at, &at);
  problem->electrons.value = strtod(at, &at);
  int64_t kpoints = strtol(at, &at, 10);
  int64_t bands = strtol(at, &at, 10);
  double *levels = allocate_levels(problem, kpoints * bands);
  if (!levels) return fs_out_of_memory("a spectrum");
  for (int64_t point = 0; point < kpoints; point++) {
    double weight = strtod(at, &at);
    for (int64_t i = point * bands; i < (point + 1) * bands; i++) {
      levels[i] = strtod(at, &at);
      levels[problem->length + i] = weight;
    }
  }
  return 0;
}

int fs_make_spectrum(const fs_bench *bench, int number, fs_spectrum *spectrum) {
  int shipped = FS_SPECTRA - FS_COUNT_OF(meshes);
  FERMISOLVE_PROBLEM_INIT(&spectrum->problem);
  if (number < shipped) return read_shipped(number, spectrum);
  const struct mesh *mesh = &meshes[number - shipped];
  return build_mesh(mesh, mesh->kpoints / (bench->quick ? 20 : 1), spectrum);
}
