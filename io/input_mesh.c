/* The mesh of a tetrahedron method: one at the root for all systems, or one for each under /meshes. */
#include "io/input.h"

typedef struct {
  const fs_input *input;
  const char *group;
  fs_strings *files;
} place;

/* Leaves *values NULL if the dataset is absent. */
static int load(const place *at, const char *name, fs_dataset *shape, double **values) {
  char path[80];
  snprintf(path, sizeof path, "%s/%s", at->group, name);
  *shape = (fs_dataset){0};
  *values = NULL;
  if (!fs_hdf5_has(at->input->file, path)) return 0;
  fs_hdf5_close(fs_open_through_links(at->input->file, path, at->files));
  return fs_dataset_load(shape, at->input->file, path, values);
}

static int load_numbers(const place *at, const char *name, double *into, int64_t count) {
  fs_dataset shape;
  double *values;
  int error = load(at, name, &shape, &values);
  if (!error && values && shape.count != count)
    error =
        fs_refuse("/%s has shape %s, and must hold %lld", name, fs_shape_of(&shape).text, (long long)count);
  if (!error && values) memcpy(into, values, (size_t)count * sizeof *into);
  free(values);
  return error;
}

static int load_indices(const place *at, const char *name, int rank, fs_dataset *shape,
                        const int64_t **indices) {
  double *values;
  int error = load(at, name, shape, &values);
  *indices = (int64_t *)values;
  if (error || !values) return error;
  if (shape->rank != rank || (rank == 2 && shape->shape[1] != 4))
    return fs_refuse("/%s has shape %s, and must be %s", name, fs_shape_of(shape).text,
                     rank == 2 ? "[tetrahedra, 4]" : "[n1, n2, n3]");
  for (int64_t i = 0; i < shape->count; i++) {
    if (values[i] != floor(values[i]) || !(fabs(values[i]) < 1e15))
      return fs_refuse("entry %lld of /%s is %g, and must be a whole number", (long long)i, name, values[i]);
    memcpy(&values[i], &(int64_t){(int64_t)values[i]}, sizeof *values);
  }
  return 0;
}

static int load_tetrahedra(const place *at, fermisolve_mesh *mesh) {
  const fs_setting *of = at->input->config->of;
  fs_dataset shape;
  double diagonal = -1;
  FS_TRY(load_indices(at, "kmap", 3, &shape, &mesh->kmap));
  for (int axis = 0; mesh->kmap && axis < 3; axis++) mesh->divisions[axis] = (int64_t)shape.shape[axis];
  FS_TRY(load_indices(at, "tetrahedra", 2, &shape, &mesh->corners));
  mesh->tetrahedra = shape.count / 4;
  if (mesh->kmap && mesh->corners) return fs_refuse("it has both /kmap and /tetrahedra; keep one");
  FS_TRY(load(at, "multiplicity", &shape, (double **)&mesh->multiplicity));
  if (mesh->corners && mesh->multiplicity && shape.count != mesh->tetrahedra)
    return fs_refuse("/multiplicity has %lld entries for %lld tetrahedra", (long long)shape.count,
                     (long long)mesh->tetrahedra);
  FS_TRY(load_numbers(at, "reciprocal", mesh->reciprocal, 9));
  mesh->degeneracy = FS_NAN;
  FS_TRY(load_numbers(at, "degeneracy", &mesh->degeneracy, 1));
  if (mesh->degeneracy <= 0) return fs_refuse("/degeneracy is %g, and must be positive", mesh->degeneracy);
  if (isnan(mesh->degeneracy)) mesh->degeneracy = 0;
  if (*at->group) FS_TRY(load_numbers(at, "diagonal", &diagonal, 1));
  if (*at->group) FS_TRY(load_numbers(at, "share_within", &mesh->share_within, 1));
  mesh->diagonal =
      of[FS_KEY_DIAGONAL].text ? of[FS_KEY_DIAGONAL].integer : (int64_t)fmin(fmax(diagonal + 1, -1), 5);
  if (of[FS_KEY_SHARE_WITHIN].text) mesh->share_within = of[FS_KEY_SHARE_WITHIN].number;
  return 0;
}

/* A system's axes are [spin,] k, band; or without a map, [spin,] n1, n2, n3, band. */
static int read_shared_mesh(fs_input *input, int system_axes, fermisolve_mesh *mesh) {
  const hsize_t *shape = input->levels.shape + system_axes;
  const int axes = input->levels.rank - system_axes;
  FS_TRY(load_tetrahedra(&(place){input, "", &input->files}, mesh));
  const int k_axes = mesh->kmap || mesh->corners ? 1 : 3;
  if (input->offsets || (k_axes == 3 && axes < 4 && !(input->levels.rank == 4 && system_axes)))
    return fs_refuse("tetrahedra need a mesh: /kmap and /reciprocal, /tetrahedra, or levels [n1, n2, n3, "
                     "band] and /reciprocal. For a DFT run, import it with --smearing %s",
                     fermisolve_smearing_name(input->problem.smearing));
  if (axes != k_axes + 1 && axes != k_axes + 2)
    return fs_refuse("with this mesh a system's axes must be [spin,] %s, band, and the levels have shape %s; "
                     "set input.system_axes = 0 if they are one system",
                     k_axes == 1 ? "k" : "n1, n2, n3", fs_shape_of(&input->levels).text);
  mesh->spins = axes == k_axes + 2 ? (int64_t)*shape++ : 1;
  mesh->kpoints = 1;
  for (int axis = 0; axis < k_axes; axis++) mesh->kpoints *= (int64_t)shape[axis];
  for (int axis = 0; k_axes == 3 && axis < 3; axis++) mesh->divisions[axis] = (int64_t)shape[axis];
  return mesh->corners || mesh->diagonal || fs_hdf5_has(input->file, "reciprocal")
             ? 0
             : fs_refuse("finding the shortest diagonal needs /reciprocal; add it, or set solver.diagonal");
}

static int read_own_mesh(fs_input *input, int64_t system, fermisolve_mesh *mesh) {
  char group[48];
  double sizes[2] = {0};
  snprintf(group, sizeof group, "/meshes/%lld", (long long)system);
  if (!fs_hdf5_has(input->file, group))
    return fs_refuse("system %lld has no mesh; import its run with --smearing and a tetrahedron method",
                     (long long)system);
  const place at = {input, group, NULL};
  FS_TRY(load_numbers(&at, "spins_and_kpoints", sizes, 2));
  mesh->spins = (int64_t)fmin(fmax(sizes[0], -1), 3);
  mesh->kpoints = (int64_t)fmin(fmax(sizes[1], 0), 2e9);
  return load_tetrahedra(&at, mesh);
}

int fs_input_read_meshes(fs_input *input, int system_axes) {
  const int64_t systems = input->problem.systems;
  const fs_setting *of = input->config->of;
  bool any = false;
  for (int64_t i = 0; i < input->method_count; i++) any |= fs_is_tetrahedral(input->methods[i].smearing);
  if (!any && (of[FS_KEY_DIAGONAL].integer || of[FS_KEY_SHARE_WITHIN].number > 0))
    fs_warn(&input->config->warnings, NULL,
            "solver.diagonal and solver.share_within apply only to tetrahedra; set solver.smearing");
  if (!any) return 0;
  if (!fs_hdf5_has(input->file, "/meshes"))
    return input->method_of ? fs_refuse("systems with their own smearings need /meshes")
                            : read_shared_mesh(input, system_axes, &input->methods->mesh);
  fs_input_method *methods = calloc((size_t)systems, sizeof *methods);
  if (methods && !input->method_of) input->method_of = calloc((size_t)systems, sizeof *input->method_of);
  if (!methods || !input->method_of) return free(methods), fs_out_of_memory("the meshes");
  for (int64_t s = 0; s < systems; s++) {
    methods[s] = input->methods[input->method_of[s]];
    input->method_of[s] = (int32_t)s;
  }
  free(input->methods);
  input->methods = methods;
  input->method_count = systems;
  for (int64_t s = 0; s < systems; s++)
    if (fs_is_tetrahedral(methods[s].smearing)) FS_TRY(read_own_mesh(input, s, &methods[s].mesh));
  return 0;
}
