#!/usr/bin/env bash
# Several nodes with one GPU per rank. Keep ntasks-per-node equal to gpus-per-node.
#SBATCH --job-name=fermisolve
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=00:30:00
set -eo pipefail
# shellcheck source=jobs/common.sh
source "${FERMISOLVE_JOBS:=$SLURM_SUBMIT_DIR/jobs}/common.sh"
launch_with run.backend="${FERMISOLVE_BACKEND:-gpu}"
