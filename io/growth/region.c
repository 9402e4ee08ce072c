#include "io/growth/region.h"
#include <strings.h>

enum { WORDS = FS_MOST_BOUNDING_PHASES / 64 };

int fs_add_corner(fs_polytope *polytope, const fs_corner *corner) {
  fs_corner *corners = fs_with_room(polytope->corners, polytope->count, sizeof *corners);
  if (!corners) return fs_out_of_memory("the region's corners");
  polytope->corners = corners;
  corners[polytope->count++] = *corner;
  return 0;
}

bool fs_meets_all_of(const fs_corner *more, const fs_corner *fewer) {
  for (int word = 0; word < WORDS; word++)
    if (fewer->meeting[word] & ~more->meeting[word]) return false;
  return true;
}

void fs_extent_of(const fs_polytope *polytope, int axis, double extent[2]) {
  extent[0] = FS_INFINITY;
  extent[1] = -FS_INFINITY;
  for (int64_t c = 0; c < polytope->count; c++) {
    extent[0] = fmin(extent[0], polytope->corners[c].potentials[axis]);
    extent[1] = fmax(extent[1], polytope->corners[c].potentials[axis]);
  }
}

/* Two corners are the ends of an edge unless a third has all the phases that they share. */
static int add_crossing(const fs_polytope *polytope, const fs_corner *below, const fs_corner *above, int axis,
                        double potential, fs_polytope *cut) {
  fs_corner crossing;
  for (int word = 0; word < WORDS; word++)
    crossing.meeting[word] = below->meeting[word] & above->meeting[word];
  for (const fs_corner *third = polytope->corners; third < polytope->corners + polytope->count; third++)
    if (third != below && third != above && fs_meets_all_of(third, &crossing)) return 0;
  const double fraction =
      (potential - below->potentials[axis]) / (above->potentials[axis] - below->potentials[axis]);
  for (int a = 0; a < FS_MOST_HOST_ELEMENTS; a++)
    crossing.potentials[a] = fs_along_line(below->potentials[a], above->potentials[a], fraction);
  crossing.potentials[axis] = potential;
  return fs_add_corner(cut, &crossing);
}

int fs_cut_polytope(const fs_polytope *polytope, int axis, double potential, fs_polytope *cut) {
  const fs_corner *end = polytope->corners + polytope->count;
  double extent[2];
  fs_extent_of(polytope, axis, extent);
  potential = fmin(fmax(potential, extent[0]), extent[1]);
  for (const fs_corner *corner = polytope->corners; corner < end; corner++) {
    const double height = corner->potentials[axis] - potential;
    if (fabs(height) <= FS_SAME_POTENTIAL) FS_TRY(fs_add_corner(cut, corner));
    for (const fs_corner *above = polytope->corners; height < -FS_SAME_POTENTIAL && above < end; above++)
      if (above->potentials[axis] - potential > FS_SAME_POTENTIAL)
        FS_TRY(add_crossing(polytope, corner, above, axis, potential, cut));
  }
  return 0;
}

static bool meets(const fs_corner *corner, int bounding) {
  return corner->meeting[bounding / 64] >> bounding % 64 & 1;
}

void fs_label_corner(const fs_region *region, const fs_corner *corner, char label[FS_LONGEST_LABEL]) {
  snprintf(label, FS_LONGEST_LABEL, "%s", region->phases->host->name);
  for (int b = 0; b < region->bounding_count; b++) {
    const size_t used = strlen(label);
    if (meets(corner, b)) snprintf(label + used, FS_LONGEST_LABEL - used, "-%s", region->bounding[b]->name);
  }
  fs_mend_utf8(label);
}

static bool is_richer_in_order(const fs_corner *a, const fs_corner *b) {
  for (int axis = 0; axis < FS_MOST_HOST_ELEMENTS; axis++)
    if (fabs(a->potentials[axis] - b->potentials[axis]) > FS_SAME_POTENTIAL)
      return a->potentials[axis] > b->potentials[axis];
  return false;
}

static const fs_corner *extreme_corner(const fs_polytope *polytope, int axis, bool rich, bool *tied) {
  const fs_corner *found = NULL;
  double extent[2];
  fs_extent_of(polytope, axis, extent);
  for (const fs_corner *corner = polytope->corners; corner < polytope->corners + polytope->count; corner++) {
    if (fabs(corner->potentials[axis] - extent[rich]) > FS_SAME_POTENTIAL) continue;
    *tied |= found != NULL;
    if (!found || is_richer_in_order(corner, found)) found = corner;
  }
  return found;
}

static bool is_word(const char *word, size_t length, const char *name) {
  return strlen(name) == length && strncmp(word, name, length) == 0;
}

/* Whether every phase that the text names, between hyphens, meets there. */
static bool has_named_phases(const fs_region *region, const fs_corner *corner, const char *text) {
  for (const char *word = text; *word; word += *word == '-') {
    const size_t length = strcspn(word, "-");
    bool found = is_word(word, length, region->phases->host->name);
    for (int b = 0; b < region->bounding_count; b++)
      found |= meets(corner, b) && is_word(word, length, region->bounding[b]->name);
    if (!found) return false;
    word += length;
  }
  return true;
}

static int refuse_corner(const fs_region *region, const fs_polytope *polytope, const char *name) {
  enum { MOST_LISTED = 8 };
  char known[FS_LONGEST_LABEL] = "";
  for (int64_t c = 0; c < fs_smaller(MOST_LISTED, polytope->count); c++) {
    char label[FS_LONGEST_LABEL];
    const size_t used = strlen(known);
    fs_label_corner(region, &polytope->corners[c], label);
    snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", label);
  }
  return fs_refuse(
      "\"%.60s\" names no one corner; write X-rich or X-poor for an element X of %s, or one of %s%s", name,
      region->phases->host->name, known, polytope->count > MOST_LISTED ? " and so on" : "");
}

int fs_find_corner(const fs_region *region, const fs_polytope *polytope, const fs_strings *elements,
                   const char *name, const fs_corner **corner, bool *tied) {
  for (int axis = 0; axis < region->phases->host_element_count; axis++) {
    const char *element = elements->items[region->phases->host_elements[axis]];
    if (strncasecmp(name, element, strlen(element)) != 0) continue;
    const char *rest = name + strlen(element);
    if (strcasecmp(rest, "-rich") != 0 && strcasecmp(rest, "-poor") != 0) continue;
    *corner = extreme_corner(polytope, axis, strcasecmp(rest, "-rich") == 0, tied);
    return 0;
  }
  int matches = 0;
  for (const fs_corner *own = polytope->corners; own < polytope->corners + polytope->count; own++) {
    if (!has_named_phases(region, own, name)) continue;
    *corner = own;
    matches++;
  }
  return matches == 1 ? 0 : refuse_corner(region, polytope, name);
}
