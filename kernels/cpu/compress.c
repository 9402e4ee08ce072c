#include "cpu/compress.h"

/* The poles of f lie pi kT off the axis, so on a panel of 4 kT each node gains a factor of 3.4: 1e-15 in all.
 */
enum { NODES = FS_PANEL_NODES, PANEL_KT = 4 };

typedef struct fs_panel {
  int64_t levels;
  long double weight;    /* extended, since the count is a sum of these */
  double moments[NODES]; /* sum w T_k, from k = 1 */
} panel;

/* NULL between the edges. *x is the level's place in its panel, from -1 to 1. */
static panel *panel_of(const fs_panels *p, double e, double *x) {
  bool above = e >= p->edges.most;
  if (!above && e > p->edges.least) return NULL;
  double position = (above ? e - p->edges.most : p->edges.least - e) / p->width;
  *x = 2 * (position - floor(position)) - 1;
  return p->panels + (above ? p->below : 0) + (int64_t)position;
}

/* T_(k+4) = 2 T_4 T_k - T_(k-4) gives four chains that run side by side. */
static void add_moments(panel *into, double x, double w) {
  double t[NODES] = {w, w * x}, square = 2 * x * x - 1, twice_fourth = 4 * square * square - 2;
  FS_UNROLL
  for (int k = 2; k < NODES; k++)
    t[k] = k < 8 ? 2 * x * t[k - 1] - t[k - 2] : twice_fourth * t[k - 4] - t[k - 8];
  FS_UNROLL
  for (int k = 0; k < NODES; k++) into->moments[k] += t[k];
  into->weight += w;
  into->levels++;
}

int64_t fs_panel_nodes(const fs_panels *p, int64_t least, double *levels, double *weights) {
  double cosines[4 * NODES];
  int64_t count = 0;
  for (int k = 0; k < 4 * NODES; k++) cosines[k] = cos(M_PI * k / (2 * NODES));
  for (int64_t i = 0; i < p->count; i++)
    for (int j = 0; p->panels[i].levels >= least && j < NODES; j++) {
      double sum = 0, distance = p->width *
                                 ((double)(i < p->below ? i : i - p->below) + 0.5 * (1 + cosines[2 * j + 1]));
      for (int k = 1; k < NODES; k++) sum += p->panels[i].moments[k] * cosines[(2 * j + 1) * k % (4 * NODES)];
      levels[count] = i < p->below ? p->edges.least - distance : p->edges.most + distance;
      weights[count++] = (double)((p->panels[i].weight + 2 * sum) / NODES);
    }
  return count;
}

bool fs_lay_panels(fs_panels *p, fs_interval edges, fs_interval range, double kT, double most_nodes) {
  *p = (fs_panels){edges, PANEL_KT * kT, 0, 0, NULL};
  double depth = fs_max(edges.least - range.least, 0), height = fs_max(range.most - edges.most, 0);
  if (!(((depth + height) / p->width + 2) * NODES < most_nodes)) return false;
  p->below = (int64_t)(depth / p->width) + 1;
  p->count = p->below + (int64_t)(height / p->width) + 1;
  return (p->panels = calloc((size_t)p->count, sizeof *p->panels));
}

void fs_add_to_panels(const fs_panels *p, double level, double weight) {
  double x;
  panel *own = panel_of(p, level, &x);
  if (own) add_moments(own, x, weight);
}

int64_t fs_compress(const fs_system *window, fs_interval edges, double kT, double *levels, double *weights) {
  fs_panels p;
  fs_interval range = {FS_INFINITY, -FS_INFINITY};
  double x;
  for (int64_t i = 0; i < window->length; i++) {
    if (fs_weight_at(window, i) == 0) continue;
    range.least = fs_min(range.least, fs_level_at(window, i));
    range.most = fs_max(range.most, fs_level_at(window, i));
  }
  if (!fs_lay_panels(&p, edges, range, kT, 0.5 * (double)window->length)) return 0;
  int64_t count = 0;
  for (int placed = 0; placed < 2; placed++) {
    for (int64_t i = 0; i < window->length; i++) {
      double e = fs_level_at(window, i), w = fs_weight_at(window, i);
      if (w == 0) continue;
      panel *own = panel_of(&p, e, &x);
      if (own && !placed) add_moments(own, x, w);
      if (!placed || (own && own->levels > NODES)) continue;
      levels[count] = e;
      weights[count++] = w;
    }
    if (!placed) count = fs_panel_nodes(&p, NODES + 1, levels, weights);
  }
  free(p.panels);
  return count;
}
