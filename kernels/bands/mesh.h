/* The irreducible points of a dense mesh, as a tree: its *planes* share the first coordinate, and the *lines*
 * in a plane the second too. A series is summed down that tree, one axis at a time. */
#ifndef FS_BANDS_MESH_H
#define FS_BANDS_MESH_H

#include "common.h"

enum { FS_PLANES, FS_LINES, FS_POINTS, FS_TREE_DEPTH };

typedef struct {
  int32_t parent;   /* a line's plane, or a point's line; 0 for a plane */
  int32_t position; /* along its own axis */
} fs_tree_node;

typedef struct {
  int64_t divisions[3];
  int64_t counts[FS_TREE_DEPTH];
  fs_tree_node *nodes[FS_TREE_DEPTH]; /* in the order of the mesh */
  int32_t *first_child[2];            /* of each plane and each line, and one past the last */
  double *shares;                     /* of the whole mesh that each point stands for */
  double *phases[3];                  /* [divisions][2]: the cosine and sine of 2 pi position / divisions */
  int64_t *kmap;                      /* NULL, or as in fermisolve_mesh */
} fs_dense_mesh;

/* Refuses a mesh that is past the limits. */
int fs_check_divisions(const int64_t divisions[3]);

/* Uses those of the model's rotations that map the mesh onto itself. The mesh is to be freed after an error
 * too. */
int fs_reduce_mesh(const fermisolve_bands *model, const int64_t divisions[3], bool with_kmap,
                   fs_dense_mesh *mesh);
void fs_dense_mesh_free(fs_dense_mesh *mesh);

/* The integer coordinates of a point. */
static inline void fs_positions_of(const fs_dense_mesh *mesh, int64_t point, int64_t positions[3]) {
  for (int axis = FS_POINTS; axis >= FS_PLANES; axis--) {
    positions[axis] = mesh->nodes[axis][point].position;
    point = mesh->nodes[axis][point].parent;
  }
}

#endif
