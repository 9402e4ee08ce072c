#include "io/fit/group.h"
#include <dlfcn.h>
#include <pthread.h>
#include <spglib.h>

/* Moments that differ by less, in Bohr magnetons, are alike. */
#define LIKE_MOMENTS 1e-4

void fs_add_rotation(fs_group *group, const int32_t *matrix, int sign) {
  int32_t own[9];
  for (int i = 0; i < 9; i++) own[i] = sign * matrix[i];
  for (int r = 0; r < group->count; r++)
    if (memcmp(group->rotations[r], own, sizeof own) == 0) return;
  if (group->count < FS_MOST_ROTATIONS) memcpy(group->rotations[group->count++], own, sizeof own);
}

fs_group fs_trivial_group(bool reversal) {
  static const int32_t identity[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  fs_group group = {0};
  fs_add_rotation(&group, identity, 1);
  if (reversal) fs_add_rotation(&group, identity, -1);
  return group;
}

bool fs_has_time_reversal(const fermisolve_dft_run *run) {
  if (run->spinors != 2) return true;
  for (int64_t i = 0; run->moments && i < 3 * run->atoms; i++)
    if (fabs(run->moments[i]) > LIKE_MOMENTS) return false;
  return !run->magnetic;
}

static bool are_alike(const fermisolve_dft_run *run, int64_t first, int64_t second) {
  for (int x = 0; run->moments && x < 3; x++)
    if (fabs(run->moments[3 * first + x] - run->moments[3 * second + x]) > LIKE_MOMENTS) return false;
  return run->kinds[first] == run->kinds[second];
}

/* The lock is only for loading. Calls share nothing but the last error before spglib 2.1, and that is not
 * read. */
static pthread_mutex_t spglib_lock = PTHREAD_MUTEX_INITIALIZER;
static __typeof__(spg_get_symmetry) *get_symmetry;

static int load_spglib(void) {
  if (get_symmetry) return 0;
  void *library = fs_open_shared_library(FS_SPGLIB_PATH, RTLD_LAZY);
  if (library) *(void **)&get_symmetry = dlsym(library, "spg_get_symmetry");
  if (get_symmetry) return 0;
  return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE,
                 "a crystal's symmetry needs spglib (Debian's libsymspg-dev): %s", dlerror());
}

/* A supercell has each rotation once for each of its primitive cells. */
typedef struct {
  int *types;
  int (*rotations)[3][3];
  double (*translations)[3];
} spglib_arrays;

static int ask_spglib(const fermisolve_dft_run *run, double tolerance, const spglib_arrays *arrays,
                      fs_group *group) {
  for (int atom = 0; atom < run->atoms; atom++) {
    int first_alike = 0;
    while (first_alike < atom && !are_alike(run, first_alike, atom)) first_alike++;
    arrays->types[atom] = first_alike;
  }
  double columns[3][3];
  for (int i = 0; i < 9; i++) columns[i % 3][i / 3] = run->lattice[i];

  pthread_mutex_lock(&spglib_lock);
  const int error = load_spglib();
  pthread_mutex_unlock(&spglib_lock);
  const int found =
      error ? 0
            : get_symmetry(arrays->rotations, arrays->translations, FS_MOST_ROTATIONS * (int)run->atoms,
                           columns, (double(*)[3])run->positions, arrays->types, (int)run->atoms, tolerance);
  *group = fs_trivial_group(false);
  for (int r = 0; r < found; r++) fs_add_rotation(group, &arrays->rotations[r][0][0], 1);
  return error;
}

/* A moment is an axial vector. Returns 1 if the rotation keeps every one, -1 if it reverses all, and else 0.
 */
static int effect_on_moments(const fermisolve_dft_run *run, const int32_t *rotation) {
  double reciprocal[9];
  double matrix[9];
  fs_reciprocal_basis(run->lattice, reciprocal);
  for (int i = 0; i < 9; i++) matrix[i] = rotation[i];
  bool keeps = true;
  bool reverses = true;
  for (const double *moment = run->moments; moment && moment < run->moments + 3 * run->atoms; moment += 3) {
    double reduced[3] = {0};
    double turned[3] = {0};
    for (int i = 0; i < 9; i++) reduced[i / 3] += reciprocal[i] * moment[i % 3];
    for (int i = 0; i < 9; i++) turned[i / 3] += fs_determinant(matrix) * matrix[i] * reduced[i % 3];
    const double allowed = 1e-3 * (fabs(reduced[0]) + fabs(reduced[1]) + fabs(reduced[2]));
    for (int axis = 0; axis < 3; axis++) {
      if (fabs(turned[axis] - reduced[axis]) > allowed) keeps = false;
      if (fabs(turned[axis] + reduced[axis]) > allowed) reverses = false;
    }
  }
  return keeps ? 1 : -reverses;
}

/* For spinors with moments, a rotation that reverses them all is a symmetry together with time reversal. */
int fs_crystal_group(const fermisolve_dft_run *run, double tolerance, fs_group *group) {
  const int64_t most = FS_MOST_ROTATIONS * run->atoms;
  const spglib_arrays arrays = {.types = fs_allocate(run->atoms, sizeof(int)),
                                .rotations = fs_allocate(most, sizeof *arrays.rotations),
                                .translations = fs_allocate(most, sizeof *arrays.translations)};
  fs_group of_atoms = {0};
  const bool allocated = arrays.types && arrays.rotations && arrays.translations;
  const int error =
      allocated ? ask_spglib(run, tolerance, &arrays, &of_atoms) : fs_out_of_memory("the symmetries");
  free(arrays.types);
  free(arrays.rotations);
  free(arrays.translations);

  const bool reversal = fs_has_time_reversal(run);
  *group = (fs_group){0};
  for (int r = 0; r < of_atoms.count; r++) {
    const int sign = reversal ? 1 : effect_on_moments(run, of_atoms.rotations[r]);
    if (sign) fs_add_rotation(group, of_atoms.rotations[r], sign);
    if (reversal) fs_add_rotation(group, of_atoms.rotations[r], -1);
  }
  return error;
}
