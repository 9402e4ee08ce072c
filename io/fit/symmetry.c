#include "io/fit/symmetry.h"

/* An OUTCAR prints k-points to four decimals, and an image adds up three of those errors. */
#define KPOINT_ROUNDING 3e-4

enum { MOST_DIVISIONS = 512 };

static double tolerance_in_steps(int64_t divisions) {
  return fmin(KPOINT_ROUNDING * (double)divisions, 0.05);
}

int64_t fs_point_at(const fs_regular_mesh *mesh, const double *k) {
  int64_t point = 0;
  for (int axis = 0; axis < 3; axis++) {
    const int64_t n = mesh->divisions[axis];
    const double place = k[axis] * (double)n - mesh->shift[axis];
    if (!(fabs(place - rint(place)) <= tolerance_in_steps(n) && fabs(place) < 1e9)) return -1;
    point = point * n + (lrint(place) % n + n) % n;
  }
  return point;
}

/* A shift that is nearly 0 or 1/2 is taken for that. */
static void pass_through(const double *origin, fs_regular_mesh *mesh) {
  for (int axis = 0; axis < 3; axis++) {
    const double shift = remainder(origin[axis] * (double)mesh->divisions[axis], 1);
    const double in_halves = rint(2 * shift) / 2;
    mesh->shift[axis] =
        fabs(shift - in_halves) <= tolerance_in_steps(mesh->divisions[axis]) ? fabs(in_halves) : shift;
  }
}

/* The least multiple of `divisions` whose steps make up that distance, or one past the limit. */
static int64_t divisions_for(double distance, int64_t divisions) {
  int64_t multiple = divisions;
  for (; multiple <= MOST_DIVISIONS; multiple += divisions)
    if (fabs(remainder(distance * (double)multiple, 1)) <= tolerance_in_steps(multiple)) break;
  return multiple;
}

bool fs_mesh_through(const double *origin, const fs_group *group, int64_t count, const double *kpoints,
                     const double *weights, fs_regular_mesh *mesh) {
  *mesh = (fs_regular_mesh){.divisions = {1, 1, 1}};
  for (int64_t k = 0; k < count; k++)
    for (int r = 0; r < group->count && (!weights || weights[k] > 0); r++) {
      double image[3];
      fs_rotate_kpoint(kpoints + 3 * k, group->rotations[r], image);
      for (int axis = 0; axis < 3; axis++) {
        mesh->divisions[axis] = divisions_for(image[axis] - origin[axis], mesh->divisions[axis]);
        if (mesh->divisions[axis] > MOST_DIVISIONS) return false;
      }
    }
  pass_through(origin, mesh);
  return true;
}

static bool levels_agree(const fermisolve_dft_run *run, int64_t first, int64_t second, double spread) {
  for (int64_t spin = 0; spin < fs_larger(1, run->spins); spin++) {
    const double *levels = run->levels + spin * run->kpoint_count * run->bands;
    for (int64_t band = 0; band < run->bands; band++)
      if (fabs(levels[first * run->bands + band] - levels[second * run->bands + band]) > spread) return false;
  }
  return true;
}

static bool fill_kmap(const fermisolve_dft_run *run, double spread, fs_symmetry *symmetry) {
  int64_t *kmap = symmetry->kmap;
  int64_t left = fs_points_in(&symmetry->mesh);
  for (int64_t point = 0; point < left; point++) kmap[point] = -1;
  symmetry->keeps_mesh = true;
  for (int64_t k = 0; k < run->kpoint_count; k++)
    for (int r = 0; r < symmetry->group.count && fs_counts_kpoint(run, k); r++) {
      double image[3];
      fs_rotate_kpoint(run->kpoints + 3 * k, symmetry->group.rotations[r], image);
      const int64_t point = fs_point_at(&symmetry->mesh, image);
      if (point < 0) {
        symmetry->keeps_mesh = false;
      } else if (kmap[point] < 0) {
        kmap[point] = k;
        left--;
      } else if (kmap[point] != k && !levels_agree(run, kmap[point], k, spread)) {
        return false;
      }
    }
  return left == 0;
}

int fs_unfold(const fermisolve_dft_run *run, double spread, fs_symmetry *symmetry) {
  const int64_t *n = symmetry->mesh.divisions;
  symmetry->kmap = NULL;
  if ((double)n[0] * (double)n[1] * (double)n[2] > (double)run->kpoint_count * symmetry->group.count)
    return 0;
  symmetry->kmap = fs_allocate(fs_points_in(&symmetry->mesh), sizeof *symmetry->kmap);
  if (!symmetry->kmap) return fs_out_of_memory("the run's mesh");
  if (fill_kmap(run, spread, symmetry)) return 0;
  free(symmetry->kmap);
  symmetry->kmap = NULL;
  return 0;
}

/* Tries the mesh that the file states, that of all images, and that of the k-points alone: a shifted mesh may
 * lack some of the group's symmetry. It does nothing once a kmap is found. */
static int try_group(const fermisolve_dft_run *run, const fs_group *group, double spread,
                     fs_symmetry *symmetry) {
  int64_t first = 0;
  while (first + 1 < run->kpoint_count && !fs_counts_kpoint(run, first)) first++;
  const double *origin = run->kpoints + 3 * first;
  const fs_group identity = fs_trivial_group(false);
  for (int attempt = 0; attempt < 3 && group->count && !symmetry->kmap; attempt++) {
    symmetry->group = *group;
    bool has_mesh = run->mesh[0] > 0 && run->mesh[1] > 0 && run->mesh[2] > 0;
    if (attempt == 0) {
      memcpy(symmetry->mesh.divisions, run->mesh, sizeof run->mesh);
      pass_through(origin, &symmetry->mesh);
    } else {
      has_mesh = fs_mesh_through(origin, attempt == 1 ? group : &identity, run->kpoint_count, run->kpoints,
                                 run->weights, &symmetry->mesh);
    }
    if (has_mesh) FS_TRY(fs_unfold(run, spread, symmetry));
  }
  return 0;
}

static int try_crystal(const fermisolve_dft_run *run, double tolerance, double spread,
                       fs_symmetry *symmetry) {
  fs_group group;
  if (symmetry->kmap || !run->atoms) return 0;
  FS_TRY(fs_crystal_group(run, tolerance, &group));
  return try_group(run, &group, spread, symmetry);
}

static fs_group group_of_program(const fermisolve_dft_run *run) {
  fs_group group = {0};
  for (int64_t r = 0; r < run->rotation_count; r++) {
    int32_t rotation[9];
    for (int i = 0; i < 9; i++) rotation[i] = (int32_t)fmin(fmax(run->rotations[9 * r + i], -99), 99);
    fs_add_rotation(&group, rotation, 1);
  }
  return group;
}

/* A group that is too large makes two of the k-points images of each other, and one that is too small leaves
 * some of the mesh uncovered. So the right one is known by its result. The candidates are the crystal's, the
 * program's own, none, the crystal's at a program's other tolerances, and last the crystal's for a run that
 * used only some of it. */
int fs_find_symmetry(const fermisolve_dft_run *run, fs_symmetry *symmetry) {
  const double no_repeats = -1;
  const double like_levels = 2e-3;
  const fs_group of_program = group_of_program(run);
  const fs_group trivial = fs_trivial_group(fs_has_time_reversal(run));
  const fs_group reversed = fs_trivial_group(true);
  *symmetry = (fs_symmetry){0};
  FS_TRY(try_crystal(run, 1e-4, no_repeats, symmetry));
  if (of_program.count > 2) FS_TRY(try_group(run, &of_program, like_levels, symmetry));
  FS_TRY(try_group(run, &trivial, FS_INFINITY, symmetry));
  FS_TRY(try_group(run, &reversed, no_repeats, symmetry));
  FS_TRY(try_crystal(run, 1e-6, no_repeats, symmetry));
  FS_TRY(try_crystal(run, 2e-3, no_repeats, symmetry));
  FS_TRY(try_crystal(run, 1e-4, like_levels, symmetry));
  if (symmetry->kmap) return 0;
  return fs_refuse(
      "its k-points and their images under the crystal's symmetry cover no regular mesh; use a "
      "Monkhorst-Pack mesh, and for an antiferromagnet a file that has the moments, such as vasprun.xml");
}
