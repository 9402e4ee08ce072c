#include "tetrahedra/mesh.h"

/* Whether the rows of basis[3][3] span a volume of over 1e-12 of the product of their lengths. */
static bool spans_space(const double *basis) {
  const double *a = basis;
  const double *b = basis + 3;
  const double *c = basis + 6;
  const double volume = a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
                        a[2] * (b[0] * c[1] - b[1] * c[0]);
  double lengths = 1;
  for (const double *row = a; row <= c; row += 3) lengths *= hypot(hypot(row[0], row[1]), row[2]);
  return fabs(volume) > 1e-12 * lengths;
}

/* Diagonals 0 to 2 run against that axis and along the others, and diagonal 3 along all. */
static double length_of_diagonal(const fermisolve_mesh *given, int diagonal) {
  double length = 0;
  for (int x = 0; x < 3; x++) {
    double component = 0;
    for (int axis = 0; axis < 3; axis++)
      component +=
          (axis == diagonal ? -1 : 1) * given->reciprocal[3 * axis + x] / (double)given->divisions[axis];
    length = hypot(length, component);
  }
  return length;
}

/* A caller who names the diagonal may leave the basis at 0. Of diagonals that differ only by rounding, the
 * first counts as the shortest. */
static int choose_diagonal(const fermisolve_mesh *given, int *diagonal) {
  if (given->diagonal < 0 || given->diagonal > 4)
    return fs_refuse("there is no diagonal number %lld", (long long)given->diagonal);
  bool has_basis = false;
  for (int i = 0; i < 9; i++) has_basis |= given->reciprocal[i] != 0;
  if ((has_basis || !given->diagonal) && !spans_space(given->reciprocal))
    return fs_refuse("the reciprocal basis is singular or not finite");
  *diagonal = (int)given->diagonal - 1;
  if (given->diagonal) return 0;

  double shortest = FS_INFINITY;
  for (int candidate = 0; candidate < 4; candidate++) {
    const double length = length_of_diagonal(given, candidate);
    if (!(length < shortest * (1 - 1e-9))) continue;
    shortest = length;
    *diagonal = candidate;
  }
  return 0;
}

/* One coordinate of a point of the stencil. After the corners P come 2 P[i] - P[i + 1], the same with i + 2
 * and with i + 3, and then P[i + 1] + P[i + 3] - P[i]. */
static int place_in_stencil(const int *corners, int point) {
  const int kind = point / 4;
  const int own = corners[point % 4];
  if (kind == 0) return own;
  if (kind < 4) return 2 * own - corners[(point + kind) % 4];
  return corners[(point + 1) % 4] + corners[(point + 3) % 4] - own;
}

/* Each tetrahedron walks along the cell's edges from one end of the diagonal to the other. */
static void lay_stencil(fs_mesh *mesh, int diagonal) {
  static const int walks[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
  for (int kind = 0; kind < 6; kind++) {
    for (int axis = 0; axis < 3; axis++) {
      int corners[4] = {axis == diagonal};
      for (int i = 1; i < 4; i++) corners[i] = walks[kind][i - 1] == axis ? 1 - corners[0] : corners[i - 1];
      for (int point = 0; point < FS_STENCIL; point++) {
        const int place = place_in_stencil(corners, point);
        mesh->stencil[kind][point][axis] = (uint8_t)(place + 1);
        mesh->steps[kind][point] = mesh->steps[kind][point] * mesh->divisions[axis] + place;
      }
    }
  }
}

static int allocate(fs_mesh *mesh, int64_t listed, int64_t indices) {
  mesh->bytes = (mesh->kpoints + listed) * 8 + indices * 4;
  mesh->sizes = calloc((size_t)mesh->bytes, 1);
  if (!mesh->sizes) return fs_out_of_memory("the mesh");
  mesh->multiplicity = listed ? mesh->sizes + mesh->kpoints : NULL;
  mesh->indices = indices ? (int *)(mesh->sizes + mesh->kpoints + listed) : NULL;
  return 0;
}

static int copy_indices(fs_mesh *mesh, const char *name, const int64_t *from, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (from[i] < 0 || from[i] >= mesh->kpoints)
      return fs_refuse("entry %lld of %s is %lld, and the k-points are numbered from 0 to %d", (long long)i,
                       name, (long long)from[i], mesh->kpoints - 1);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): allocated where count > 0
    mesh->indices[i] = (int)from[i];
  }
  return 0;
}

static int take_list(fs_mesh *mesh, const fermisolve_mesh *given) {
  if (fs_is_fitted(mesh))
    return fs_refuse("the optimized method needs a regular mesh, and cannot use a list of tetrahedra");
  if (given->tetrahedra < 1 || given->tetrahedra > FS_MAX_MESH_POINTS)
    return fs_refuse("a list may have from 1 to %d tetrahedra", FS_MAX_MESH_POINTS);
  mesh->tetrahedra = (int)given->tetrahedra;
  FS_TRY(allocate(mesh, given->tetrahedra, 4 * given->tetrahedra));
  FS_TRY(copy_indices(mesh, "the tetrahedra", given->corners, 4 * given->tetrahedra));
  for (int64_t t = 0; t < given->tetrahedra; t++) {
    const double size = given->multiplicity ? given->multiplicity[t] : 1;
    if (!(size > 0 && size < 1e200))
      return fs_refuse("the multiplicity of tetrahedron %lld is %g, and must be positive", (long long)t,
                       size);
    mesh->multiplicity[t] = size;
    mesh->total += size;
    for (int i = 0; i < 4; i++) mesh->sizes[mesh->indices[4 * t + i]] += size / 4;
  }
  return 0;
}

/* A slot of a hash table: how many tetrahedra have these corners, in rising order. */
typedef struct {
  int corners[4];
  int count;
} tally;

static int rising(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

/* The slot that has these corners, or else the free one for them. */
static tally *slot_for(tally *table, uint64_t slots, const int *corners) {
  uint64_t hash = 0;
  for (int i = 0; i < 4; i++) hash = (hash + (uint64_t)corners[i]) * 0x9e3779b97f4a7c15U;
  uint64_t slot = (hash >> 20) % slots;
  while (table[slot].count && memcmp(table[slot].corners, corners, sizeof table->corners) != 0)
    slot = (slot + 1) % slots;
  return &table[slot];
}

/* Counts the tetrahedra that have the same corners. Returns how many differ, or 0 if they fill half the
 * table. */
static int tally_tetrahedra(const fs_mesh *mesh, tally *table, uint64_t slots) {
  int different = 0;
  for (int t = 0; t < mesh->tetrahedra; t++) {
    int corners[4];
    fs_tetrahedron_points(mesh, 4, t, corners);
    qsort(corners, 4, sizeof *corners, rising);
    tally *slot = slot_for(table, slots, corners);
    memcpy(slot->corners, corners, sizeof corners);
    if (!slot->count) different++;
    slot->count++;
    if (2 * (uint64_t)different > slots) return 0;
  }
  return different;
}

/* Where symmetry has reduced the k-points, most tetrahedra repeat others, and a list of the different ones is
 * short. */
static int list_different(fs_mesh *mesh) {
  const uint64_t slots = 32 * (uint64_t)mesh->kpoints + 64;
  tally *table = calloc(slots, sizeof *table);
  fs_mesh listed = *mesh;
  listed.tetrahedra = table ? tally_tetrahedra(mesh, table, slots) : 0;
  int error = listed.tetrahedra ? allocate(&listed, listed.tetrahedra, 4 * (int64_t)listed.tetrahedra) : 0;
  if (listed.tetrahedra && !error) {
    memcpy(listed.sizes, mesh->sizes, (size_t)mesh->kpoints * sizeof *mesh->sizes);
    int64_t t = 0;
    for (uint64_t slot = 0; slot < slots; slot++) {
      if (!table[slot].count) continue;
      // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): allocated where there are tetrahedra
      memcpy(listed.indices + 4 * t, table[slot].corners, sizeof table->corners);
      listed.multiplicity[t++] = table[slot].count;
    }
    fs_mesh_free(mesh);
    *mesh = listed;
  }
  free(table);
  return error;
}

static int take_regular(fs_mesh *mesh, const fermisolve_mesh *given) {
  double points = 1;
  int diagonal;
  for (int axis = 0; axis < 3; axis++)
    points *= given->divisions[axis] >= 1 ? (double)given->divisions[axis] : FS_NAN;
  if (!(points <= FS_MAX_MESH_POINTS))
    return fs_refuse("the mesh needs a list of tetrahedra, or divisions that give from 1 to %d points",
                     FS_MAX_MESH_POINTS);
  if (!given->kmap && points != mesh->kpoints)
    return fs_refuse("the mesh has %g points and the levels %d k-points, so it needs a kmap", points,
                     mesh->kpoints);
  FS_TRY(choose_diagonal(given, &diagonal));
  for (int axis = 0; axis < 3; axis++) mesh->divisions[axis] = (int)given->divisions[axis];
  mesh->tetrahedra = 6 * (int)points;
  mesh->total = mesh->tetrahedra;
  lay_stencil(mesh, diagonal);
  FS_TRY(allocate(mesh, 0, given->kmap ? (int64_t)points : 0));
  if (given->kmap) FS_TRY(copy_indices(mesh, "kmap", given->kmap, (int64_t)points));
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): allocated with a kmap
  for (int i = 0; i < (int)points; i++) mesh->sizes[given->kmap ? mesh->indices[i] : i] += 6;
  const bool reduced = 3.0 * mesh->kpoints <= points;
  return reduced && !fs_is_fitted(mesh) ? list_different(mesh) : 0;
}

int fs_mesh_prepare(fs_mesh *mesh, const fermisolve_mesh *given, int smearing, int64_t length) {
  if (!given) return fs_refuse("%s needs a mesh", fermisolve_smearing_name(smearing));
  const int64_t spins = given->spins ? given->spins : 1;
  const double degeneracy = given->degeneracy != 0 ? given->degeneracy : 2.0 / (double)spins;
  if (spins < 1 || spins > 2 || given->kpoints < 1 || given->kpoints > length ||
      length % (spins * given->kpoints))
    return fs_refuse("%lld levels are no whole number of bands at %lld k-points and %lld spins, of which "
                     "there may be 1 or 2",
                     (long long)length, (long long)given->kpoints, (long long)spins);
  if (!(degeneracy > 0 && degeneracy < 1e100))
    return fs_refuse("the degeneracy is %g, and must be positive", degeneracy);
  if (!(given->share_within >= 0))
    return fs_refuse("share_within is %g, and must not be negative", given->share_within);
  *mesh = (fs_mesh){.spins = (int)spins,
                    .kpoints = (int)given->kpoints,
                    .points = smearing == FERMISOLVE_TETRAHEDRA_OPTIMIZED ? FS_STENCIL : 4,
                    .bloechl = smearing == FERMISOLVE_TETRAHEDRA,
                    .share_within = given->share_within};
  FS_TRY(given->corners ? take_list(mesh, given) : take_regular(mesh, given));
  mesh->unit = degeneracy / mesh->total;
  for (int k = 0; k < mesh->kpoints; k++)
    if (mesh->sizes[k] == 0) return fs_refuse("k-point %d is in no tetrahedron", k);
  return 0;
}

void fs_mesh_free(fs_mesh *mesh) {
  free(mesh->sizes);
  mesh->sizes = NULL;
}
