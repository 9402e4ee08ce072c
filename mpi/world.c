#include "mpi/world.h"
#include "common.h"
#include <mpi.h>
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
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  bool several = from_environment("OMPI_COMM_WORLD_SIZE") > 1 || from_environment("PMI_SIZE") > 1;
  for (int i = 0; i < FS_COUNT_OF(rank_names); i++) several |= from_environment(rank_names[i]) > 0;
  if (!world->launched || world->size > 1 || !several) return 0;
  MPI_Get_library_version(library, &(int){0});
  return fs_refuse("the launcher started several ranks, but MPI sees only one, so the launcher belongs to "
                   "another MPI; use the mpirun of %.*s, which this program was built with",
                   (int)fs_smaller(60, (int64_t)strcspn(library, ",\n")), library);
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
static void share_cores(fs_world *world, MPI_Comm node) {
  cpu_set_t own;
  cpu_set_t launcher;
  int users[CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof own, &own)) CPU_ZERO(&own);
  if (!getenv("OMPI_COMM_WORLD_RANK") || sched_getaffinity(getppid(), sizeof launcher, &launcher))
    CPU_ZERO(&launcher);
  for (int core = 0; core < CPU_SETSIZE; core++) users[core] = CPU_ISSET(core, &own);
  MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; core++) {
    if (CPU_ISSET(core, &own)) share += 1.0 / users[core];
    world->idle_cores += CPU_ISSET(core, &launcher) && !users[core];
  }
  world->threads = (int)fs_larger(1, (int64_t)(share + 1e-6));
}

fs_world fs_world_start(void) {
  fs_world world = fs_world_alone();
  world.launched = fs_launcher_rank() >= 0;
  if (!world.launched) return world;
  int provided;
  MPI_Comm node;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, world.rank, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &world.local_rank);
  share_cores(&world, node);
  MPI_Comm_free(&node);
  return world;
}

void fs_world_end(const fs_world *world) {
  fflush(NULL);
  if (world->launched) MPI_Finalize();
}

void fs_world_broadcast(const fs_world *world, void *data, int64_t bytes) {
  const int64_t most = 1024 * FS_MIB;
  for (int64_t done = 0; world->size > 1 && done < bytes; done += most)
    MPI_Bcast((char *)data + done, (int)fs_smaller(most, bytes - done), MPI_BYTE, 0, MPI_COMM_WORLD);
}

void fs_world_combine(const fs_world *world, fermisolve_combination how, int64_t *values, int64_t count) {
  const int64_t most = 16 * FS_MIB;
  for (int64_t done = 0; world->size > 1 && done < count; done += most)
    MPI_Allreduce(MPI_IN_PLACE, values + done, (int)fs_smaller(most, count - done), MPI_INT64_T,
                  how == FERMISOLVE_SUM ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
}

void fs_world_gather(const fs_world *world, const void *record, int size, void *all) {
  if (world->size > 1)
    MPI_Gather(record, size, MPI_BYTE, all, size, MPI_BYTE, 0, MPI_COMM_WORLD);
  else
    memcpy(all, record, (size_t)size);
}

int fs_world_agree(const fs_world *world, int code) {
  if (world->size == 1) return code;
  struct {
    int weight, rank;
  } worst = {.weight = code ? 2 : 0, .rank = world->rank};
  if (code == FERMISOLVE_STOPPED) worst.weight = 1; /* any fault outranks a stop */
  MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, MPI_COMM_WORLD);
  if (worst.weight == 0) return 0;
  struct {
    int code;
    char message[FS_MESSAGE_SIZE];
  } verdict = {code, ""};
  if (world->rank > 0)
    snprintf(verdict.message, sizeof verdict.message, "rank %d on %s: %s", world->rank, world->host,
             fermisolve_last_error());
  else
    snprintf(verdict.message, sizeof verdict.message, "%s", fermisolve_last_error());
  MPI_Bcast(&verdict, sizeof verdict, MPI_BYTE, worst.rank, MPI_COMM_WORLD);
  return fs_fail(verdict.code, "%s", verdict.message);
}
