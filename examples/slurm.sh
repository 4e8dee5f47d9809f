#!/usr/bin/env bash
#SBATCH --nodes=2 --ntasks-per-node=1 --cpus-per-task=8 --gpus-per-node=1 --time=24:00:00
# Starts Ray on the nodes of a Slurm job, and runs a sweep on it.
# From the top of an installed checkout: sbatch examples/slurm.sh search_spaces/omniglot.yaml
# If the job runs out of time, submit it again and the sweep resumes.
set -euo pipefail
source .venv/bin/activate
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0  # Otherwise Slurm kills `ray start` before that has ended its children.
export RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor  # By default Ray rejects a node with another patch of Python.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN

# Several jobs may share a node. So the head's port and Ray's folder follow from the job, and the system picks the
# other ports, which 0 asks for.
port=$((20000 + SLURM_JOB_ID % 10000))
address="$(hostname --ip-address | cut -d' ' -f1):$port"

# Usage: start_ray NODE_COUNT SRUN_FLAG RAY_FLAG... srun does not inherit --cpus-per-task, so it is passed again.
# The sweep's driver runs beside these job steps, not inside one.
start_ray() {
  srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodes="$1" --ntasks="$1" "$2" \
    ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" --temp-dir="/tmp/ray-$SLURM_JOB_ID" \
    --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0 "${@:3}"
}

start_ray 1 --nodelist="$SLURMD_NODENAME" --head --port="$port" --include-dashboard=false &
head=$!
until ray status --address="$address" &>/dev/null; do
  kill -0 "$head"  # Exit if the head has failed, rather than wait until the time limit.
  sleep 2
done
if ((SLURM_JOB_NUM_NODES > 1)); then
  start_ray $((SLURM_JOB_NUM_NODES - 1)) --exclude="$SLURMD_NODENAME" --address="$address" &
fi
exec python -m sweeps.run "$@" --address "$address"  # With exec, Slurm signals the driver itself and waits for it.
