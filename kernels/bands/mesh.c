#include "bands/mesh.h"

enum { MOST_ROTATIONS = 48 };

/* Rotations as they act on a mesh's integer coordinates. For each, and each position along each axis, `steps`
 * has what that position adds to the image's three coordinates, already reduced modulo the mesh. */
typedef struct {
  int count;
  int32_t *steps[3]; /* [divisions][count][3] */
} mesh_group;

int fs_check_divisions(const int64_t divisions[3]) {
  double points = 1;
  for (int axis = 0; axis < 3; axis++) {
    if (divisions[axis] < 1 || divisions[axis] > FERMISOLVE_MAX_MESH_DIVISIONS)
      return fs_refuse("a mesh has from 1 to %d points along each axis, not %lld",
                       FERMISOLVE_MAX_MESH_DIVISIONS, (long long)divisions[axis]);
    points *= (double)divisions[axis];
  }
  if (points <= FERMISOLVE_MAX_MESH_POINTS) return 0;
  return fs_refuse("the mesh has %.3g points; the limit is %d, as 512 x 512 x 512 has", points,
                   FERMISOLVE_MAX_MESH_POINTS);
}

static bool keeps_mesh(const int32_t *rotation, const int64_t *n) {
  for (int from = 0; from < 3; from++)
    for (int to = 0; to < 3; to++)
      if (n[from] > 1 && rotation[3 * from + to] * n[to] % n[from]) return false;
  return true;
}

static int tabulate_group(const fermisolve_bands *model, const int64_t *n, mesh_group *group) {
  const int32_t *kept[MOST_ROTATIONS];
  for (int64_t r = 0; r < model->rotation_count && group->count < MOST_ROTATIONS; r++)
    if (keeps_mesh(model->rotations + 9 * r, n)) kept[group->count++] = model->rotations + 9 * r;
  for (int from = 0; from < 3; from++) {
    int32_t *step = fs_allocate(n[from] * group->count * 3, sizeof *step);
    if (!step) return fs_out_of_memory("the mesh");
    group->steps[from] = step;
    for (int64_t position = 0; position < n[from]; position++)
      for (int r = 0; r < group->count; r++)
        for (int to = 0; to < 3; to++) {
          const int64_t moved = position * kept[r][3 * from + to] * n[to] / n[from];
          *step++ = (int32_t)((moved % n[to] + n[to]) % n[to]);
        }
  }
  return 0;
}

static int64_t image_of(const mesh_group *group, const int64_t *n, const int64_t *positions, int rotation) {
  int64_t image = 0;
  for (int to = 0; to < 3; to++) {
    int64_t sum = 0;
    for (int from = 0; from < 3; from++)
      sum += group->steps[from][(positions[from] * group->count + rotation) * 3 + to];
    sum -= sum >= n[to] ? n[to] : 0;
    sum -= sum >= n[to] ? n[to] : 0;
    image = image * n[to] + sum;
  }
  return image;
}

/* In `marks`, a point that is the first of its images has their number, and each other one this. */
enum { IS_IMAGE = 255 };

static void mark_images(const mesh_group *group, const int64_t *positions, int64_t point, uint8_t *marks,
                        fs_dense_mesh *mesh) {
  const int64_t number = mesh->counts[FS_POINTS]++;
  marks[point] = 1;
  if (mesh->kmap) mesh->kmap[point] = number;
  for (int r = 0; r < group->count; r++) {
    const int64_t image = image_of(group, mesh->divisions, positions, r);
    if (marks[image]) continue;
    marks[image] = IS_IMAGE;
    marks[point]++;
    if (mesh->kmap) mesh->kmap[image] = number;
  }
}

static void mark_points(const mesh_group *group, uint8_t *marks, fs_dense_mesh *mesh) {
  const int64_t *n = mesh->divisions;
  int64_t point = 0;
  for (int64_t i = 0; i < n[0]; i++)
    for (int64_t j = 0; j < n[1]; j++)
      for (int64_t l = 0; l < n[2]; l++, point++)
        if (!marks[point]) mark_images(group, (const int64_t[]){i, j, l}, point, marks, mesh);
}

static int allocate_tree(fs_dense_mesh *mesh) {
  const int64_t *n = mesh->divisions;
  const int64_t points = mesh->counts[FS_POINTS];
  const int64_t most[FS_TREE_DEPTH] = {n[0], fs_smaller(n[0] * n[1], points), points};
  mesh->shares = fs_allocate(points, sizeof(double));
  bool allocated = mesh->shares;
  for (int axis = 0; axis < FS_TREE_DEPTH; axis++) {
    mesh->nodes[axis] = fs_allocate(most[axis], sizeof(fs_tree_node));
    mesh->phases[axis] = fs_allocate(2 * n[axis], sizeof(double));
    if (axis < FS_POINTS) mesh->first_child[axis] = fs_allocate(most[axis] + 1, sizeof(int32_t));
    if (!mesh->nodes[axis] || !mesh->phases[axis] || (axis < FS_POINTS && !mesh->first_child[axis]))
      allocated = false;
  }
  return allocated ? 0 : fs_out_of_memory("the mesh");
}

/* Adds a point, and before it its plane and its line unless the last point had them. */
static void add_point(fs_dense_mesh *mesh, const int64_t *positions) {
  int64_t *counts = mesh->counts;
  bool is_new = !counts[FS_POINTS];
  for (int axis = 0; axis < FS_TREE_DEPTH; axis++) {
    if (!is_new && mesh->nodes[axis][counts[axis] - 1].position == positions[axis]) continue;
    is_new = true;
    if (axis < FS_POINTS) mesh->first_child[axis][counts[axis]] = (int32_t)counts[axis + 1];
    mesh->nodes[axis][counts[axis]] = (fs_tree_node){.parent = axis ? (int32_t)counts[axis - 1] - 1 : 0,
                                                     .position = (int32_t)positions[axis]};
    counts[axis]++;
  }
}

static void grow_tree(const uint8_t *marks, fs_dense_mesh *mesh) {
  const int64_t *n = mesh->divisions;
  mesh->counts[FS_POINTS] = 0;
  for (int64_t i = 0; i < n[0]; i++)
    for (int64_t j = 0; j < n[1]; j++)
      for (int64_t l = 0; l < n[2]; l++, marks++) {
        if (*marks == IS_IMAGE) continue;
        mesh->shares[mesh->counts[FS_POINTS]] = *marks / (double)(n[0] * n[1] * n[2]);
        add_point(mesh, (const int64_t[]){i, j, l});
      }
  for (int axis = 0; axis < FS_POINTS; axis++)
    mesh->first_child[axis][mesh->counts[axis]] = (int32_t)mesh->counts[axis + 1];
  for (int axis = 0; axis < 3; axis++)
    for (int64_t position = 0; position < n[axis]; position++) {
      const double angle = 2 * M_PI * (double)position / (double)n[axis];
      mesh->phases[axis][2 * position] = cos(angle);
      mesh->phases[axis][2 * position + 1] = sin(angle);
    }
}

int fs_reduce_mesh(const fermisolve_bands *model, const int64_t divisions[3], bool with_kmap,
                   fs_dense_mesh *mesh) {
  *mesh = (fs_dense_mesh){.divisions = {divisions[0], divisions[1], divisions[2]}};
  FS_TRY(fs_check_divisions(divisions));
  const int64_t points = divisions[0] * divisions[1] * divisions[2];
  if (with_kmap) mesh->kmap = fs_allocate(points, sizeof *mesh->kmap);
  uint8_t *marks = calloc((size_t)points, 1);
  mesh_group group = {0};
  int error = marks && (mesh->kmap || !with_kmap) ? tabulate_group(model, divisions, &group)
                                                  : fs_out_of_memory("the mesh");
  if (!error) mark_points(&group, marks, mesh);
  const int64_t levels = mesh->counts[FS_POINTS] * model->spins * model->bands;
  if (!error && levels > FERMISOLVE_MAX_LEVELS)
    error = fs_refuse("the mesh has %lld levels that symmetry does not repeat; the limit is %d",
                      (long long)levels, FERMISOLVE_MAX_LEVELS);
  if (!error) error = allocate_tree(mesh);
  if (!error) grow_tree(marks, mesh);
  for (int axis = 0; axis < 3; axis++) free(group.steps[axis]);
  free(marks);
  return error;
}

void fs_dense_mesh_free(fs_dense_mesh *mesh) {
  for (int axis = 0; axis < FS_TREE_DEPTH; axis++) {
    free(mesh->nodes[axis]);
    free(mesh->phases[axis]);
  }
  free(mesh->first_child[FS_PLANES]);
  free(mesh->first_child[FS_LINES]);
  free(mesh->shares);
  free(mesh->kmap);
  *mesh = (fs_dense_mesh){0};
}
