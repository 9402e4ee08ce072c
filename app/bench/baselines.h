/* Kernels that only the benchmark runs. */
#ifndef FS_BASELINES_H
#define FS_BASELINES_H

#include "app/synthetic.h"
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fills levels[systems][length], and weights of the same shape unless that is NULL. Within a system the
 * levels repeat after `period`. */
cudaError_t fs_launch_fill(const fs_recipe *recipe, int64_t period, double *levels, double *weights);

/* Fills levels[frames][length] with a trajectory of the spectrum. */
cudaError_t fs_launch_fill_frames(const double *spectrum, int64_t length, int64_t frames, double *levels);

/* Sums `count` doubles, an even number, reading each once. */
cudaError_t fs_launch_read_once(const double *values, int64_t count, double *sum, cudaStream_t stream);

/* The naive port's kernel: one block bisects to 1e-7 around answer[0], and leaves mu and the energy in
 * answer. */
cudaError_t fs_launch_naive(const double *levels, int length, double electrons, double kT, double *answer,
                            cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
