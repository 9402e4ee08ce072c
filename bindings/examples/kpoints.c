/* Each MPI rank has its own k-points. The levels are few beside the wavefunctions, so every rank gathers them
 * all and solves; each gets the same bits, and keeps its own occupations. */
#include <fermisolve.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { KPOINTS = 60, BANDS = 2, MOST_RANKS = 1024 };

int main(int argc, char **argv) {
  int rank;
  int ranks;
  int counts[MOST_RANKS];
  int starts[MOST_RANKS];
  double levels[KPOINTS][BANDS];
  double occupations[KPOINTS][BANDS];
  double electrons = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > MOST_RANKS) MPI_Abort(MPI_COMM_WORLD, 1);
  for (int r = 0; r < ranks; r++) {
    starts[r] = r * KPOINTS / ranks * BANDS;
    counts[r] = (r + 1) * KPOINTS / ranks * BANDS - starts[r];
  }
  const int first = rank * KPOINTS / ranks;
  const int end = (rank + 1) * KPOINTS / ranks;
  for (int k = first; k < end; k++)
    for (int band = 0; band < BANDS; band++) levels[k][band] = band - cos(2 * acos(-1) * k / KPOINTS);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, levels, counts, starts, MPI_DOUBLE, MPI_COMM_WORLD);

  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.levels = levels;
  problem.length = (int64_t)KPOINTS * BANDS;
  problem.weight = 2.0 / KPOINTS;
  problem.electrons = fermisolve_all(2);
  problem.kT = fermisolve_all(0.025);
  fermisolve_context *context = NULL;
  fermisolve_result result = {0};
  if (fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 1, &context) ||
      fermisolve_solve(context, &problem, &result, &occupations[0][0])) {
    fprintf(stderr, "%s\n", fermisolve_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
    return 1;
  }

  for (int k = first; k < end; k++)
    for (int band = 0; band < BANDS; band++) electrons += problem.weight * occupations[k][band];
  MPI_Allreduce(MPI_IN_PLACE, &electrons, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("mu = %.9f, electrons = %.9f\n", result.mu, electrons);
  fermisolve_close(context);
  return MPI_Finalize();
}
