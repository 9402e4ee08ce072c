/* Chebyshev compression: a short stand-in for levels that many Fermi-Dirac points share.
 *
 * Over a *panel* a few kT wide the smearing is a polynomial to rounding, wherever mu is. So the levels in a
 * panel can be replaced by weights on its Chebyshev nodes. Those weights can be negative, so the nodes can be
 * smeared but not counted. Panels run outward from the band edges, so that none mixes electrons with holes.
 */
#ifndef FS_PANELS_H
#define FS_PANELS_H

#include "numerics/batch.h"

/* Bounds the error of a sum over the nodes, as a fraction of that sum. */
#define FS_COMPRESSION_NOISE 2e-14

/* The poles of f lie pi kT off the axis. So on a panel of 4 kT each node gains a factor of 3.4, and all of
 * them 1e-15. */
enum { FS_PANEL_NODES = 28, FS_PANEL_KT = 4 };

/* A panel lets this many levels wait, and then works out their polynomials in the lanes of vectors. */
enum { FS_WAITING_LEVELS = 16 };

typedef struct {
  int64_t levels;
  long double weight;             /* extended, since the count is a sum of these */
  double moments[FS_PANEL_NODES]; /* sum w T_k; the weight above replaces the first */
  double places[FS_WAITING_LEVELS], weights[FS_WAITING_LEVELS]; /* of the levels not yet in those sums */
} fs_panel;

/* The panels below the lower edge, and then those above the upper one. The caller frees `panels`. */
typedef struct {
  fs_interval edges;
  double width, per_width;
  int64_t below, count;
  fs_panel *panels;
} fs_panels;

/* For levels in `range`. Returns false if that would take more nodes than allowed, or memory is short. */
static bool fs_lay_panels(fs_panels *panels, fs_interval edges, fs_interval range, double kT,
                          double most_nodes) {
  *panels = (fs_panels){.edges = edges, .width = FS_PANEL_KT * kT, .per_width = 1 / (FS_PANEL_KT * kT)};
  const double depth = fs_max(edges.least - range.least, 0);
  const double height = fs_max(range.most - edges.most, 0);
  if (!(((depth + height) * panels->per_width + 2) * FS_PANEL_NODES < most_nodes)) return false;
  panels->below = (int64_t)(depth * panels->per_width) + 1;
  panels->count = panels->below + (int64_t)(height * panels->per_width) + 1;
  panels->panels = calloc((size_t)panels->count, sizeof *panels->panels);
  return panels->panels != NULL;
}

/* NULL strictly between the edges. *place is the level's in its panel, from -1 to 1. The side is chosen
 * without a branch, since shuffled levels would make that a guess. */
FS_INLINE fs_panel *fs_panel_of(const fs_panels *panels, double level, double *place) {
  const double distance = fs_max(level - panels->edges.most, panels->edges.least - level);
  if (distance < 0) return NULL;
  const int64_t first_of_side = (level >= panels->edges.most) * panels->below;
  const double position = distance * panels->per_width;
  const int64_t number = (int64_t)position;
  *place = 2 * (position - (double)number) - 1;
  return panels->panels + first_of_side + number;
}

/* Adds the waiting levels to the panel's sums. An empty place has the weight 0. */
static void fs_add_waiting_levels(fs_panel *panel) {
  _Static_assert(FS_WAITING_LEVELS == 16, "they are added up in fours");
  double twice_places[FS_WAITING_LEVELS];
  double earlier[FS_WAITING_LEVELS];
  double terms[FS_WAITING_LEVELS];
  long double weight = 0;
  for (int i = 0; i < FS_WAITING_LEVELS; i++) weight += panel->weights[i];
  panel->weight += weight;
  for (int i = 0; i < FS_WAITING_LEVELS; i++) {
    twice_places[i] = 2 * panel->places[i];
    earlier[i] = panel->weights[i];
    terms[i] = panel->weights[i] * panel->places[i];
    panel->weights[i] = 0;
  }

  double quarters[FS_PANEL_NODES][4];
  for (int k = 1; k < FS_PANEL_NODES; k++) {
    FS_SIMD
    for (int i = 0; i < 4; i++) quarters[k][i] = (terms[i] + terms[i + 4]) + (terms[i + 8] + terms[i + 12]);
    FS_SIMD
    for (int i = 0; i < FS_WAITING_LEVELS; i++) {
      const double next = twice_places[i] * terms[i] - earlier[i];
      earlier[i] = terms[i];
      terms[i] = next;
    }
  }
  for (int k = 1; k < FS_PANEL_NODES; k++)
    panel->moments[k] += (quarters[k][0] + quarters[k][2]) + (quarters[k][1] + quarters[k][3]);
}

/* Returns false for a level strictly between the edges, which is in no panel. */
FS_INLINE bool fs_add_to_panels(const fs_panels *panels, double level, double weight) {
  double place;
  fs_panel *own = fs_panel_of(panels, level, &place);
  if (!own) return false;
  const int waiting = (int)(own->levels & (FS_WAITING_LEVELS - 1));
  own->places[waiting] = place;
  own->weights[waiting] = weight;
  own->levels++;
  if (waiting + 1 == FS_WAITING_LEVELS) fs_add_waiting_levels(own);
  return true;
}

/* Writes the nodes of each panel that got at least that many levels, and returns how many. Of n nodes, number
 * j lies at cos((2 j + 1) pi / (2 n)), and its weight is a cosine transform of the moments. */
static int64_t fs_panel_nodes(const fs_panels *panels, int64_t least_levels, double *levels,
                              double *weights) {
  enum { NODES = FS_PANEL_NODES };
  double cosines[4 * NODES];
  for (int k = 0; k < 4 * NODES; k++) cosines[k] = cos(M_PI * k / (2 * NODES));
  int64_t count = 0;
  for (int64_t i = 0; i < panels->count; i++) {
    fs_panel *own = &panels->panels[i];
    if (own->levels < least_levels) continue;
    fs_add_waiting_levels(own);
    const bool below = i < panels->below;
    const double panels_before = (double)(below ? i : i - panels->below);
    for (int j = 0; j < NODES; j++) {
      const double distance = panels->width * (panels_before + 0.5 * (1 + cosines[2 * j + 1]));
      double transform = 0;
      for (int k = 1; k < NODES; k++) transform += own->moments[k] * cosines[(2 * j + 1) * k % (4 * NODES)];
      levels[count] = below ? panels->edges.least - distance : panels->edges.most + distance;
      weights[count] = (double)((own->weight + 2 * transform) / NODES);
      count++;
    }
  }
  return count;
}

#endif
