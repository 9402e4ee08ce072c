#include "io/import/mesh.h"
#include "io/fit/symmetry.h"
#include "io/import/record.h"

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
        "the optimized method needs the run's structure, and the file has only a list of tetrahedra");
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

/* A shifted mesh can lack some of its lattice's symmetry, and Quantum ESPRESSO then adds k-points that lie
 * off it. */
static int check_all_used(const fs_native *run, const fs_symmetry *symmetry) {
  int64_t unused = 0;
  for (int64_t k = 0; k < run->weights.count; k++) {
    bool is_used = run->weights.values[k] == 0;
    for (int r = 0; r < symmetry->group.count && !is_used; r++) {
      double image[3];
      fs_rotate_kpoint(run->kpoints.values + 3 * k, symmetry->group.rotations[r], image);
      is_used = fs_point_at(&symmetry->mesh, image) >= 0;
    }
    unused += !is_used;
  }
  return unused
             ? fs_refuse("%lld of its k-points are on no point of its mesh, so tetrahedra cannot use them; "
                         "run it on a mesh without a shift, or name a smearing with --smearing and --kT",
                         (long long)unused)
             : 0;
}

/* Without the atoms, the file's own symmetries may do, or none. */
static fermisolve_dft_run without_structure(const fs_native *run) {
  fermisolve_dft_run bare = {.spins = run->spins,
                             .spinors = run->spinors,
                             .magnetic = !run->mesh.time_reversal,
                             .kpoint_count = run->weights.count,
                             .bands = run->bands,
                             .kpoints = run->kpoints.values,
                             .levels = run->levels.values};
  for (int axis = 0; axis < 3; axis++)
    bare.mesh[axis] = (int64_t)fmin(fmax(run->mesh.divisions[axis], 0), MOST_POINTS);
  return bare;
}

static int take_regular(const fs_native *run, const fermisolve_dft_run *recorded, fermisolve_mesh *mesh) {
  if (run->kpoints.count != 3 * run->weights.count || isnan(run->cell[0]))
    return fs_refuse(
        "tetrahedra need the k-points and the structure, or a list of tetrahedra, and the file has "
        "neither; import the run's vasprun.xml or data-file-schema.xml, or name a smearing with "
        "--smearing and --kT");
  const fermisolve_dft_run bare = without_structure(run);
  fs_symmetry symmetry;
  const int error = fs_find_symmetry(recorded ? recorded : &bare, &symmetry);
  if (error)
    return fs_fail(error, "tetrahedra need a mesh, and %s; or name a smearing with --smearing and --kT",
                   fermisolve_last_error());
  mesh->kmap = symmetry.kmap;
  memcpy(mesh->divisions, symmetry.mesh.divisions, sizeof mesh->divisions);
  fs_reciprocal_basis(run->cell, mesh->reciprocal);
  return check_all_used(run, &symmetry);
}

/* A list of tetrahedra is the program's own, but only a regular mesh serves the optimized method. */
static int take_list_or_regular(const fs_native *run, const fs_run_record *record, fermisolve_mesh *mesh) {
  fermisolve_dft_run recorded;
  const int64_t length = mesh->spins * run->weights.count * run->bands;
  const bool has_structure = fs_run_of_record(record, run->levels.values, length, &recorded) == 0;
  const bool prefers_list = run->smearing != FERMISOLVE_TETRAHEDRA_OPTIMIZED || !has_structure;
  if (run->mesh.tetrahedra.count && prefers_list) return take_list(run, mesh);
  return take_regular(run, has_structure ? &recorded : NULL, mesh);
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
  fs_run_record record = {0};
  int error = fs_make_run_record(run, NULL, &record);
  if (!error) error = take_list_or_regular(run, &record, mesh);
  fs_run_record_free(&record);
  return error;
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
