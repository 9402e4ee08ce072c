/* The charge on each site of three half-filled chains. A callback makes their levels and projections when the
 * job asks for them, so they are never all in memory. With -DWITH_CUDA and chain_on_gpu.cu, a GPU makes its
 * own. */
#include "chain.h"
#include <stdio.h>

static int fill_on_host(void *state, const fermisolve_piece *piece) {
  (void)state;
  for (int64_t i = 0; i < piece->range.count; i++) make_level(piece, i);
  return 0;
}

static int print_charges(void *state, const fermisolve_delivery *delivery) {
  const double *charges = delivery->columns[0].data;
  (void)state;
  for (int64_t i = 0; i < delivery->items.count; i++)
    printf("delta = %d: %.9f and %.9f\n", (int)(delivery->items.first + i), charges[i],
           charges[delivery->entry_stride + i]);
  return 0;
}

int main(void) {
  const fermisolve_channel projections = {.name = "projections", .shape = {.rank = 1, .lengths = {SITES}}};
  const fermisolve_observable charge = {
      .name = "charge", .channel = "projections", .function = FERMISOLVE_POINTWISE_OCCUPATION};
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.systems = CHAINS;
  problem.length = LEVELS;
  problem.weight = 2.0 / KPOINTS;
  problem.electrons = fermisolve_all(2);
  problem.kT = fermisolve_all(0.01);
  problem.channels = &projections;
  problem.channel_count = 1;
  problem.observables = &charge;
  problem.observable_count = 1;

  fermisolve_source source = {.read = fill_on_host};
#ifdef WITH_CUDA
  source.fill_device = fill_on_gpu;
#endif
  const fermisolve_run run = {.columns = &charge.name, .column_count = 1, .deliver = print_charges};
  fermisolve_context *context = NULL;
  fermisolve_job *job = NULL;
  int error = fermisolve_open(FERMISOLVE_BACKEND_AUTO, 0, 0, &context);
  if (!error) error = fermisolve_job_create(&problem, &source, &job);
  if (!error) error = fermisolve_job_run(job, context, &run, NULL, NULL);
  if (error) fprintf(stderr, "%s\n", fermisolve_last_error());
  fermisolve_job_destroy(job);
  fermisolve_close(context);
  return error;
}
