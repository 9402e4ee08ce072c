/* The region's corners, from the convex hull of the phases' energies per atom over their compositions.
 *
 * A facet on the hull's lower side is a plane that no phase lies under. Its heights over the pure elements
 * are therefore potentials at which no phase forms, and the facets that hold the host are the region's
 * corners. */
#include "io/growth/region.h"
#include <libqhull_r/libqhull_r.h>

static bool competes(const fs_phases *phases, const fs_phase *phase) {
  return !(phase->elements & ~phases->host->elements);
}

/* A point has the fractions of all the host's elements but the last, and then the energy. One more, high over
 * the middle, gives the hull a volume where all phases lie in one plane. Returns their number. */
static int list_points(const fs_phases *phases, double *points) {
  const int last = phases->host_element_count - 1;
  int count = 0;
  for (const fs_phase *phase = phases->items; phase < phases->items + phases->count; phase++) {
    if (!competes(phases, phase) || phase->energy > 0) continue;
    double *point = points + (ptrdiff_t)count++ * (last + 1);
    for (int axis = 0; axis < last; axis++)
      point[axis] = phase->atoms[phases->host_elements[axis]] / phase->size;
    point[last] = phase->energy / phase->size;
  }
  double *apex = points + (ptrdiff_t)count * (last + 1);
  for (int axis = 0; axis <= last; axis++) apex[axis] = axis < last ? 1.0 / (last + 1) : 1;
  return count + 1;
}

static int add_lower_facets(const qhT *hull, int axes, fs_polytope *planes) {
  for (const facetT *facet = hull->facet_list; facet && facet->next; facet = facet->next) {
    const double upward = facet->normal[axes - 1];
    fs_corner plane = {0};
    if (upward > -1e-7) continue;
    for (int axis = 0; axis < axes; axis++) {
      const double height = -(facet->offset + (axis < axes - 1 ? facet->normal[axis] : 0)) / upward;
      plane.potentials[axis] = fabs(height) < 1e-13 ? 0 : height;
    }
    FS_TRY(fs_add_corner(planes, &plane));
  }
  return 0;
}

static int find_planes(const fs_phases *phases, fs_polytope *planes) {
  const int axes = phases->host_element_count;
  if (axes == 1)
    return fs_add_corner(planes, &(fs_corner){.potentials = {phases->host->energy / phases->host->size}});
  char options[] = "qhull Qx Q12";
  char complaint[200] = "";
  double *points = fs_allocate((phases->count + 1) * axes, sizeof *points);
  FILE *messages = points ? fmemopen(complaint, sizeof complaint - 1, "w") : NULL;
  if (!messages) {
    free(points);
    return fs_out_of_memory("the phases");
  }
  qhT hull;
  qh_zero(&hull, messages);
  const int failed =
      qh_new_qhull(&hull, axes, list_points(phases, points), points, False, options, NULL, messages);
  const int error = failed ? 0 : add_lower_facets(&hull, axes, planes);
  qh_freeqhull(&hull, False);
  qh_memfreeshort(&hull, &(int){0}, &(int){0});
  fclose(messages);
  free(points);
  return failed ? fs_refuse("the phases' convex hull cannot be found: %s", complaint) : error;
}

static double margin_at(const fs_phases *phases, const fs_phase *phase, const fs_corner *corner) {
  double potentials[FERMISOLVE_MAX_ELEMENTS] = {0};
  for (int axis = 0; axis < phases->host_element_count; axis++)
    potentials[phases->host_elements[axis]] = corner->potentials[axis];
  return fs_margin_of(phase, potentials);
}

/* Keeps the planes that pass nearest under the host, and returns its height above them. */
static double keep_planes_under_host(const fs_phases *phases, fs_polytope *planes) {
  double least = FS_INFINITY;
  int64_t kept = 0;
  for (int64_t p = 0; p < planes->count; p++)
    least = fmin(least, margin_at(phases, phases->host, &planes->corners[p]));
  for (int64_t p = 0; p < planes->count; p++)
    if (margin_at(phases, phases->host, &planes->corners[p]) < least + FS_SAME_POTENTIAL)
      planes->corners[kept++] = planes->corners[p];
  planes->count = kept;
  return least;
}

/* Lists the phases that lie in any of the planes, and notes in each plane which do. */
static int find_meeting_phases(fs_region *region, fs_polytope *planes) {
  const fs_phases *phases = region->phases;
  for (const fs_phase *phase = phases->items; phase < phases->items + phases->count; phase++) {
    const int number = region->bounding_count;
    for (fs_corner *plane = planes->corners; plane < planes->corners + planes->count; plane++) {
      if (phase == phases->host || !competes(phases, phase) ||
          margin_at(phases, phase, plane) > FS_SAME_POTENTIAL)
        continue;
      if (number == FS_MOST_BOUNDING_PHASES)
        return fs_refuse("over %d phases border the host's region", FS_MOST_BOUNDING_PHASES);
      plane->meeting[number / 64] |= (uint64_t)1 << number % 64;
      region->bounding[number] = phase;
      region->bounding_count = number + 1;
    }
  }
  return 0;
}

/* The products are the phases that all of the planes share. */
static int refuse_unstable_host(const fs_region *region, const fs_polytope *planes, double height) {
  char products[FS_LONGEST_LABEL] = "";
  for (int b = 0; b < region->bounding_count; b++) {
    bool shared = true;
    for (int64_t p = 0; p < planes->count; p++) shared &= planes->corners[p].meeting[b / 64] >> b % 64 & 1;
    const size_t used = strlen(products);
    if (shared)
      snprintf(products + used, sizeof products - used, "%s%s", used ? " + " : "", region->bounding[b]->name);
  }
  return fs_refuse("%s is stable at no potentials: it decomposes into %s, which is %.3g eV per atom lower",
                   region->phases->host->name, products, height);
}

/* From the highest potential of the first element down, and then likewise by the next. */
static int by_potentials(const void *left, const void *right) {
  const fs_corner *a = left;
  const fs_corner *b = right;
  for (int axis = 0; axis < FS_MOST_HOST_ELEMENTS; axis++)
    if (fabs(a->potentials[axis] - b->potentials[axis]) > FS_SAME_POTENTIAL)
      return a->potentials[axis] > b->potentials[axis] ? -1 : 1;
  return 0;
}

/* Where more phases meet than a corner needs, several facets may be one corner. */
static int add_distinct_corners(const fs_polytope *planes, fs_polytope *whole) {
  for (const fs_corner *plane = planes->corners; plane < planes->corners + planes->count; plane++) {
    bool is_repeat = false;
    for (const fs_corner *other = planes->corners; other < planes->corners + planes->count; other++)
      is_repeat |= fs_meets_all_of(other, plane) && (other < plane || !fs_meets_all_of(plane, other));
    if (!is_repeat) FS_TRY(fs_add_corner(whole, plane));
  }
  if (whole->count) qsort(whole->corners, (size_t)whole->count, sizeof *whole->corners, by_potentials);
  return 0;
}

static int find_corners(fs_region *region, fs_polytope *planes) {
  FS_TRY(find_planes(region->phases, planes));
  const double height = keep_planes_under_host(region->phases, planes);
  FS_TRY(find_meeting_phases(region, planes));
  if (height > FS_SAME_POTENTIAL) return refuse_unstable_host(region, planes, height);
  return add_distinct_corners(planes, &region->whole);
}

int fs_find_region(const fs_phases *phases, fs_region *region) {
  fs_polytope planes = {0};
  region->phases = phases;
  const int error = find_corners(region, &planes);
  free(planes.corners);
  return error;
}
