/* At kT > 0 a tetrahedron becomes weighted levels: the *nodes* of a quadrature of its density of states. */
#ifndef FS_TETRAHEDRA_NODES_H
#define FS_TETRAHEDRA_NODES_H

#include "tetrahedra/walk.h"

/* Eight-point Gauss-Legendre on a piece of 3 kT is good to 1e-10 of the Fermi function. */
enum { FS_NODES_PER_PIECE = 8, FS_PIECE_KT = 3 };

/* How the energies are cut into *pieces*. None straddles a corner. */
typedef struct {
  fs_interval window;    /* what lies outside is dropped */
  fs_interval saturated; /* where f is 0 or 1 to rounding, so that a piece may have any length; or empty */
  double longest;        /* of the other pieces */
  double pivot;          /* none straddles this either, so that none mixes electrons with holes */
} fs_quadrature;

/* A node's place in a piece of length 1, and its weight there. */
FS_CONSTANT double fs_legendre_place(int node) {
  const double places[4] = {0.1834346424956498, 0.525532409916329, 0.7966664774136267, 0.9602898564975363};
  return (1 + (node % 2 ? places[node / 2] : -places[node / 2])) / 2;
}

FS_CONSTANT double fs_legendre_weight(int node) {
  const double weights[4] = {0.362683783378362, 0.31370664587788727, 0.22238103445337448,
                             0.10122853629037626};
  return weights[node / 2] / 2;
}

typedef struct {
  double start, end;
  double corners[4]; /* from the start, so that they keep their digits where they nearly coincide */
} fs_piece;

/* What comes before the first piece of a tetrahedron with the sorted corners e[4]. */
FS_INLINE fs_piece fs_before_first_piece(const fs_quadrature *rule, const double *e) {
  const fs_piece piece = {.start = FS_NAN, .end = fs_max(e[0], rule->window.least)};
  return piece;
}

/* Moves on to the next piece, and returns false if there is none. */
FS_INLINE bool fs_next_piece(const fs_quadrature *rule, const double *e, fs_piece *piece) {
  const double start = piece->end;
  if (!(start < fs_min(e[3], rule->window.most))) return false;
  double end = fs_max(start + rule->longest, fs_just_above(start));
  if (start >= rule->saturated.least && start < rule->saturated.most) end = rule->saturated.most;
  FS_UNROLL
  for (int i = 1; i < 4; i++)
    if (start < e[i]) end = fs_min(end, e[i]);
  if (start < rule->pivot) end = fs_min(end, rule->pivot);

  piece->start = start;
  piece->end = fs_min(end, rule->window.most);
  FS_UNROLL
  for (int i = 0; i < 4; i++) piece->corners[i] = e[i] - start;
  return true;
}

/* What a pass does with each node. Its weight is in electrons. */
typedef void (*fs_node_visitor)(double level, double weight, void *pass);

/* Visits the nodes of a tetrahedron in one row, as a walk that is not `light` gives it. A flat one is a
 * single node. */
FS_INLINE void fs_visit_nodes(const fs_mesh_spectrum *on_mesh, const fs_tetrahedron *tetrahedron,
                              const fs_quadrature *rule, fs_node_visitor visit, void *pass) {
  assert(tetrahedron->width == 1);
  const double *e = tetrahedron->sorted;
  const double electrons = tetrahedron->size * on_mesh->mesh->unit;
  if (e[0] == e[3] && fs_contains(rule->window, e[0])) visit(e[0], electrons, pass);
  fs_piece piece = fs_before_first_piece(rule, e);
  while (fs_next_piece(rule, e, &piece)) {
    const double length = piece.end - piece.start;
    for (int node = 0; node < FS_NODES_PER_PIECE; node++) {
      const double place = length * fs_legendre_place(node);
      const double density = fs_cut_at(piece.corners, place).density;
      visit(piece.start + place, electrons * length * fs_legendre_weight(node) * density, pass);
    }
  }
}

#endif
