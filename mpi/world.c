#include "mpi/world.h"
#include "mpi/ranks.h"
#include <stdio.h>
#include <unistd.h>

static long from_environment(const char *name) {
  const char *value = getenv(name);
  return value ? strtol(value, NULL, 10) : -1;
}

static const char *const rank_names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID",
                                         "ALPS_APP_PE"};

long fs_launcher_rank(void) {
  for (int i = 0; i < FS_COUNT_OF(rank_names); i++)
    if (from_environment(rank_names[i]) >= 0) return from_environment(rank_names[i]);
  return from_environment("SLURM_STEP_NUM_TASKS") > 1 ? from_environment("SLURM_PROCID") : -1;
}

int fs_world_check_launcher(const fs_world *world) {

  bool several = from_environment("OMPI_COMM_WORLD_SIZE") > 1 || from_environment("PMI_SIZE") > 1;
  for (int i = 0; i < FS_COUNT_OF(rank_names); i++) several |= from_environment(rank_names[i]) > 0;
  if (!world->launched || world->size > 1 || !several) return 0;
  if (!fs_mpi_name())
    return fs_refuse("the launcher started several ranks, but this program was built without MPI; start it "
                     "alone, and it uses every core");
  return fs_refuse("the launcher started several ranks, but MPI sees only one, so the launcher belongs to "
                   "another MPI; use the mpirun of %.60s, which this program was built with",
                   fs_mpi_name());
}

bool fs_is_lone_task(const fs_world *world) {
  return world->launched && world->size == 1 && from_environment("SLURM_STEP_NUM_TASKS") > 1 &&
         !getenv("OMPI_COMM_WORLD_SIZE");
}

fs_world fs_world_alone(void) {
  fs_world world = {.size = 1, .threads = fs_usable_cores()};
  gethostname(world.host, sizeof world.host - 1);
  return world;
}

/* A core that n ranks may use counts 1/n for each. */
static void share_cores(fs_world *world, const cpu_set_t *own, const int *users) {
  cpu_set_t launcher;
  if (!getenv("OMPI_COMM_WORLD_RANK") || sched_getaffinity(getppid(), sizeof launcher, &launcher))
    CPU_ZERO(&launcher);

  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; core++) {
    if (CPU_ISSET(core, own)) share += 1.0 / users[core];
    world->idle_cores += CPU_ISSET(core, &launcher) && !users[core];
  }
  world->threads = (int)fs_larger(1, (int64_t)(share + 1e-6));
}

fs_world fs_world_start(void) {
  fs_world world = fs_world_alone();
  world.launched = fs_launcher_rank() >= 0;
  if (!world.launched) return world;
  cpu_set_t own;
  int users[CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof own, &own)) CPU_ZERO(&own);
  for (int core = 0; core < CPU_SETSIZE; core++) users[core] = CPU_ISSET(core, &own);
  const fs_mpi_place place = fs_mpi_start(users, CPU_SETSIZE);
  world.rank = place.rank;
  world.size = place.size;
  world.local_rank = place.local_rank;
  share_cores(&world, &own, users);
  return world;
}

void fs_world_end(const fs_world *world) {
  fflush(NULL);
  if (world->launched) fs_mpi_end();
}

void fs_world_broadcast(const fs_world *world, void *data, int64_t bytes) {
  const int64_t most = 1024 * FS_MIB;
  for (int64_t done = 0; world->size > 1 && done < bytes; done += most)
    fs_mpi_broadcast((char *)data + done, (int)fs_smaller(most, bytes - done), 0);
}

void fs_world_combine(const fs_world *world, fermisolve_combination how, int64_t *values, int64_t count) {
  const int64_t most = 16 * FS_MIB;
  for (int64_t done = 0; world->size > 1 && done < count; done += most)
    fs_mpi_combine(how, values + done, (int)fs_smaller(most, count - done));
}

void fs_world_gather(const fs_world *world, const void *record, int size, void *all) {
  if (world->size > 1)
    fs_mpi_gather(record, size, all);
  else
    memcpy(all, record, (size_t)size);
}

int fs_world_agree(const fs_world *world, int code) {
  if (world->size == 1) return code;
  /* Any fault outranks a stop, and a low rank a high one. */
  const int64_t gravity = code == FERMISOLVE_STOPPED ? 1 : 2;
  int64_t worst = code ? gravity * world->size + (world->size - 1 - world->rank) : 0;
  fs_mpi_combine(FERMISOLVE_MAXIMUM, &worst, 1);
  if (worst == 0) return 0;
  const int worst_rank = world->size - 1 - (int)(worst % world->size);
  struct {
    int code;
    char message[FS_MESSAGE_SIZE];
  } verdict = {code, ""};
  if (world->rank > 0)
    snprintf(verdict.message, sizeof verdict.message, "rank %d on %s: %s", world->rank, world->host,
             fermisolve_last_error());
  else
    snprintf(verdict.message, sizeof verdict.message, "%s", fermisolve_last_error());
  fs_mpi_broadcast(&verdict, sizeof verdict, worst_rank);
  return fs_fail(verdict.code, "%s", verdict.message);
}
