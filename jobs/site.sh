# shellcheck shell=bash
# Your cluster's settings. jobs/submit and every job script read this file.

# export SBATCH_ACCOUNT=my-project
# export SBATCH_PARTITION=gpu
# module load openmpi hdf5 cuda

FERMISOLVE=${FERMISOLVE:-$FERMISOLVE_JOBS/../build/fermisolve}

# Starts the job's ranks. Some versions of Slurm do not pass --cpus-per-task on to srun.
launch() {
  srun --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "$FERMISOLVE" "$@"
}
