#include "cpu/compress.h"
#include "numerics/chebyshev.h"

/* The poles of f lie pi kT off the axis. So on a panel of 4 kT each node gains a factor of 3.4, and all of
 * them 1e-15. */
enum { NODES = FS_PANEL_NODES, PANEL_KT = 4 };

typedef struct fs_panel {
  int64_t levels;
  long double weight;    /* extended, since the count is a sum of these */
  double moments[NODES]; /* sum w T_k; the weight above replaces the first */
} panel;

/* NULL between the edges. *place is the level's in its panel, from -1 to 1. */
static panel *panel_of(const fs_panels *panels, double level, double *place) {
  const bool above = level >= panels->edges.most;
  if (!above && level > panels->edges.least) return NULL;
  const double distance = above ? level - panels->edges.most : panels->edges.least - level;
  const double position = distance / panels->width;
  *place = 2 * (position - floor(position)) - 1;
  return panels->panels + (above ? panels->below : 0) + (int64_t)position;
}

bool fs_lay_panels(fs_panels *panels, fs_interval edges, fs_interval range, double kT, double most_nodes) {
  *panels = (fs_panels){.edges = edges, .width = PANEL_KT * kT};
  const double depth = fs_max(edges.least - range.least, 0);
  const double height = fs_max(range.most - edges.most, 0);
  if (!(((depth + height) / panels->width + 2) * NODES < most_nodes)) return false;
  panels->below = (int64_t)(depth / panels->width) + 1;
  panels->count = panels->below + (int64_t)(height / panels->width) + 1;
  panels->panels = calloc((size_t)panels->count, sizeof *panels->panels);
  return panels->panels != NULL;
}

void fs_add_to_panels(const fs_panels *panels, double level, double weight) {
  double place;
  panel *own = panel_of(panels, level, &place);
  if (!own) return;
  double terms[NODES];
  fs_chebyshev_terms(place, weight, NODES, terms);
  FS_UNROLL
  for (int k = 0; k < NODES; k++) own->moments[k] += terms[k];
  own->weight += weight;
  own->levels++;
}

/* Node j lies at cos((2 j + 1) pi / (2 NODES)), and its weight is a cosine transform of the moments. */
int64_t fs_panel_nodes(const fs_panels *panels, int64_t least_levels, double *levels, double *weights) {
  double cosines[4 * NODES];
  for (int k = 0; k < 4 * NODES; k++) cosines[k] = cos(M_PI * k / (2 * NODES));
  int64_t count = 0;
  for (int64_t i = 0; i < panels->count; i++) {
    const panel *own = &panels->panels[i];
    if (own->levels < least_levels) continue;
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

static fs_interval range_of(const fs_system *window) {
  fs_interval range = fs_nowhere();
  for (int64_t i = 0; i < window->length; i++) {
    if (fs_weight_at(window, i) == 0) continue;
    range.least = fs_min(range.least, fs_level_at(window, i));
    range.most = fs_max(range.most, fs_level_at(window, i));
  }
  return range;
}

int64_t fs_compress(const fs_system *window, fs_interval edges, double kT, double *levels, double *weights) {
  fs_panels panels;
  if (!fs_lay_panels(&panels, edges, range_of(window), kT, 0.5 * (double)window->length)) return 0;
  for (int64_t i = 0; i < window->length; i++)
    if (fs_weight_at(window, i) != 0)
      fs_add_to_panels(&panels, fs_level_at(window, i), fs_weight_at(window, i));

  /* A panel with no more levels than nodes keeps its levels. */
  int64_t count = fs_panel_nodes(&panels, NODES + 1, levels, weights);
  for (int64_t i = 0; i < window->length; i++) {
    if (fs_weight_at(window, i) == 0) continue;
    double place;
    const panel *own = panel_of(&panels, fs_level_at(window, i), &place);
    if (own && own->levels > NODES) continue;
    levels[count] = fs_level_at(window, i);
    weights[count] = fs_weight_at(window, i);
    count++;
  }
  free(panels.panels);
  return count;
}
