/* Taking a loss's derivatives back through a solve. */
#include "cpu/cpu.h"
#include "library/context.h"

enum { LEVELS_FOR_A_THREAD = 1 << 15 };

typedef struct {
  const fs_batch *batch;
  const fermisolve_gradient *gradient;
  int64_t systems_in_part;
} shared_work;

static int pull_back_part(void *context, int64_t part) {
  const shared_work *work = context;
  const int64_t first = part * work->systems_in_part;
  const fs_range systems = {.first = first,
                            .count = fs_smaller(work->systems_in_part, work->batch->items - first)};
  fs_best_cpu_solver()->pull_back(work->batch, work->gradient, systems);
  return 0;
}

static int pull_back_on_host(fs_pool *pool, const fs_batch *batch, const fermisolve_gradient *gradient) {
  shared_work work = {
      .batch = batch, .gradient = gradient, .systems_in_part = 1 + LEVELS_FOR_A_THREAD / (batch->length + 1)};
  const int64_t parts = fs_divide_up(batch->items, work.systems_in_part);
  return parts == 1 ? pull_back_part(&work, 0) : fs_pool_run(pool, parts, pull_back_part, &work);
}

static int check(const fermisolve_problem *problem, const fermisolve_gradient *gradient) {
  if (!gradient) return fs_refuse("the gradient is NULL");
  if (problem->method_of ||
      (problem->smearing != FERMISOLVE_FERMI_DIRAC && problem->smearing != FERMISOLVE_GAUSSIAN))
    return fs_refuse("a gradient needs fermi-dirac or gaussian smearing");
  if (problem->points > 1 || problem->kT_axis.values || problem->defects || problem->corrected ||
      problem->interpolation)
    return fs_refuse("a gradient needs plain levels, with no sweep, defects or corrected gap");
  if (problem->systems > INT32_MAX) return fs_refuse("one call takes up to %d systems", INT32_MAX);
  if (gradient->on_kT && gradient->on_free_energy && !gradient->entropy)
    return fs_refuse("on_kT needs the entropy with on_free_energy");
  return 0;
}

static int pull_back(fermisolve_context *context, const fermisolve_problem *problem,
                     const fermisolve_gradient *gradient, bool on_device, void *stream) {
  fs_caller caller;
  fs_prepared prepared;
  int error = fs_enter(context, &caller);
  if (error) return fs_leave(&caller, error);
  error = fs_prepare(problem, on_device ? FS_ARRAYS_ON_DEVICE : FS_ARRAYS_ON_HOST, &prepared);
  if (!error) error = check(&prepared.problem, gradient);
  if (!error && on_device && context->backend != FERMISOLVE_BACKEND_GPU)
    error = fs_fail(FERMISOLVE_ERROR_UNAVAILABLE, "device arrays need the gpu backend");
  if (!error && prepared.batch.items)
    error = on_device ? fs_gpu_pull_back(&prepared.batch, gradient, stream)
                      : pull_back_on_host(fs_engine_pool(context->engine), &prepared.batch, gradient);
  fs_prepared_free(&prepared);
  return fs_leave(&caller, error);
}

int fermisolve_pull_back(fermisolve_context *context, const fermisolve_problem *problem,
                         const fermisolve_gradient *gradient) {
  return pull_back(context, problem, gradient, false, NULL);
}

int fermisolve_pull_back_device(fermisolve_context *context, const fermisolve_problem *problem,
                                const fermisolve_gradient *gradient, void *stream) {
  return pull_back(context, problem, gradient, true, stream);
}
