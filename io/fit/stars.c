#include "io/fit/stars.h"

/* The box around the sphere, which is far larger only for a very skewed basis. */
#define MOST_BOX_POINTS 5e8

typedef struct {
  const fs_group *group;
  double metric[9];
  double radius;
  int32_t reach[3]; /* the box goes from minus these to these */
  uint8_t *taken;   /* for each of its points */
} sphere;

/* Averaged over the group, so that a star's vectors have one length however the lattice was rounded. */
static void average_metric(const double *lattice, sphere *ball) {
  for (int r = 0; r < ball->group->count; r++) {
    double turned[3][3] = {{0}}; /* the images of the basis vectors, as rows */
    for (int i = 0; i < 3; i++)
      for (int x = 0; x < 3; x++)
        for (int j = 0; j < 3; j++) turned[i][x] += ball->group->rotations[r][3 * j + i] * lattice[3 * j + x];
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 3; j++)
        for (int x = 0; x < 3; x++)
          ball->metric[3 * i + j] += turned[i][x] * turned[j][x] / ball->group->count;
  }
}

static double squared_length(const sphere *ball, const int32_t *vector) {
  double sum = 0;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) sum += ball->metric[3 * i + j] * vector[i] * vector[j];
  return sum;
}

static int64_t width_of(const sphere *ball, int axis) {
  return 2 * (int64_t)ball->reach[axis] + 1;
}

/* NULL for a vector outside the box. */
static uint8_t *mark_of(const sphere *ball, const int32_t *vector) {
  int64_t place = 0;
  for (int axis = 0; axis < 3; axis++) {
    if (abs(vector[axis]) > ball->reach[axis]) return NULL;
    place = place * width_of(ball, axis) + vector[axis] + ball->reach[axis];
  }
  return ball->taken + place;
}

/* Until all are found, a star's roughness holds its squared length. Without arrays it only counts. */
static void add_star(const sphere *ball, const int32_t *vector, fs_stars *stars) {
  if (*mark_of(ball, vector)) return;
  const double squared = squared_length(ball, vector);
  if (!(squared < ball->radius * ball->radius)) return;
  if (stars->first) {
    stars->first[stars->count] = stars->vector_count;
    stars->roughness[stars->count] = squared;
  }
  for (int r = 0; r < ball->group->count; r++) {
    int32_t image[3];
    fs_rotate_vector(ball->group->rotations[r], vector, image);
    uint8_t *mark = mark_of(ball, image);
    if (!mark || *mark) continue;
    *mark = 1;
    if (stars->first) {
      memcpy(stars->vectors + 3 * stars->vector_count, image, sizeof image);
      stars->star_of[stars->vector_count] = (int32_t)stars->count;
    }
    stars->vector_count++;
  }
  stars->count++;
}

static void walk_box(const sphere *ball, fs_stars *stars) {
  const int32_t *reach = ball->reach;
  memset(ball->taken, 0, (size_t)(width_of(ball, 0) * width_of(ball, 1) * width_of(ball, 2)));
  stars->count = 0;
  stars->vector_count = 0;
  add_star(ball, (const int32_t[]){0, 0, 0}, stars);
  for (int32_t i = -reach[0]; i <= reach[0]; i++)
    for (int32_t j = -reach[1]; j <= reach[1]; j++)
      for (int32_t l = -reach[2]; l <= reach[2]; l++) add_star(ball, (const int32_t[]){i, j, l}, stars);
}

/* The function of Pickett, Krakauer and Allen, Phys. Rev. B 38, 2721 (1988). */
static void set_roughness(fs_stars *stars) {
  double shortest = FS_INFINITY;
  for (int64_t star = 1; star < stars->count; star++) shortest = fmin(shortest, stars->roughness[star]);
  for (int64_t star = 1; star < stars->count; star++) {
    const double x = stars->roughness[star] / shortest;
    stars->roughness[star] = (1 - 0.75 * x) * (1 - 0.75 * x) + 0.75 * x * x * x;
  }
}

static int collect(const sphere *ball, fs_stars *stars) {
  walk_box(ball, stars);
  stars->vectors = fs_allocate(3 * stars->vector_count, sizeof *stars->vectors);
  stars->star_of = fs_allocate(stars->vector_count, sizeof *stars->star_of);
  stars->first = fs_allocate(stars->count + 1, sizeof *stars->first);
  stars->roughness = fs_allocate(stars->count, sizeof *stars->roughness);
  if (!stars->vectors || !stars->star_of || !stars->first || !stars->roughness)
    return fs_out_of_memory("the stars");
  walk_box(ball, stars);
  stars->first[stars->count] = stars->vector_count;
  set_roughness(stars);
  return 0;
}

int fs_find_stars(const double *lattice, const fs_symmetry *symmetry, double wanted, fs_stars *stars) {
  const double vectors = wanted * symmetry->group.count;
  if (!(vectors <= FS_MOST_VECTORS))
    return fs_refuse(
        "its fit would have %.3g lattice vectors, and the limit is %d; lower interpolate.multiplier", vectors,
        FS_MOST_VECTORS);
  sphere ball = {.group = &symmetry->group,
                 .radius = cbrt(3 * vectors * fabs(fs_determinant(lattice)) / (4 * M_PI))};
  average_metric(lattice, &ball);
  double reciprocal[9];
  fs_reciprocal_basis(lattice, reciprocal);
  double box_points = 1;
  for (ptrdiff_t axis = 0; axis < 3; axis++) {
    const double *b = reciprocal + 3 * axis;
    const double reach =
        symmetry->mesh.divisions[axis] > 1 ? 1.001 * ball.radius * hypot(hypot(b[0], b[1]), b[2]) + 1 : 0;
    box_points *= 2 * reach + 1;
    if (!(box_points <= MOST_BOX_POINTS)) return fs_refuse("its lattice vectors are too skewed to fit");
    ball.reach[axis] = (int32_t)reach;
  }
  ball.taken = fs_allocate((int64_t)box_points + 1, 1);
  const int error = ball.taken ? collect(&ball, stars) : fs_out_of_memory("the stars");
  free(ball.taken);
  return error;
}

void fs_stars_free(fs_stars *stars) {
  free(stars->vectors);
  free(stars->star_of);
  free(stars->first);
  free(stars->roughness);
}
