/* Opening a rank's engine on a thread, since a GPU takes longer to start than the files take to open. */
#ifndef FS_DEVICE_H
#define FS_DEVICE_H

#include "io/config.h"
#include "mpi/world.h"
#include <pthread.h>

/* It starts zeroed. */
typedef struct {
  fs_options options;
  int local_rank;
  fs_engine *engine;
  pthread_t thread;
  bool starting;
  int error;
  char message[FS_MESSAGE_SIZE];
} fs_device;

void fs_device_start(fs_device *device, const fs_world *world, const fs_config *config);

/* Waits for the engine, and writes what its automatic choices came to into the config. */
int fs_device_wait(fs_device *device, fs_config *config);

void fs_device_close(fs_device *device);

#endif
