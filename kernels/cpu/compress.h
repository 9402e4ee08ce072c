/* Chebyshev compression: a short stand-in for a window that many Fermi-Dirac points share.
 *
 * Over a panel a few kT wide the smearing is a polynomial to rounding, wherever mu is. So the levels in a
 * panel can be replaced by weights on its Chebyshev nodes. Those weights can be negative, so the nodes can be
 * smeared but not counted. Panels run outward from the band edges, so that none mixes electrons with holes.
 */
#ifndef FS_COMPRESS_H
#define FS_COMPRESS_H

#include "numerics/batch.h"

/* Bounds the error of a sum over the nodes, as a fraction of that sum. */
#define FS_COMPRESSION_NOISE 2e-14

enum { FS_PANEL_NODES = 28 };

/* The panels below the lower edge, and then those above the upper one. The caller frees `panels`. */
typedef struct {
  fs_interval edges;
  double width;
  int64_t below, count;
  struct fs_panel *panels;
} fs_panels;

/* For levels in `range`. Returns false if that would take more nodes than allowed, or memory is short. */
bool fs_lay_panels(fs_panels *panels, fs_interval edges, fs_interval range, double kT, double most_nodes);

/* A level strictly between the edges is in no panel, and is passed over. */
void fs_add_to_panels(const fs_panels *panels, double level, double weight);

/* Writes the nodes of each panel that got at least that many levels, and returns how many. */
int64_t fs_panel_nodes(const fs_panels *panels, int64_t least_levels, double *levels, double *weights);

/* Writes at most window->length levels and weights that stand in for the window at `kT` or hotter. Levels
 * strictly between the `edges` stay as they are. Returns how many, or 0 if that would not halve the window or
 * memory is short. */
int64_t fs_compress(const fs_system *window, fs_interval edges, double kT, double *levels, double *weights);

#endif
