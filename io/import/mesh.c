#include "io/import/mesh.h"

enum { MOST_POINTS = 1 << 27 };

static int take_list(const fs_native *run, fermisolve_mesh *mesh) {
  const fs_list *list = &run->mesh.tetrahedra;
  int64_t *corners = fs_allocate(list->count, sizeof *corners);
  double *multiplicity = fs_allocate(list->count / 5, sizeof *multiplicity);
  mesh->corners = corners;
  mesh->multiplicity = multiplicity;
  mesh->tetrahedra = list->count / 5;
  if (!corners || !multiplicity) return fs_out_of_memory("the tetrahedra");
  if (run->smearing == FERMISOLVE_TETRAHEDRA_OPTIMIZED)
    return fs_refuse(
        "the optimized method needs the run's symmetries, and the file has only a list of tetrahedra");
  for (int64_t i = 0; i < list->count; i++) {
    if (list->count % 5 ||
        !(list->values[i] >= 1 && (i % 5 == 0 || list->values[i] <= (double)run->weights.count)))
      return fs_refuse("its tetrahedronlist does not fit its %lld k-points", (long long)run->weights.count);
    if (i % 5 == 0)
      multiplicity[i / 5] = list->values[i];
    else
      corners[i / 5 * 4 + i % 5 - 1] = (int64_t)list->values[i] - 1;
  }
  return 0;
}

/* The mesh point at the image of k under a rotation, or -1 if that is off the mesh. */
static int64_t image_of(const fs_native_mesh *grid, const double *k, const double *rotation, double sign) {
  int64_t point = 0;
  for (int axis = 0; axis < 3; axis++) {
    double n = grid->divisions[axis];
    double place =
        sign * (k[0] * rotation[axis] + k[1] * rotation[3 + axis] + k[2] * rotation[6 + axis]) * n -
        grid->shift[axis];
    if (!(fabs(place - round(place)) <= 1e-5 * n && fabs(place) < 1e9)) return -1;
    point = point * (int64_t)n + (int64_t)(round(place) - n * floor(round(place) / n));
  }
  return point;
}

/* Each point belongs to the first k-point that has an image there. Returns how many are left without one. */
static int64_t map_points(const fs_native *run, int64_t points, bool reversal, int64_t *kmap) {
  static const double identity[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  const fs_list *rotations = &run->mesh.rotations;
  int64_t left = points;
  for (int64_t i = 0; i < points; i++) kmap[i] = -1;
  for (int64_t k = 0; k < run->weights.count; k++)
    for (int64_t r = 0; r < fs_larger(1, rotations->count / 9); r++)
      for (int turn = 0; turn <= reversal; turn++) {
        int64_t point = image_of(&run->mesh, run->kpoints.values + 3 * k,
                                 rotations->count >= 9 ? rotations->values + 9 * r : identity, turn ? -1 : 1);
        if (point < 0 || kmap[point] >= 0) continue;
        kmap[point] = k;
        left--;
      }
  return left;
}

/* A shifted mesh can lack some of its lattice's symmetry, and Quantum ESPRESSO then adds k-points that lie
 * off it. */
static int check_all_used(const fs_native *run, int64_t points, const int64_t *kmap) {
  bool *used = calloc((size_t)run->weights.count, sizeof *used);
  int64_t unused = run->weights.count;
  if (!used) return fs_out_of_memory("the mesh");
  for (int64_t i = 0; i < points; i++) {
    if (!used[kmap[i]]) unused--;
    used[kmap[i]] = true;
  }
  free(used);
  return unused
             ? fs_refuse("%lld of its k-points are on no point of its mesh, so tetrahedra cannot use them; "
                         "run it on a mesh without a shift, or name a smearing with --smearing and --kT",
                         (long long)unused)
             : 0;
}

static int take_regular(const fs_native *run, fermisolve_mesh *mesh) {
  const double *n = run->mesh.divisions;
  const double *a = run->cell;
  const double points = n[0] * n[1] * n[2];
  if (!(n[0] >= 1 && n[1] >= 1 && n[2] >= 1 && points <= MOST_POINTS) ||
      run->kpoints.count != 3 * run->weights.count || isnan(*a))
    return fs_refuse("tetrahedra need the k-point mesh and its symmetries, or a list of tetrahedra, and the "
                     "file has neither; import the run's vasprun.xml or data-file-schema.xml, or name a "
                     "smearing with --smearing and --kT");
  int64_t *kmap = fs_allocate((int64_t)points, sizeof *kmap);
  mesh->kmap = kmap;
  if (!mesh->kmap) return fs_out_of_memory("the mesh");
  /* A whole mesh needs no symmetry, and may have been run because there is none. */
  int64_t left =
      map_points(run, (int64_t)points, run->mesh.time_reversal && (double)run->weights.count < points, kmap);
  if (left)
    return fs_refuse(
        "%lld of its mesh's points are no image of a k-point%s; name a smearing with --smearing and --kT",
        (long long)left,
        run->mesh.rotations.count ? "" : ", since the file has neither symmetries nor a list of tetrahedra");
  FS_TRY(check_all_used(run, (int64_t)points, kmap));
  for (int axis = 0; axis < 3; axis++) {
    const double *u = a + (ptrdiff_t)3 * ((axis + 1) % 3);
    const double *v = a + (ptrdiff_t)3 * ((axis + 2) % 3);
    mesh->divisions[axis] = (int64_t)n[axis];
    for (int x = 0; x < 3; x++)
      mesh->reciprocal[3 * axis + x] =
          (u[(x + 1) % 3] * v[(x + 2) % 3] - u[(x + 2) % 3] * v[(x + 1) % 3]) / run->volume;
  }
  return 0;
}

int fs_find_mesh(const fs_native *run, fermisolve_mesh *mesh) {
  for (int64_t i = 0; i < run->levels.count; i++)
    if (isnan(run->levels.values[i]))
      return fs_refuse("tetrahedra need the same number of bands at every k-point");
  mesh->spins = run->split == FS_FIXED_MOMENT ? 1 : run->spins;
  mesh->kpoints = run->weights.count;
  mesh->degeneracy = 2.0 / (double)(run->spins * run->spinors);
  mesh->diagonal = run->mesh.diagonal;
  mesh->share_within = run->mesh.share_within;
  return run->mesh.tetrahedra.count ? take_list(run, mesh) : take_regular(run, mesh);
}

void fs_imported_mesh_free(fermisolve_mesh *mesh) {
  free((void *)mesh->kmap);
  free((void *)mesh->corners);
  free((void *)mesh->multiplicity);
}

int fs_write_mesh(hid_t file, int64_t system, const fermisolve_mesh *mesh) {
  const hsize_t n[3] = {(hsize_t)mesh->divisions[0], (hsize_t)mesh->divisions[1],
                        (hsize_t)mesh->divisions[2]};
  const hsize_t list[2] = {(hsize_t)mesh->tetrahedra, 4};
  const double sizes[2] = {(double)mesh->spins, (double)mesh->kpoints};
  const double diagonal = (double)mesh->diagonal - 1;
  const struct {
    const char *name;
    hid_t type;
    int rank;
    const hsize_t *shape;
    const void *data;
  } datasets[] = {
      {"kmap", H5T_NATIVE_INT64, 3, n, mesh->kmap},
      {"reciprocal", H5T_NATIVE_DOUBLE, 2, (hsize_t[]){3, 3}, mesh->kmap ? mesh->reciprocal : NULL},
      {"tetrahedra", H5T_NATIVE_INT64, 2, list, mesh->corners},
      {"multiplicity", H5T_NATIVE_DOUBLE, 1, list, mesh->multiplicity},
      {"spins_and_kpoints", H5T_NATIVE_DOUBLE, 1, (hsize_t[]){2}, sizes},
      {"degeneracy", H5T_NATIVE_DOUBLE, 0, NULL, &mesh->degeneracy},
      {"diagonal", H5T_NATIVE_DOUBLE, 0, NULL, mesh->diagonal ? &diagonal : NULL},
      {"share_within", H5T_NATIVE_DOUBLE, 0, NULL, &mesh->share_within}};
  for (int i = 0; i < FS_COUNT_OF(datasets); i++) {
    char path[80];
    snprintf(path, sizeof path, "meshes/%lld/%s", (long long)system, datasets[i].name);
    if (datasets[i].data)
      FS_TRY(
          fs_hdf5_write(file, path, datasets[i].type, datasets[i].rank, datasets[i].shape, datasets[i].data));
  }
  return 0;
}
