/* The mesh of a tetrahedron method: one at the root for all systems, or one for each under /meshes. */
#include "io/input.h"

/* Where a mesh is stored. The root's path is "". */
typedef struct {
  const fs_input *input;
  const char *path;
  fs_strings *files; /* or NULL */
} mesh_group;

/* Leaves *values NULL if the dataset is absent. */
static int load(const mesh_group *group, const char *name, fs_dataset *shape, double **values) {
  const hid_t file = group->input->file;
  char path[80];
  snprintf(path, sizeof path, "%s/%s", group->path, name);
  *shape = (fs_dataset){0};
  *values = NULL;
  if (!fs_hdf5_has(file, path)) return 0;
  fs_hdf5_close(fs_open_through_links(file, path, group->files));
  return fs_dataset_load(shape, file, path, values);
}

/* Leaves into[count] as it is if the dataset is absent. */
static int load_numbers(const mesh_group *group, const char *name, double *into, int64_t count) {
  fs_dataset shape;
  double *values;
  int error = load(group, name, &shape, &values);
  if (!error && values && shape.count != count)
    error =
        fs_refuse("/%s has shape %s, and must hold %lld", name, fs_shape_of(&shape).text, (long long)count);
  if (!error && values) memcpy(into, values, (size_t)count * sizeof *into);
  free(values);
  return error;
}

/* *indices is a new array, after an error too; or NULL. */
static int load_indices(const mesh_group *group, const char *name, int rank, fs_dataset *shape,
                        const int64_t **indices) {
  double *values;
  const int error = load(group, name, shape, &values);
  *indices = (int64_t *)values;
  if (error || !values) return error;
  if (shape->rank != rank || (rank == 2 && shape->shape[1] != 4))
    return fs_refuse("/%s has shape %s, and must be %s", name, fs_shape_of(shape).text,
                     rank == 2 ? "[tetrahedra, 4]" : "[n1, n2, n3]");
  for (int64_t i = 0; i < shape->count; i++) {
    if (values[i] != floor(values[i]) || !(fabs(values[i]) < 1e15))
      return fs_refuse("entry %lld of /%s is %g, and must be a whole number", (long long)i, name, values[i]);
    const int64_t index = (int64_t)values[i];
    memcpy(&values[i], &index, sizeof index);
  }
  return 0;
}

/* A number from a file as an integer. One out of range stays so, for the library to refuse. */
static int64_t clamped(double value, double least, double most) {
  return (int64_t)fmin(fmax(value, least), most);
}

static int load_connections(const mesh_group *group, fermisolve_mesh *mesh) {
  fs_dataset shape;
  FS_TRY(load_indices(group, "kmap", 3, &shape, &mesh->kmap));
  for (int axis = 0; mesh->kmap && axis < 3; axis++) mesh->divisions[axis] = (int64_t)shape.shape[axis];
  FS_TRY(load_indices(group, "tetrahedra", 2, &shape, &mesh->corners));
  mesh->tetrahedra = shape.count / 4;
  if (mesh->kmap && mesh->corners) return fs_refuse("it has both /kmap and /tetrahedra; keep one");
  FS_TRY(load(group, "multiplicity", &shape, (double **)&mesh->multiplicity));
  if (mesh->corners && mesh->multiplicity && shape.count != mesh->tetrahedra)
    return fs_refuse("/multiplicity has %lld entries for %lld tetrahedra", (long long)shape.count,
                     (long long)mesh->tetrahedra);
  return load_numbers(group, "reciprocal", mesh->reciprocal, 9);
}

static int load_mesh(const mesh_group *group, fermisolve_mesh *mesh) {
  const fs_setting *of = group->input->config->of;
  FS_TRY(load_connections(group, mesh));
  double degeneracy = FS_NAN;
  FS_TRY(load_numbers(group, "degeneracy", &degeneracy, 1));
  if (degeneracy <= 0) return fs_refuse("/degeneracy is %g, and must be positive", degeneracy);
  mesh->degeneracy = isnan(degeneracy) ? 0 : degeneracy;

  /* An imported run keeps its program's choices, unless the user makes others. A file counts diagonals from
   * 0. */
  double diagonal = -1;
  if (*group->path) {
    FS_TRY(load_numbers(group, "diagonal", &diagonal, 1));
    FS_TRY(load_numbers(group, "share_within", &mesh->share_within, 1));
  }
  mesh->diagonal = of[FS_KEY_DIAGONAL].text ? of[FS_KEY_DIAGONAL].integer : clamped(diagonal + 1, -1, 5);
  if (of[FS_KEY_SHARE_WITHIN].text) mesh->share_within = of[FS_KEY_SHARE_WITHIN].number;
  return 0;
}

/* A system's axes are [spin,] k, band; or without a map, [spin,] n1, n2, n3, band. */
static int read_shared_mesh(fs_input *input, fermisolve_mesh *mesh) {
  const int system_axes = fs_input_system_axes(input);
  const int axes = input->levels.rank - system_axes;
  FS_TRY(load_mesh(&(mesh_group){.input = input, .path = "", .files = &input->files}, mesh));
  const int k_axes = mesh->kmap || mesh->corners ? 1 : 3;
  if (input->offsets || (k_axes == 3 && axes < 4 && !(input->levels.rank == 4 && system_axes)))
    return fs_refuse(
        "tetrahedra need a mesh: /kmap and /reciprocal, /tetrahedra, or levels [n1, n2, n3, band] and "
        "/reciprocal. For a DFT run, import it with --smearing %s",
        fermisolve_smearing_name(input->problem.smearing));
  if (axes != k_axes + 1 && axes != k_axes + 2)
    return fs_refuse(
        "with this mesh a system's axes must be [spin,] %s, band, and the levels have shape %s; set "
        "input.system_axes = 0 if they are one system",
        k_axes == 1 ? "k" : "n1, n2, n3", fs_shape_of(&input->levels).text);
  if (!mesh->corners && !mesh->diagonal && !fs_hdf5_has(input->file, "reciprocal"))
    return fs_refuse("finding the shortest diagonal needs /reciprocal; add it, or set solver.diagonal");

  const hsize_t *k_shape = input->levels.shape + input->levels.rank - 1 - k_axes;
  mesh->spins = axes == k_axes + 2 ? (int64_t)input->levels.shape[system_axes] : 1;
  mesh->kpoints = 1;
  for (int axis = 0; axis < k_axes; axis++) {
    mesh->kpoints *= (int64_t)k_shape[axis];
    if (k_axes == 3) mesh->divisions[axis] = (int64_t)k_shape[axis];
  }
  return 0;
}

static int read_own_mesh(fs_input *input, int64_t system, fermisolve_mesh *mesh) {
  char path[48];
  snprintf(path, sizeof path, "/meshes/%lld", (long long)system);
  if (!fs_hdf5_has(input->file, path))
    return fs_refuse("system %lld has no mesh; import its run with --smearing and a tetrahedron method",
                     (long long)system);
  const mesh_group group = {.input = input, .path = path};
  double spins_and_kpoints[2] = {0};
  FS_TRY(load_numbers(&group, "spins_and_kpoints", spins_and_kpoints, 2));
  mesh->spins = clamped(spins_and_kpoints[0], -1, 3);
  mesh->kpoints = clamped(spins_and_kpoints[1], 0, 2e9);
  return load_mesh(&group, mesh);
}

/* A mesh is part of a method, so systems with their own meshes have a method each. */
static int give_each_system_a_method(fs_input *input) {
  const int64_t systems = input->problem.systems;
  if (!input->method_of) input->method_of = calloc((size_t)systems, sizeof *input->method_of);
  fermisolve_method *methods = input->method_of ? calloc((size_t)systems, sizeof *methods) : NULL;
  if (!methods) return fs_out_of_memory("the meshes");
  for (int64_t s = 0; s < systems; s++) {
    methods[s] = input->methods[input->method_of[s]];
    input->method_of[s] = (int32_t)s;
  }
  free(input->methods);
  input->methods = methods;
  input->method_count = systems;
  return 0;
}

static int read_meshes(fs_input *input) {
  const bool one_each = fs_hdf5_has(input->file, "/meshes");
  if (!one_each && input->method_of) return fs_refuse("systems with their own smearings need /meshes");
  if (one_each) FS_TRY(give_each_system_a_method(input));
  input->meshes = calloc((size_t)input->method_count, sizeof *input->meshes);
  if (!input->meshes) return fs_out_of_memory("the meshes");
  for (int64_t m = 0; m < input->method_count; m++) {
    if (!fs_is_tetrahedral(input->methods[m].smearing)) continue;
    input->methods[m].mesh = &input->meshes[m];
    FS_TRY(one_each ? read_own_mesh(input, m, &input->meshes[m])
                    : read_shared_mesh(input, &input->meshes[m]));
  }
  return 0;
}

int fs_input_read_meshes(fs_input *input) {
  const fs_setting *of = input->config->of;
  bool needed = false;
  for (int64_t m = 0; m < input->method_count; m++)
    if (fs_is_tetrahedral(input->methods[m].smearing)) needed = true;
  if (needed && !fs_input_interpolates(input))
    FS_TRY(read_meshes(input));
  else if (of[FS_KEY_DIAGONAL].integer || of[FS_KEY_SHARE_WITHIN].number > 0)
    fs_warn(&input->config->warnings, NULL,
            "solver.diagonal and solver.share_within apply only to tetrahedra on a run's own mesh; set "
            "solver.smearing");
  input->problem.mesh = input->methods[0].mesh;
  input->problem.methods = input->methods;
  input->problem.method_of = input->method_of;
  input->problem.method_count = input->method_count;
  return 0;
}
