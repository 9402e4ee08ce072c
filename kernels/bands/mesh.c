#include "bands/mesh.h"

int fs_check_divisions(const int64_t divisions[3]) {
  double points = 1;
  for (int axis = 0; axis < 3; axis++) {
    if (divisions[axis] < 1 || divisions[axis] > FERMISOLVE_MAX_MESH_DIVISIONS)
      return fs_refuse("a mesh has from 1 to %d points along each axis, not %lld",
                       FERMISOLVE_MAX_MESH_DIVISIONS, (long long)divisions[axis]);
    points *= (double)divisions[axis];
  }
  if (points <= (double)FERMISOLVE_MAX_MESH_POINTS) return 0;
  return fs_refuse("the mesh has %.3g points; the limit is %.3g, as 4096 x 4096 x 4096 has", points,
                   (double)FERMISOLVE_MAX_MESH_POINTS);
}

static bool keeps_mesh(const int32_t *rotation, const int64_t *n) {
  for (int from = 0; from < 3; from++)
    for (int to = 0; to < 3; to++)
      if (n[from] > 1 && rotation[3 * from + to] * n[to] % n[from]) return false;
  return true;
}

static void tabulate_axis(fs_dense_mesh *mesh, int from) {
  const int64_t *n = mesh->divisions;
  int32_t *step = mesh->steps[from];
  for (int64_t position = 0; position < n[from]; position++) {
    const double angle = 2 * M_PI * (double)position / (double)n[from];
    mesh->phases[from][2 * position] = cos(angle);
    mesh->phases[from][2 * position + 1] = sin(angle);
    for (int to = 0; to < 3; to++)
      for (int r = 0; r < mesh->rotation_count; r++) {
        const int64_t moved = position * mesh->rotations[r][3 * from + to] * n[to] / n[from];
        *step++ = (int32_t)((moved % n[to] + n[to]) % n[to]);
      }
  }
}

int fs_prepare_mesh(const fs_series *series, const int64_t divisions[3], fs_dense_mesh *mesh) {
  const fermisolve_bands *model = &series->model;
  *mesh = (fs_dense_mesh){.asked = {divisions[0], divisions[1], divisions[2]}};
  FS_TRY(fs_check_divisions(divisions));
  int64_t *n = mesh->divisions;
  for (int axis = 0; axis < 3; axis++) n[axis] = divisions[(axis + series->turn) % 3];
  mesh->lines = n[0] * n[1];
  mesh->points = mesh->lines * n[2];
  for (int64_t r = 0; r < model->rotation_count && mesh->rotation_count < FS_MOST_ROTATIONS; r++)
    if (keeps_mesh(model->rotations + 9 * r, n))
      mesh->rotations[mesh->rotation_count++] = model->rotations + 9 * r;
  for (int axis = 0; axis < 3; axis++) {
    mesh->phases[axis] = fs_allocate(2 * n[axis], sizeof(double));
    mesh->steps[axis] = fs_allocate(n[axis] * 3 * mesh->rotation_count, sizeof(int32_t));
    if (!mesh->phases[axis] || !mesh->steps[axis]) return fs_out_of_memory("the mesh");
    tabulate_axis(mesh, axis);
  }
  return 0;
}

void fs_dense_mesh_free(fs_dense_mesh *mesh) {
  for (int axis = 0; axis < 3; axis++) {
    free(mesh->phases[axis]);
    free(mesh->steps[axis]);
  }
  *mesh = (fs_dense_mesh){0};
}

/* The coordinates of a point's images: [3][rotation_count]. */
typedef struct {
  int32_t along[3 * FS_MOST_ROTATIONS];
} images;

/* Moves the images as the point moves by `position` along one axis. */
static void move_images(const fs_dense_mesh *mesh, const images *from, int axis, int64_t position,
                        images *to) {
  const int count = mesh->rotation_count;
  const int32_t *steps = mesh->steps[axis] + position * 3 * count;
  for (int along = 0; along < 3; along++) {
    const int32_t divisions = (int32_t)mesh->divisions[along];
    for (int i = along * count; i < (along + 1) * count; i++) {
      const int32_t sum = from->along[i] + steps[i];
      to->along[i] = sum >= divisions ? sum - divisions : sum;
    }
  }
}

static images images_of_line_start(const fs_dense_mesh *mesh, int64_t line) {
  images start = {{0}};
  move_images(mesh, &start, FS_PLANES, line / mesh->divisions[1], &start);
  move_images(mesh, &start, FS_LINES, line % mesh->divisions[1], &start);
  return start;
}

/* Whether some rotation takes the whole line to an earlier plane. That rules out most lines at once. */
static bool repeats_earlier_plane(const fs_dense_mesh *mesh, int64_t line, const images *start) {
  const int64_t plane = line / mesh->divisions[1];
  for (int r = 0; r < mesh->rotation_count; r++) {
    const bool stays_in_plane = mesh->rotations[r][3 * FS_POINTS + FS_PLANES] == 0;
    if (stays_in_plane && start->along[r] < plane) return true;
  }
  return false;
}

/* Whether one rotation takes a point of a line to an earlier one. */
static bool moves_earlier(const fs_dense_mesh *mesh, const images *start, int rotation,
                          const int32_t *point) {
  const int count = mesh->rotation_count;
  const int32_t *steps = mesh->steps[FS_POINTS] + (ptrdiff_t)point[2] * 3 * count;
  for (int along = 0; along < 3; along++) {
    int32_t image = start->along[along * count + rotation] + steps[along * count + rotation];
    if (image >= mesh->divisions[along]) image -= (int32_t)mesh->divisions[along];
    if (image != point[along]) return image < point[along];
  }
  return false;
}

/* The rotation that takes a point to the earliest line. */
static int rotation_to_earliest_line(const fs_dense_mesh *mesh, const images *of_point) {
  const int count = mesh->rotation_count;
  int best = 0;
  int64_t earliest = INT64_MAX;
  for (int r = 0; r < count; r++) {
    const int64_t line = of_point->along[r] * mesh->divisions[FS_LINES] + of_point->along[count + r];
    if (line < earliest) best = r;
    earliest = fs_smaller(earliest, line);
  }
  return best;
}

/* How many points a point stands for, or 0 if an earlier one stands for it. */
static int count_images(const fs_dense_mesh *mesh, const images *of_point, const int32_t *point) {
  const int count = mesh->rotation_count;
  const int32_t *planes = of_point->along;
  const int32_t *lines = planes + count;
  const int32_t *positions = lines + count;
  int earlier = 0;
  int same = 0;
  for (int r = 0; r < count; r++) {
    const int by_line = lines[r] != point[1] ? lines[r] - point[1] : positions[r] - point[2];
    const int order = planes[r] != point[0] ? planes[r] - point[0] : by_line;
    earlier += order < 0;
    same += order == 0;
  }
  if (earlier) return 0;
  return same ? count / same : 1;
}

int fs_points_of_line(const fs_dense_mesh *mesh, int64_t line, fs_line_point *points) {
  const images start = images_of_line_start(mesh, line);
  if (repeats_earlier_plane(mesh, line, &start)) return 0;
  int32_t point[3] = {(int32_t)(line / mesh->divisions[1]), (int32_t)(line % mesh->divisions[1]), 0};
  images of_point = start;
  int count = 0;
  int suspect = 0; /* what rules out one point mostly rules out the next too */
  for (; point[2] < mesh->divisions[2]; point[2]++) {
    int stands_for = 1;
    if (mesh->rotation_count) {
      if (moves_earlier(mesh, &start, suspect, point)) continue;
      move_images(mesh, &start, FS_POINTS, point[2], &of_point);
      stands_for = count_images(mesh, &of_point, point);
      if (!stands_for) suspect = rotation_to_earliest_line(mesh, &of_point);
    }
    if (!stands_for) continue;
    points[count++] = (fs_line_point){.position = (uint16_t)point[2], .images = (uint16_t)stands_for};
  }
  return count;
}

void fs_kpoint_of(const fs_series *series, const fs_dense_mesh *mesh, int64_t line, int position,
                  double k[3]) {
  const int64_t positions[3] = {line / mesh->divisions[1], line % mesh->divisions[1], position};
  for (int axis = 0; axis < 3; axis++)
    k[(axis + series->turn) % 3] = (double)positions[axis] / (double)mesh->divisions[axis];
}

static void map_images(const fs_dense_mesh *mesh, int64_t line, int position, int64_t number, int64_t *kmap) {
  const int64_t *n = mesh->divisions;
  const int count = mesh->rotation_count;
  images own = images_of_line_start(mesh, line);
  move_images(mesh, &own, FS_POINTS, position, &own);
  kmap[line * n[2] + position] = number;
  for (int r = 0; r < count; r++)
    kmap[(own.along[r] * n[1] + own.along[count + r]) * n[2] + own.along[2 * count + r]] = number;
}

int fs_number_points(const fs_dense_mesh *mesh, fs_range lines, int64_t *first_points, int64_t *kmap) {
  fs_line_point *points = fs_allocate(mesh->divisions[2], sizeof *points);
  if (!points) return fs_out_of_memory("the mesh");
  first_points[0] = 0;
  for (int64_t i = 0; i < lines.count; i++) {
    const int count = fs_points_of_line(mesh, lines.first + i, points);
    first_points[i + 1] = first_points[i] + count;
    for (int p = 0; kmap && p < count; p++)
      map_images(mesh, lines.first + i, points[p].position, first_points[i] + p, kmap);
  }
  free(points);
  return 0;
}

/* The levels at k are those at k M, so the slopes along the axes at one of the two are M times the other's.
 * Rotations act on those and not on Cartesian slopes, since a printed lattice is not quite symmetric. */
static void add_rotation(const double *lattice, const int32_t *rotation, double share,
                         double map[FS_PRODUCTS][FS_PRODUCTS]) {
  double to_cartesian[3][3] = {{0}};
  for (int x = 0; x < 3; x++)
    for (int axis = 0; axis < 3; axis++)
      for (int rotated = 0; rotated < 3; rotated++)
        to_cartesian[x][axis] += lattice[3 * rotated + x] * rotation[3 * rotated + axis];
  for (int product = 0; product < FS_PRODUCTS; product++) {
    const double *first = to_cartesian[fs_first_factor(product)];
    const double *second = to_cartesian[fs_second_factor(product)];
    for (int a = 0; a < 3; a++)
      for (int b = 0; b < 3; b++) map[product][fs_product_of(a, b)] += share * first[a] * second[b];
  }
}

void fs_find_cartesian_map(const fs_series *series, const fs_dense_mesh *mesh,
                           double map[FS_PRODUCTS][FS_PRODUCTS]) {
  static const int32_t identity[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  double lattice[9];
  fs_turned_lattice(series, lattice);
  memset(map, 0, FS_PRODUCTS * sizeof *map);
  if (!mesh->rotation_count) add_rotation(lattice, identity, 1, map);
  for (int r = 0; r < mesh->rotation_count; r++)
    add_rotation(lattice, mesh->rotations[r], 1.0 / mesh->rotation_count, map);
}
