/* Compresses a window of a list of levels; see panels.h. */
#ifndef FS_COMPRESS_H
#define FS_COMPRESS_H

#include "cpu/panels.h"

/* Of the levels that have a weight. */
static fs_interval fs_range_of_window(const fs_system *window) {
  fs_interval range = fs_nowhere();
  for (int64_t i = 0; i < window->length; i++) {
    if (fs_weight_at(window, i) == 0) continue;
    range.least = fs_min(fs_level_at(window, i), range.least);
    range.most = fs_max(fs_level_at(window, i), range.most);
  }
  return range;
}

/* A panel with no more levels than nodes keeps its levels. */
enum { FS_LEAST_LEVELS_FOR_NODES = FS_PANEL_NODES + 1 };

FS_INLINE bool fs_keeps_its_levels(const fs_panel *panel) {
  return panel->levels < FS_LEAST_LEVELS_FOR_NODES;
}

/* Writes at most window->length levels and weights that stand in for the window, which has that range, at
 * `kT` or hotter. Levels strictly between the `edges` stay as they are. Returns how many, or 0 if that would
 * not halve the window or memory is short. */
static int64_t fs_compress(const fs_system *window, fs_interval range, fs_interval edges, double kT,
                           double *levels, double *weights) {
  fs_panels panels;
  if (!fs_lay_panels(&panels, edges, range, kT, 0.5 * (double)window->length)) return 0;
  int64_t count = 0;
  for (int64_t i = 0; i < window->length; i++) {
    const double level = fs_level_at(window, i);
    const double weight = fs_weight_at(window, i);
    if (weight == 0 || fs_add_to_panels(&panels, level, weight)) continue;
    levels[count] = level;
    weights[count] = weight;
    count++;
  }
  count += fs_panel_nodes(&panels, FS_LEAST_LEVELS_FOR_NODES, levels + count, weights + count);

  int64_t total = count;
  for (int64_t i = 0; i < panels.count; i++)
    if (fs_keeps_its_levels(&panels.panels[i])) total += panels.panels[i].levels;
  for (int64_t i = 0; i < window->length && count < total; i++) {
    if (fs_weight_at(window, i) == 0) continue;
    double place;
    const fs_panel *own = fs_panel_of(&panels, fs_level_at(window, i), &place);
    if (!own || !fs_keeps_its_levels(own)) continue;
    levels[count] = fs_level_at(window, i);
    weights[count] = fs_weight_at(window, i);
    count++;
  }
  free(panels.panels);
  return count;
}

#endif
