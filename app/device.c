#include "app/device.h"

static void *open_context(void *argument) {
  fs_device *device = argument;
  const int backend = device->options.backend;
  const int gpus =
      backend == FERMISOLVE_BACKEND_AUTO || backend == FERMISOLVE_BACKEND_GPU ? fermisolve_gpu_count() : 0;
  if (gpus) device->options.device = device->local_rank % gpus;
  const int error = fermisolve_open_with(&device->options, &device->context);
  if (error == FERMISOLVE_ERROR_UNAVAILABLE) fs_blame(error, "run.backend = gpu, but there is no GPU to use");
  fs_keep_error(&device->error, error);
  return NULL;
}

void fs_device_start(fs_device *device, const fs_world *world, const fs_config *config) {
  const fs_setting *of = config->of;
  const int64_t threads = of[FS_KEY_THREADS].integer;
  device->options =
      (fermisolve_options){.backend = (int)of[FS_KEY_BACKEND].integer,
                           .threads = (int)(threads ? threads : fs_smaller(world->threads, FS_MAX_THREADS)),
                           .transfer = (int)of[FS_KEY_TRANSFER].integer,
                           .chunk_bytes = of[FS_KEY_CHUNK_SIZE].integer};
  device->local_rank = world->local_rank;
  device->starting = pthread_create(&device->thread, NULL, open_context, device) == 0;
  if (!device->starting) open_context(device);
}

static void join(fs_device *device) {
  if (device->starting) pthread_join(device->thread, NULL);
  device->starting = false;
}

static int set_integer(fs_config *config, fs_key key, int64_t value) {
  char text[32];
  snprintf(text, sizeof text, "%lld", (long long)value);
  return fs_config_set(config, key, text);
}

int fs_device_wait(fs_device *device, fs_config *config) {
  join(device);
  FS_TRY(fs_kept_code(&device->error));
  const fermisolve_options *chosen = &fermisolve_choices_of(device->context)->options;
  FS_TRY(fs_config_set(config, FS_KEY_BACKEND, fermisolve_backend_name(chosen->backend)));
  config->of[FS_KEY_BACKEND].given = device->options.backend != FERMISOLVE_BACKEND_AUTO;
  FS_TRY(fs_config_set(config, FS_KEY_TRANSFER, fs_transfer_name(chosen->transfer)));
  FS_TRY(set_integer(config, FS_KEY_CHUNK_SIZE, chosen->chunk_bytes));
  return set_integer(config, FS_KEY_THREADS, chosen->threads);
}

void fs_device_close(fs_device *device) {
  join(device);
  fermisolve_close(device->context);
}

/* Rough costs on one core, in nanoseconds. Only their size matters. */
#define OF_A_LEVEL 2.0
#define OF_A_MATRIX_ELEMENT 15.0
#define OF_A_FITTED_KPOINT 100.0
#define OF_A_POINT_WITH_DEFECTS 2e4
#define OF_STARTING_A_GPU 4e8
#define USUAL_AUTOMATIC_MESH 1e6

bool fs_is_small_job(const fs_input *input) {
  const fermisolve_problem *problem = &input->problem;
  const double systems = (double)problem->systems;
  double work = (double)input->levels.count * OF_A_LEVEL * sqrt((double)problem->points);
  if (input->defects) work += (double)fs_input_items(input) * OF_A_POINT_WITH_DEFECTS;
  if (problem->interpolation) {
    const int64_t *mesh = problem->interpolation->mesh;
    const double kpoints =
        mesh[0] ? (double)mesh[0] * (double)mesh[1] * (double)mesh[2] : USUAL_AUTOMATIC_MESH;
    const double bands =
        (double)input->levels.count / systems; /* of a Hamiltonian, which stores one k-point */
    const double of_a_kpoint =
        fs_input_has_hamiltonian(input) ? bands * bands * OF_A_MATRIX_ELEMENT : OF_A_FITTED_KPOINT;
    work += systems * kpoints * of_a_kpoint;
  }
  return work / fs_usable_cores() < OF_STARTING_A_GPU;
}
