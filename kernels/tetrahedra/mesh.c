#include "tetrahedra/mesh.h"

static int choose_diagonal(const fermisolve_mesh *given, int *diagonal) {
  const double *b = given->reciprocal;
  double least = FS_INFINITY, size = 1;
  *diagonal = (int)given->diagonal - 1;
  if (given->diagonal < 0 || given->diagonal > 4)
    return fs_refuse("there is no diagonal number %lld", (long long)given->diagonal);
  for (ptrdiff_t i = 0; i < 3; i++) size *= hypot(hypot(b[3 * i], b[3 * i + 1]), b[3 * i + 2]);
  double volume = b[0] * (b[4] * b[8] - b[5] * b[7]) - b[1] * (b[3] * b[8] - b[5] * b[6]) +
                  b[2] * (b[3] * b[7] - b[4] * b[6]);
  bool absent = b[0] == 0 && memcmp((const char *)b, (const char *)(b + 1), 8 * sizeof *b) == 0;
  if (!(fabs(volume) > 1e-12 * size) && !(absent && given->diagonal))
    return fs_refuse("the reciprocal basis is singular or not finite");
  for (int d = 0; d < 4 && !given->diagonal; d++) {
    double length = 0;
    for (int x = 0; x < 3; x++) {
      double sum = 0;
      for (int axis = 0; axis < 3; axis++)
        sum += (axis == d ? -1 : 1) * b[3 * axis + x] / (double)given->divisions[axis];
      length = hypot(length, sum);
    }
    if (length < least * (1 - 1e-9)) least = length, *diagonal = d;
  }
  return 0;
}

/* Each tetrahedron walks along the cell's edges from one end of the diagonal to the other. After its corners
 * P come 2 P[i] - P[i + 1], the same with i + 2 and i + 3, and P[i + 1] + P[i + 3] - P[i]. */
static void lay_stencil(fs_mesh *mesh, int diagonal) {
  static const int walks[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
  for (int t = 0; t < 6; t++)
    for (int axis = 0; axis < 3; axis++) {
      int p[4] = {axis == diagonal};
      for (int i = 1; i < 4; i++) p[i] = walks[t][i - 1] == axis ? 1 - p[0] : p[i - 1];
      for (int i = 0; i < FS_STENCIL; i++) {
        int kind = i / 4, own = p[i % 4];
        int place = kind == 0  ? own
                    : kind < 4 ? 2 * own - p[(i + kind) % 4]
                               : p[(i + 1) % 4] + p[(i + 3) % 4] - own;
        mesh->stencil[t][i][axis] = (uint8_t)(place + 1);
        mesh->steps[t][i] = mesh->steps[t][i] * mesh->divisions[axis] + place;
      }
    }
}

static int allocate(fs_mesh *mesh, int64_t listed, int64_t indices) {
  mesh->bytes = (mesh->kpoints + listed) * 8 + indices * 4;
  if (!(mesh->sizes = calloc((size_t)mesh->bytes, 1))) return fs_out_of_memory("the mesh");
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
  if (mesh->points > 4)
    return fs_refuse("the optimized method needs a regular mesh, and cannot use a list of tetrahedra");
  if (given->tetrahedra < 1 || given->tetrahedra > FS_MAX_MESH_POINTS)
    return fs_refuse("a list may have from 1 to %d tetrahedra", FS_MAX_MESH_POINTS);
  mesh->tetrahedra = (int)given->tetrahedra;
  FS_TRY(allocate(mesh, given->tetrahedra, 4 * given->tetrahedra));
  FS_TRY(copy_indices(mesh, "the tetrahedra", given->corners, 4 * given->tetrahedra));
  for (int64_t t = 0; t < given->tetrahedra; t++) {
    double size = mesh->multiplicity[t] = given->multiplicity ? given->multiplicity[t] : 1;
    if (!(size > 0 && size < 1e200))
      return fs_refuse("the multiplicity of tetrahedron %lld is %g, and must be positive", (long long)t,
                       size);
    mesh->total += size;
    for (int i = 0; i < 4; i++) mesh->sizes[mesh->indices[4 * t + i]] += size / 4;
  }
  return 0;
}

typedef struct {
  int corners[4], count;
} tally;

static int rising(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

/* Counts the tetrahedra that have the same corners. Returns how many differ, or 0 if they fill half the
 * table. */
static int tally_tetrahedra(const fs_mesh *mesh, tally *table, uint64_t slots) {
  int different = 0;
  for (int t = 0; t < mesh->tetrahedra; t++) {
    int k[4];
    uint64_t slot = 0;
    fs_tetrahedron_points(mesh, 4, t, k);
    qsort(k, 4, sizeof *k, rising);
    for (int i = 0; i < 4; i++) slot = (slot + (uint64_t)k[i]) * 0x9e3779b97f4a7c15U;
    for (slot = (slot >> 20) % slots; table[slot].count && memcmp(table[slot].corners, k, sizeof k) != 0;)
      slot = (slot + 1) % slots;
    memcpy(table[slot].corners, k, sizeof k);
    different += table[slot].count++ == 0;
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
    for (uint64_t slot = 0, t = 0; slot < slots; slot++) {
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
  mesh->total = mesh->tetrahedra = 6 * (int)points;
  lay_stencil(mesh, diagonal);
  FS_TRY(allocate(mesh, 0, given->kmap ? (int64_t)points : 0));
  if (given->kmap) FS_TRY(copy_indices(mesh, "kmap", given->kmap, (int64_t)points));
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): allocated with a kmap
  for (int i = 0; i < (int)points; i++) mesh->sizes[given->kmap ? mesh->indices[i] : i] += 6;
  return mesh->points == 4 && 3.0 * mesh->kpoints <= points ? list_different(mesh) : 0;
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
  *mesh =
      (fs_mesh){(int)spins, (int)given->kpoints, smearing == FERMISOLVE_TETRAHEDRA_OPTIMIZED ? FS_STENCIL : 4,
                smearing == FERMISOLVE_TETRAHEDRA, .share_within = given->share_within};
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
