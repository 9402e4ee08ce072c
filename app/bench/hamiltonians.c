/* From H(R) to mu, for seeded Hamiltonians. A *solve* is one k-point of the mesh that is named, so each rate
 * includes the coarser mesh behind mesh_error. */
#include "app/bench/bench.h"

enum { REACH = 2, WIDTH = 2 * REACH + 1, VECTORS = WIDTH * WIDTH * WIDTH, SIDE = 20 };

typedef struct {
  int bands;
  int mesh; /* along each axis */
  bool gpu, one_core, transport;
} workload;

static const workload workloads[] = {{.bands = 8, .mesh = 1000, .gpu = true},
                                     {.bands = 8, .mesh = 400, .gpu = true},
                                     {.bands = 8, .mesh = 400, .gpu = true, .transport = true},
                                     {.bands = 12, .mesh = 400, .gpu = true},
                                     {.bands = 18, .mesh = 200, .gpu = true},
                                     {.bands = 32, .mesh = 100, .gpu = true},
                                     {.bands = 64, .mesh = 50, .gpu = true},
                                     {.bands = 128, .mesh = 28, .gpu = true},
                                     {.bands = 256, .mesh = 16, .gpu = true},
                                     {.bands = 8, .mesh = 100, .one_core = true},
                                     {.bands = 8, .mesh = 100, .one_core = true, .transport = true},
                                     {.bands = 12, .mesh = 80, .one_core = true},
                                     {.bands = 64, .mesh = 24}};

typedef struct {
  fermisolve_context *context;
  fermisolve_job *job;
  bool transport;
} trial;

/* From -1 to 1, by Knuth's linear congruence. */
static double draw(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (double)(*state >> 11) * 0x1p-52 - 1;
}

/* The lower half of the functions lies 12 eV under the upper half, and the hoppings fall with distance. The
 * bands then span about 22 eV whatever their number, with a gap between the halves. Vector number
 * VECTORS - 1 - v is the negative of number v. */
static void fill_model(int64_t bands, int32_t *vectors, double *matrices) {
  uint64_t state = 1;
  for (int64_t v = 0; v < VECTORS; v++) {
    int32_t *own = vectors + 3 * v;
    own[0] = (int32_t)(v / WIDTH / WIDTH - REACH);
    own[1] = (int32_t)(v / WIDTH % WIDTH - REACH);
    own[2] = (int32_t)(v % WIDTH - REACH);
    const double size =
        2.2 * exp(-sqrt(own[0] * own[0] + own[1] * own[1] + own[2] * own[2])) / sqrt((double)bands);
    for (int64_t i = 0; i < bands; i++)
      for (int64_t j = 0; j < bands; j++) {
        double *element = matrices + 2 * ((v * bands + i) * bands + j);
        double *partner = matrices + 2 * (((VECTORS - 1 - v) * bands + j) * bands + i);
        element[0] = element == partner ? copysign(6, (double)(2 * i - bands)) : size * draw(&state);
        element[1] = element == partner ? 0 : size * draw(&state);
        partner[0] = element[0];
        partner[1] = -element[1];
      }
  }
}

static int discard(void *state, const fermisolve_delivery *delivery) {
  (void)state;
  (void)delivery;
  return 0;
}

static int run_once(void *context, double *seconds, fermisolve_validation *check) {
  const trial *own = context;
  const fermisolve_run run = {.columns = (const char *[]){"mu", "seebeck"},
                              .column_count = own->transport ? 2 : 1,
                              .deliver = discard,
                              .validate = check ? FERMISOLVE_VALIDATE_AUTO : 0};
  fermisolve_timing timing;
  const int error = fermisolve_job_run(own->job, own->context, &run, &timing, check);
  *seconds = timing.pipeline;
  return error;
}

static int measure_model(fs_bench *bench, const workload *work, const fermisolve_bands *model, trial *own) {
  const int64_t mesh = bench->quick ? 4 : work->mesh;
  double kT[SIDE];
  double excess[SIDE];
  for (int i = 0; i < SIDE; i++) {
    kT[i] = FS_BOLTZMANN_EV * (200 + 40 * i);
    excess[i] = (i % 2 ? 4e-3 : -4e-3) * exp(-0.5 * i);
  }
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.electrons = fermisolve_all(work->bands);
  problem.points = (int64_t)SIDE * SIDE;
  problem.kT_axis = (fermisolve_axis){.values = kT, .count = SIDE, .repeat = SIDE};
  problem.excess_axis = (fermisolve_axis){.values = excess, .count = SIDE, .repeat = 1};
  problem.interpolation = &(fermisolve_interpolation){.mesh = {mesh, mesh, mesh}, .models = &model};
  const fermisolve_transport transport = {0};
  if (work->transport) problem.transport = &transport;

  char name[80];
  const char *on_cpu = work->one_core ? "one core" : "cpu";
  snprintf(name, sizeof name, "%d bands on %d^3%s, %s", work->bands, work->mesh,
           work->transport ? ", transport" : "", work->gpu ? "gpu" : on_cpu);
  FS_TRY(fermisolve_open(work->gpu ? FERMISOLVE_BACKEND_GPU : FERMISOLVE_BACKEND_CPU, 0,
                         work->one_core ? 1 : (int)bench->threads, &own->context));
  FS_TRY(fermisolve_job_create(&problem, NULL, &own->job));
  return fs_measure(bench, name, NULL, 0, (double)(mesh * mesh * mesh), run_once, own);
}

static int measure(fs_bench *bench, const workload *work) {
  int32_t vectors[3 * VECTORS];
  double *matrices = fs_allocate((int64_t)2 * VECTORS * work->bands * work->bands, sizeof *matrices);
  if (!matrices) return fs_out_of_memory("a Hamiltonian");
  fill_model(work->bands, vectors, matrices);
  const fermisolve_bands model = {.lattice = {3.4, 0, 0, 0, 3.4, 0, 0, 0, 3.4},
                                  .spins = 1,
                                  .bands = work->bands,
                                  .degeneracy = 2,
                                  .vector_count = VECTORS,
                                  .vectors = vectors,
                                  .hamiltonian = matrices};
  trial own = {.transport = work->transport};
  const int error = measure_model(bench, work, &model, &own);
  fermisolve_job_destroy(own.job);
  fermisolve_close(own.context);
  free(matrices);
  return error;
}

int fs_bench_hamiltonians(fs_bench *bench) {
  for (const workload *work = workloads; work < workloads + FS_COUNT_OF(workloads); work++)
    if (bench->gpu || !work->gpu) FS_TRY(measure(bench, work));
  return 0;
}
