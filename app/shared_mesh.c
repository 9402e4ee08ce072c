#include "app/shared_mesh.h"
#include "io/saved_bins.h"

/* A mesh with this many points takes so long that solving its sweep on every rank costs little beside it. */
#define LARGE_MESH 0x1p24

bool fs_shares_meshes(const fs_input *input, int ranks, int backend) {
  const fermisolve_problem *problem = &input->problem;
  if (!problem->interpolation || backend == FERMISOLVE_BACKEND_REFERENCE) return false;
  for (int64_t m = 0; m < input->method_count; m++)
    if (input->methods[m].smearing != FERMISOLVE_FERMI_DIRAC) return false;
  const int64_t *mesh = problem->interpolation->mesh;
  return problem->systems < fs_larger(2, ranks) ||
         (double)mesh[0] * (double)mesh[1] * (double)mesh[2] >= LARGE_MESH;
}

static int combine(void *state, fermisolve_combination how, int64_t *values, int64_t count) {
  fs_shared_mesh *mesh = state;
  fs_world_combine(mesh->world, how, values, count);
  mesh->sent += count * (int64_t)sizeof *values;
  return 0;
}

static void note_progress(void *state, const int64_t divisions[3], double fraction) {
  fs_shared_mesh *mesh = state;
  memcpy(mesh->divisions, divisions, sizeof mesh->divisions);
  mesh->fraction = fraction;
}

static int save(void *state, uint64_t key, const void *data, int64_t bytes) {
  return fs_save_bins(((const fs_shared_mesh *)state)->report, key, data, bytes);
}

static int recall(void *state, uint64_t key, void *data, int64_t bytes) {
  return fs_recall_bins(((const fs_shared_mesh *)state)->report, key, data, bytes);
}

fermisolve_mesh_sharing fs_sharing_of(fs_shared_mesh *mesh, double save_interval) {
  return (fermisolve_mesh_sharing){.state = mesh,
                                   .rank = mesh->world->rank,
                                   .ranks = mesh->world->size,
                                   .combine = combine,
                                   .progress = note_progress,
                                   .save = save,
                                   .recall = recall,
                                   .save_interval = save_interval};
}
