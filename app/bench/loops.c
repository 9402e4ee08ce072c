/* Levels that come from host memory: the bus's ceiling, the plain ways to cross it, and a simulation's loop
 * of many threads through the library. */
#include "app/bench/baselines.h"
#include "app/bench/bench.h"
#include "app/bench/device.h"

enum { CALLERS = 256, SYSTEM_BYTES = FS_STANDARD_LEVELS * 8 };

typedef struct loop loop;
struct loop {
  fermisolve_context *context;
  fermisolve_resident *resident;
  int64_t callers, steps;
  double *levels, *pinned, *device; /* [callers] standard systems each */
  fermisolve_result *device_results, results[CALLERS];
  cudaStream_t streams[CALLERS];
  int (*step)(loop *, int64_t caller, int64_t step);
};

static double *own_levels(const loop *l, int64_t caller) {
  return l->levels + caller * FS_STANDARD_LEVELS;
}

/* Between steps a simulation changes its levels. Here one in each system moves, which shifts mu by about
 * 1e-5. */
static void move_a_level(const loop *l, int64_t caller, int64_t step) {
  double *level = own_levels(l, caller) + step * 7919 % FS_STANDARD_LEVELS;
  *level = 1 - *level;
}

static int naive_step(loop *l, int64_t caller, int64_t step) {
  const fermisolve_problem standard = fs_standard_problem(NULL, 1);
  cudaStream_t stream = l->streams[caller];
  double *levels = l->device + caller * FS_STANDARD_LEVELS;
  double *answer = &l->device_results[caller].mu;
  move_a_level(l, caller, step);
  FS_CUDA(cudaMemcpyAsync(levels, own_levels(l, caller), SYSTEM_BYTES, cudaMemcpyHostToDevice, stream));
  FS_CUDA(cudaStreamSynchronize(stream));
  FS_CUDA(fs_launch_naive(levels, FS_STANDARD_LEVELS, standard.electrons.value, standard.kT.value, answer,
                          stream));
  FS_CUDA(cudaStreamSynchronize(stream));
  FS_CUDA(cudaMemcpyAsync(&l->results[caller].mu, answer, 8, cudaMemcpyDeviceToHost, stream));
  FS_CUDA(cudaStreamSynchronize(stream));
  FS_CUDA(cudaMemcpyAsync(&l->results[caller].energy, answer + 1, 8, cudaMemcpyDeviceToHost, stream));
  return FS_CUDA_CODE(cudaStreamSynchronize(stream));
}

static int library_step(loop *l, int64_t caller, int64_t step) {
  fermisolve_problem problem = fs_standard_problem(own_levels(l, caller), 1);
  move_a_level(l, caller, step);
  if (step) problem.guess.value = l->results[caller].mu;
  return fermisolve_solve(l->context, &problem, &l->results[caller], NULL);
}

static int check_last(const loop *l, fermisolve_validation *check) {
  fermisolve_problem problem = fs_standard_problem(l->levels, l->callers);
  return check ? fermisolve_validate(&problem, l->callers - 1, &l->results[l->callers - 1], check) : 0;
}

/* The naive port stops at 1e-7, so its error is shown but not held to the allowance. */
static int note_naive_error(const loop *l, fermisolve_validation *check) {
  fermisolve_context *reference = NULL;
  fermisolve_problem problem = fs_standard_problem(l->levels, 1);
  fermisolve_result right = {0};
  int error = fermisolve_open(FERMISOLVE_BACKEND_REFERENCE, 0, 1, &reference);
  if (!error) error = fermisolve_solve(reference, &problem, &right, NULL);
  *check = (fermisolve_validation){.checked = 1, .mu = fabs(right.mu - l->results[0].mu), .share = NAN};
  fermisolve_close(reference);
  return error;
}

static int call_steps(void *context, int64_t caller) {
  loop *l = context;
  for (int64_t step = 0; step < l->steps; step++) FS_TRY(l->step(l, caller, step));
  return 0;
}

static int run_callers(void *context, double *seconds, fermisolve_validation *check) {
  loop *l = context;
  fs_pool *callers = fs_pool_create((int)l->callers);
  int64_t steps = l->steps;
  if (check) l->steps = fs_smaller(steps, 8);
  double start = fs_seconds();
  int error = fs_pool_run(callers, l->callers, call_steps, l);
  *seconds = fs_seconds() - start;
  l->steps = steps;
  fs_pool_destroy(callers);
  if (error || !check) return error;
  return l->step == naive_step ? note_naive_error(l, check) : check_last(l, check);
}

/* Each step changes one level of one system, and every system's count. */
static int run_resident(void *context, double *seconds, fermisolve_validation *check) {
  loop *l = context;
  fermisolve_values electrons = fs_standard_problem(NULL, 1).electrons;
  double start = fs_seconds();
  double count = electrons.value;
  for (int64_t step = l->steps - 1; step >= 0; step--) {
    int64_t caller = step % l->callers;
    int64_t index = caller * FS_STANDARD_LEVELS + step * 7919 % FS_STANDARD_LEVELS;
    move_a_level(l, caller, step);
    electrons.value = count + 0.25 * (double)(step % 2);
    FS_TRY(fermisolve_resident_update(l->resident, index, 1, l->levels + index));
    FS_TRY(fermisolve_resident_set(l->resident, &electrons, NULL, NULL));
    FS_TRY(fermisolve_resident_solve(l->resident, l->results));
  }
  *seconds = fs_seconds() - start;
  return check_last(l, check);
}

static int copy_pinned(void *context, double *seconds, fermisolve_validation *check) {
  (void)check;
  const loop *l = context;
  double start = fs_seconds();
  for (int i = 0; i < 16; i++)
    FS_CUDA(cudaMemcpyAsync(l->device, l->pinned, (size_t)l->callers * SYSTEM_BYTES, cudaMemcpyHostToDevice,
                            l->streams[0]));
  FS_CUDA(cudaStreamSynchronize(l->streams[0]));
  *seconds = (fs_seconds() - start) / 16;
  return 0;
}

static int solve_synchronously(void *context, double *seconds, fermisolve_validation *check) {
  loop *l = context;
  fermisolve_problem problem = fs_standard_problem(l->device, l->callers);
  double start = fs_seconds();
  FS_TRY(fs_device_copy(l->device, l->levels, l->callers * SYSTEM_BYTES));
  FS_TRY(fermisolve_solve_device(l->context, &problem, l->device_results, NULL, cudaStreamPerThread));
  FS_TRY(fs_device_copy(l->results, l->device_results, l->callers * (int64_t)sizeof *l->results));
  *seconds = fs_seconds() - start;
  return check_last(l, check);
}

static int measure_callers(fs_bench *bench, loop *l, const char *name, const char *baseline, fs_trial trial) {
  double solves = (double)(l->callers * l->steps);
  return fs_measure(bench, name, baseline, trial == run_resident ? 0 : solves * SYSTEM_BYTES, solves, trial,
                    l);
}

static int transfers(fs_bench *bench, loop *l) {
  double bytes = (double)l->callers * SYSTEM_BYTES;
  FS_TRY(fs_device_allocate(&l->device, (int64_t)bytes));
  FS_TRY(fs_device_allocate(&l->device_results, sizeof l->results));
  FS_CUDA(cudaMallocHost((void **)&l->pinned, (size_t)bytes));
  memcpy(l->pinned, l->levels, (size_t)bytes);
  for (int64_t i = 0; i < l->callers; i++)
    FS_CUDA(cudaStreamCreateWithFlags(&l->streams[i], cudaStreamNonBlocking));
  FS_TRY(fs_measure(bench, FS_PINNED_ROW, NULL, bytes, 0, copy_pinned, l));
  FS_TRY(fs_measure(bench, "synchronous from pageable memory", FS_PINNED_ROW, bytes, (double)l->callers,
                    solve_synchronously, l));
  l->step = naive_step;
  l->steps = fs_divide_up(bench->steps, 16); /* its rate is steady, and the whole loop would take minutes */
  return measure_callers(bench, l, FS_NAIVE_ROW, FS_PINNED_ROW, run_callers);
}

static int library(fs_bench *bench, loop *l) {
  l->step = library_step;
  l->steps = bench->steps;
  FS_TRY(measure_callers(bench, l, "library, 256 threads, fresh levels", FS_NAIVE_ROW, run_callers));
  fermisolve_problem problem = fs_standard_problem(l->levels, l->callers);
  FS_TRY(fermisolve_resident_create(l->context, &problem, &l->resident));
  return measure_callers(bench, l, "library, one resident batch, warm starts", FS_NAIVE_ROW, run_resident);
}

static int with_loop(fs_bench *bench, int (*run)(fs_bench *, loop *)) {
  loop l = {.callers = bench->quick ? 16 : CALLERS};
  l.levels = fs_standard_levels(bench, l.callers);
  int error = l.levels ? fermisolve_open(FERMISOLVE_BACKEND_GPU, 0, (int)bench->threads, &l.context)
                       : fs_out_of_memory("levels");
  if (!error) error = run(bench, &l);
  for (int i = 0; i < CALLERS && l.streams[i]; i++) cudaStreamDestroy(l.streams[i]);
  fermisolve_resident_destroy(l.resident);
  fermisolve_close(l.context);
  cudaFree(l.device);
  cudaFree(l.device_results);
  cudaFreeHost(l.pinned);
  free(l.levels);
  return error;
}

int fs_bench_transfers(fs_bench *bench) {
  return with_loop(bench, transfers);
}
int fs_bench_library(fs_bench *bench) {
  return with_loop(bench, library);
}
