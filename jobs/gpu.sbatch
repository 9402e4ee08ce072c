#!/usr/bin/env bash
# One GPU. Its cores read the file, so more of them give more speed.
#SBATCH --job-name=fermisolve
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=00:30:00
set -eo pipefail
# shellcheck source=jobs/common.sh
source "${FERMISOLVE_JOBS:=$SLURM_SUBMIT_DIR/jobs}/common.sh"
launch_with run.backend="${FERMISOLVE_BACKEND:-gpu}"
