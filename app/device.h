/* Opening a rank's context on a thread, since a GPU takes longer to start than the files take to open. */
#ifndef FS_DEVICE_H
#define FS_DEVICE_H

#include "io/input.h"
#include "mpi/world.h"
#include <pthread.h>

/* It starts zeroed. */
typedef struct {
  fermisolve_options options;
  int local_rank;
  fermisolve_context *context;
  pthread_t thread;
  bool starting;
  fs_kept_error error;
} fs_device;

/* Starts to open the context that the config asks for, on the GPU that belongs to this rank. */
void fs_device_start(fs_device *device, const fs_world *world, const fs_config *config);

/* Waits for the context, and writes what its automatic choices came to into the config. */
int fs_device_wait(fs_device *device, fs_config *config);

void fs_device_close(fs_device *device);

/* Whether a CPU would solve it in about the time that a GPU takes to start. */
bool fs_is_small_job(const fs_input *input);

#endif
