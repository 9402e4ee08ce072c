/* One system's band model on one mesh, as a list of levels where the backend solves them.
 *
 * Under Fermi-Dirac smearing the mesh is *streamed* through bins, and the list is their nodes. Otherwise, and
 * on the reference backend, the list has every irreducible level. */
#ifndef FS_BANDS_DENSE_H
#define FS_BANDS_DENSE_H

#include "bands/nodes.h"
#include "bands/pass.h"
#include "tetrahedra/mesh.h"

/* Levels, their weights and any products, one after another in the processor's memory. It starts zeroed. */
typedef struct {
  double *memory;
  int64_t length;
  bool has_products;
} fs_level_list;

/* Its first three members are the caller's, and the rest start zeroed. It must not move. */
typedef struct {
  const fs_workplace *place;
  const fs_series *series;
  const fs_batch *system; /* one system's items, whose levels are yet to be made */

  fs_dense_mesh mesh;
  bool is_raised;
  fs_bins bins;          /* if it is streamed; else there are none */
  int64_t *first_points; /* if it is not */
  int64_t *kmap;         /* these two for a tetrahedron method */
  fs_mesh tetrahedra;
  fs_level_list list;
} fs_dense_spectrum;

/* Frees what the spectrum held. With `raised`, each level is raised by its doubt. */
int fs_make_dense(fs_dense_spectrum *dense, const int64_t divisions[3], bool raised);

/* In a metal, the level at which the count ends is hidden in its bin. This takes a second pass to find it,
 * and sets *changed if it did. */
int fs_resolve_band_edges(fs_dense_spectrum *dense, bool *changed);

/* Fills a table in host memory, which has a row for each item, but for its transport. */
int fs_solve_dense(const fs_dense_spectrum *dense, const fs_table *results);

void fs_dense_free(fs_dense_spectrum *dense);

/* transport.c: fills the table's transport, from its mu. *sloped receives the levels that carry it. `roughly`
 * is for results that only serve to estimate an error. */
int fs_add_transport(const fs_dense_spectrum *dense, const fs_table *results, bool roughly,
                     fs_level_list *sloped);

/* Which of a system's items to check against the reference. */
typedef struct {
  bool (*wants)(const void *state, int64_t row);
  const void *state;
  bool briefly;
  fermisolve_validation validation;
} fs_checks;

/* check.c: checks a few levels and those rows of the results. `sloped` is empty without transport. */
int fs_check_dense(const fs_dense_spectrum *dense, const fs_level_list *sloped, const fs_table *results,
                   fs_checks *checks);

/* The rest is what those two files share with dense.c. */

/* An order for all of the spectrum's levels, with no place for them yet. */
fs_levels_order fs_order_of(const fs_dense_spectrum *dense, bool with_slopes);

/* Both fill a list that is empty. The order needs its lines and their numbering. */
int fs_store_list(const fs_processor *processor, fs_levels_order *order, fs_level_list *list);
int fs_list_nodes(const fs_processor *processor, const fs_nodes *nodes, fs_level_list *list);

void fs_release_list(const fs_processor *processor, fs_level_list *list);

/* The system's items on a list, without outputs. A list with products is for transport alone. */
fs_batch fs_batch_on_list(const fs_dense_spectrum *dense, const fs_level_list *list);

/* Processes the batch into a table in host memory. A batch that `is_solved` finds its mu there. */
int fs_process_into(const fs_processor *processor, fs_batch batch, const fs_table *results);

#endif
