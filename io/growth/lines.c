/* Points of potential from potentials.region: its corners, a grid or a path, each as straight lines of
 * points. With a pressure, they lie in the cut through the region at oxygen's potential. */
#include "io/growth/conditions.h"
#include "io/growth/oxygen.h"
#include <strings.h>

enum { MOST_LINES = 2000000 };

typedef enum { LIMITS, GRID, PATH } region_kind;

typedef struct {
  fs_conditions *conditions;
  fs_warnings *notes;
  region_kind kind;
  int64_t count;                      /* of a grid's steps, or of a path's points */
  char ends[2][FS_LONGEST_LABEL];     /* of a path */
  double step[FS_MOST_HOST_ELEMENTS]; /* of a grid */
  double oxygen;                      /* its potential, with a pressure */
  const fs_polytope *polytope;        /* the region, or its present cut */
  bool *visited;                      /* [its corners] */
} layer;

/* A point's potentials, and the phases that limit its dopants. */
typedef struct {
  double potentials[FERMISOLVE_MAX_ELEMENTS];
  const fs_phase *limiting[FERMISOLVE_MAX_ELEMENTS];
} point;

/* A single corner's name is a path of one point. */
static int parse_region(layer *l, const char *text) {
  char count[32];
  int length = 0;
  const bool has_blank = strlen(text) > 4 && strchr(" \t", text[4]);
  l->kind = PATH;
  l->count = 1;
  if (strcasecmp(text, "limits") == 0) {
    l->kind = LIMITS;
  } else if (strncasecmp(text, "grid", 4) == 0) {
    l->kind = GRID;
    if (!has_blank || fs_parse_integer(text + 4 + strspn(text + 4, " \t"), 1, FS_MAX_POINTS, &l->count))
      return fs_refuse("a grid needs a whole number of steps, as in grid 40");
  } else if (strncasecmp(text, "path", 4) == 0) {
    const int found = sscanf(text + 4, " %500[^,], %500[^,], %31s%n", l->ends[0], l->ends[1], count, &length);
    if (found < 3 || text[4 + length] || fs_parse_integer(count, 2, FS_MAX_POINTS, &l->count))
      return fs_refuse("a path needs two corners and at least 2 points, as in path O-poor, O-rich, 50");
  } else {
    for (int end = 0; end < 2; end++) snprintf(l->ends[end], FS_LONGEST_LABEL, "%s", text);
  }
  return 0;
}

/* Where a pressure lies outside the region, the host's other elements make up for oxygen in equal parts. */
static point point_between(const layer *l, const fs_corner *start, const fs_corner *end, double fraction) {
  const fs_conditions *conditions = l->conditions;
  const fs_phases *phases = &conditions->phases;
  const int oxygen = conditions->oxygen;
  point found = {0};
  for (int e = 0; e < conditions->elements; e++) found.potentials[e] = conditions->axes[e].values[0];
  for (int axis = 0; axis < phases->host_element_count; axis++)
    found.potentials[phases->host_elements[axis]] =
        fs_along_line(start->potentials[axis], end->potentials[axis], fraction);
  if (oxygen >= 0) {
    const double atoms = phases->host->atoms[oxygen];
    const double shift = (found.potentials[oxygen] - l->oxygen) * atoms / (phases->host->size - atoms);
    for (int axis = 0; axis < phases->host_element_count; axis++)
      found.potentials[phases->host_elements[axis]] += shift;
    found.potentials[oxygen] = l->oxygen;
  }
  fs_raise_dopants(conditions, found.potentials, found.limiting);
  for (int e = 0; e < conditions->elements; e++)
    if (conditions->listed & fs_element_bit(e)) found.potentials[e] = 0; /* its axis has it */
  return found;
}

static int append_line(fs_conditions *conditions, const double *start, const double *end, int64_t points) {
  fs_lines *lines = &conditions->lines;
  if (lines->count == MOST_LINES || lines->points + points > FS_MAX_POINTS)
    return fs_refuse("it has over %d points or %d rows of them; take fewer steps", FS_MAX_POINTS, MOST_LINES);
  int64_t *first_points = fs_with_room(lines->first_points, lines->count + 1, sizeof *first_points);
  if (!first_points) return fs_out_of_memory("the points of potential");
  lines->first_points = first_points;
  lines->points += points;
  first_points[++lines->count] = lines->points;
  for (int e = 0; e < conditions->elements; e++) {
    FS_TRY(fs_list_append(&lines->starts, start[e]));
    FS_TRY(fs_list_append(&lines->ends, end[e]));
  }
  return 0;
}

/* Labels that point if it is a corner. Corners move with the temperature under a pressure, so with several
 * temperatures there are no labels. */
static int label_point(const layer *l, const fs_corner *at, int64_t number) {
  fs_conditions *conditions = l->conditions;
  for (int64_t c = 0; c < l->polytope->count; c++) {
    if (!fs_meets_all_of(at, &l->polytope->corners[c])) continue;
    char label[FS_LONGEST_LABEL];
    l->visited[c] = true;
    if (conditions->temperatures > 1) return 0;
    fs_label_corner(&conditions->region, at, label);
    FS_TRY(fs_list_append(&conditions->labelled, (double)number));
    return fs_strings_add(&conditions->labels, label);
  }
  return 0;
}

/* A dopant's limit is straight only as far as one phase sets it, so a line ends where that phase changes. */
static int add_line(const layer *l, const fs_corner *start, const fs_corner *end, int64_t points) {
  const double steps = (double)fs_larger(1, points - 1);
  FS_TRY(label_point(l, start, l->conditions->lines.points));
  if (points > 1) FS_TRY(label_point(l, end, l->conditions->lines.points + points - 1));
  for (int64_t first = 0; first < points;) {
    const point from = point_between(l, start, end, (double)first / steps);
    point to = from;
    int64_t last = first;
    for (int64_t beyond = points, tried = points - 1; tried > last; tried = (last + beyond) / 2) {
      const point there = point_between(l, start, end, (double)tried / steps);
      if (memcmp(there.limiting, from.limiting, sizeof from.limiting) == 0) {
        last = tried;
        to = there;
      } else {
        beyond = tried;
      }
    }
    FS_TRY(append_line(l->conditions, from.potentials, to.potentials, last + 1 - first));
    first = last + 1;
  }
  return 0;
}

static int64_t steps_over(const layer *l, int axis, double length) {
  return fabs(length) > FS_SAME_POTENTIAL ? fs_larger(1, (int64_t)ceil(fabs(length) / l->step[axis] - 1e-6))
                                          : 0;
}

/* Cuts a part at even steps of one axis, and each cut at those of the next, until the cuts are lines. */
static int add_grid(const layer *l, const fs_polytope *part, int axis) { // NOLINT(misc-no-recursion)
  const int axes = l->conditions->phases.host_element_count;
  if (part->count <= 2 || axis == axes) {
    const fs_corner *start = part->corners;
    const fs_corner *end = part->corners + part->count - 1;
    int64_t steps = 0;
    for (int a = 0; a < axes; a++)
      steps = fs_larger(steps, steps_over(l, a, end->potentials[a] - start->potentials[a]));
    return add_line(l, start, end, steps + 1);
  }
  double extent[2];
  fs_extent_of(part, axis, extent);
  const int64_t steps = steps_over(l, axis, extent[1] - extent[0]);
  int error = 0;
  for (int64_t i = 0; i <= steps && !error; i++) {
    fs_polytope cut = {0};
    error = fs_cut_polytope(
        part, axis, fs_along_line(extent[0], extent[1], (double)i / (double)fs_larger(1, steps)), &cut);
    if (!error && cut.count) error = add_grid(l, &cut, axis + 1);
    free(cut.corners);
  }
  return error;
}

static int add_path(layer *l) {
  const fs_conditions *conditions = l->conditions;
  const fs_corner *ends[2];
  for (int end = 0; end < 2; end++) {
    bool tied = false;
    char label[FS_LONGEST_LABEL];
    const char *name = fs_trim(l->ends[end]);
    FS_TRY(fs_find_corner(&conditions->region, l->polytope, &conditions->table->elements, name, &ends[end],
                          &tied));
    fs_label_corner(&conditions->region, ends[end], label);
    if (tied && conditions->oxygen < 0)
      fs_warn(l->notes, NULL, "several corners are %s, and %s is taken; name one by its phases to choose it",
              name, label);
  }
  if (ends[0] == ends[1] && l->count > 1 && conditions->oxygen < 0)
    return fs_refuse("both ends of the path are the same corner");
  return add_line(l, ends[0], ends[1], l->count);
}

/* A grid ends with the corners that none of its lines met. */
static int add_points(layer *l, const fs_polytope *polytope) {
  for (int axis = 0; l->kind == GRID && axis < l->conditions->phases.host_element_count; axis++) {
    double extent[2];
    fs_extent_of(polytope, axis, extent);
    l->step[axis] = (extent[1] - extent[0]) / (double)l->count;
  }
  l->polytope = polytope;
  l->visited = calloc((size_t)polytope->count + 1, sizeof *l->visited);
  int error = l->visited ? 0 : fs_out_of_memory("the region's corners");
  if (!error && l->kind == PATH) error = add_path(l);
  if (!error && l->kind == GRID) error = add_grid(l, polytope, 0);
  for (int64_t c = 0; !error && l->kind != PATH && c < polytope->count; c++)
    if (!l->visited[c]) error = add_line(l, &polytope->corners[c], &polytope->corners[c], 1);
  free(l->visited);
  l->polytope = NULL;
  return error;
}

/* Oxygen may be a dopant, and then cuts nothing. */
static int add_points_at_pressure(layer *l, int64_t temperature, int64_t pressure) {
  const fs_conditions *conditions = l->conditions;
  const fs_phases *phases = &conditions->phases;
  int axis = 0;
  l->oxygen =
      fs_oxygen_potential(conditions->kelvin.values[temperature], conditions->pressures.values[pressure]);
  while (axis < phases->host_element_count && phases->host_elements[axis] != conditions->oxygen) axis++;
  if (axis == phases->host_element_count) return add_points(l, &conditions->region.whole);
  fs_polytope cut = {0};
  int error = fs_cut_polytope(&conditions->region.whole, axis, l->oxygen, &cut);
  if (!error) error = add_points(l, &cut);
  free(cut.corners);
  return error;
}

/* Each pressure gets as many points as it needs at any temperature. They are counted by laying them. */
static int count_points_at_pressures(layer *l) {
  fs_conditions *conditions = l->conditions;
  fs_lines *lines = &conditions->lines;
  int64_t *first = calloc((size_t)conditions->pressures.count + 1, sizeof *first);
  conditions->first_at_pressure = first;
  if (!first) return fs_out_of_memory("the pressures");
  for (int64_t p = 0; p < conditions->pressures.count; p++)
    for (int64_t t = 0; t < conditions->temperatures; t++) {
      FS_TRY(add_points_at_pressure(l, t, p));
      first[p + 1] = fs_larger(first[p + 1], first[p] + lines->points);
      if (first[p + 1] * conditions->temperatures > FS_MAX_POINTS)
        return fs_refuse("it has over %d points", FS_MAX_POINTS);
      lines->count = 0;
      lines->points = 0;
      lines->starts.count = 0;
      lines->ends.count = 0;
    }
  fs_strings_free(&conditions->labels);
  conditions->labelled.count = 0;
  return 0;
}

/* Where a temperature needs fewer points, its last one is repeated. */
static int add_points_at_pressures(layer *l) {
  fs_conditions *conditions = l->conditions;
  const fs_lines *lines = &conditions->lines;
  const int64_t pressures = conditions->pressures.count;
  FS_TRY(count_points_at_pressures(l));
  for (int64_t t = 0; t < conditions->temperatures; t++)
    for (int64_t p = 0; p < pressures; p++) {
      double last[FERMISOLVE_MAX_ELEMENTS];
      FS_TRY(add_points_at_pressure(l, t, p));
      const int64_t end = t * conditions->first_at_pressure[pressures] + conditions->first_at_pressure[p + 1];
      memcpy(last, lines->ends.values + lines->ends.count - conditions->elements,
             (size_t)conditions->elements * sizeof *last);
      if (lines->points < end) FS_TRY(append_line(conditions, last, last, end - lines->points));
    }
  return 0;
}

int fs_lay_lines(fs_conditions *conditions, fs_config *config) {
  layer l = {.conditions = conditions, .notes = &config->notes, .kind = LIMITS};
  if (fs_is_set(&config->of[FS_KEY_REGION])) FS_TRY(parse_region(&l, config->of[FS_KEY_REGION].text));
  for (int e = 0; e < conditions->elements; e++)
    if ((conditions->listed & conditions->phases.host->elements & fs_element_bit(e)) ||
        conditions->axes[e].count > 1)
      return fs_refuse("it chooses the points, so %s cannot have a list too; only an element outside the "
                       "host may have one number",
                       conditions->table->elements.items[e]);
  conditions->lines.first_points = calloc(1, sizeof(int64_t));
  if (!conditions->lines.first_points) return fs_out_of_memory("the points of potential");
  FS_TRY(conditions->oxygen < 0 ? add_points(&l, &conditions->region.whole) : add_points_at_pressures(&l));
  conditions->points = conditions->lines.points / conditions->temperatures;
  return 0;
}
