#include "app/device.h"

static void *open_engine(void *argument) {
  fs_device *device = argument;
  const int gpus = device->options.backend <= FERMISOLVE_BACKEND_GPU ? fs_gpu_count() : 0;
  if (gpus) device->options.device = device->local_rank % gpus;
  device->error = fs_engine_open(&device->options, &device->engine);
  snprintf(device->message, sizeof device->message, "%s%s",
           device->error == FERMISOLVE_ERROR_UNAVAILABLE ? "run.backend = gpu, but there is no GPU to use: "
                                                         : "",
           fermisolve_last_error());
  return NULL;
}

void fs_device_start(fs_device *device, const fs_world *world, const fs_config *config) {
  const fs_setting *of = config->of;
  const int64_t threads =
      of[FS_KEY_THREADS].integer ? of[FS_KEY_THREADS].integer : fs_smaller(world->threads, FS_MAX_THREADS);
  device->options = (fs_options){(int)of[FS_KEY_BACKEND].integer, 0, (int)threads,
                                 (int)of[FS_KEY_TRANSFER].integer, of[FS_KEY_CHUNK_SIZE].integer};
  device->local_rank = world->local_rank;
  device->starting = pthread_create(&device->thread, NULL, open_engine, device) == 0;
  if (!device->starting) open_engine(device);
}

static void join(fs_device *device) {
  if (device->starting) pthread_join(device->thread, NULL);
  device->starting = false;
}

int fs_device_wait(fs_device *device, fs_config *config) {
  char number[32];
  join(device);
  if (device->error) return fs_fail(device->error, "%s", device->message);
  const fs_options *options = &fs_engine_choices(device->engine)->options;
  FS_TRY(fs_config_set(config, FS_KEY_BACKEND, fs_backend_name(options->backend)));
  config->of[FS_KEY_BACKEND].given = device->options.backend != FERMISOLVE_BACKEND_AUTO;
  FS_TRY(fs_config_set(config, FS_KEY_TRANSFER, fs_transfer_name(options->transfer)));
  snprintf(number, sizeof number, "%lld", (long long)options->chunk_bytes);
  FS_TRY(fs_config_set(config, FS_KEY_CHUNK_SIZE, number));
  snprintf(number, sizeof number, "%d", options->threads);
  return fs_config_set(config, FS_KEY_THREADS, number);
}

void fs_device_close(fs_device *device) {
  join(device);
  fs_engine_close(device->engine);
}
