# A Ray cluster on AWS: a CPU head, and GPU workers that are launched when runs are waiting.
# Start it with `ray up cluster.yaml`. See docs/cluster.md.
cluster_name: tacl-sweeps
max_workers: 4
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  cache_stopped_nodes: false  # Terminate nodes. A stopped node's disk still costs money.

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # The head hosts the driver and MLflow, and computes no runs.
    node_config:
      InstanceType: m6i.xlarge
      # torch is built for CUDA 13, which needs NVIDIA's driver 580 or later.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3, DeleteOnTermination: true}
  gpu_worker:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      # InstanceMarketOptions: {MarketType: spot}  # Uncomment this line for spot workers.

# The paths are listed one by one, because Ray reads every file below a mount, even the excluded ones.
file_mounts:
  ~/tacl-sweeps/tacl: ./tacl
  ~/tacl-sweeps/sweeps: ./sweeps
  ~/tacl-sweeps/search_spaces: ./search_spaces
  ~/tacl-sweeps/cluster.yaml: ./cluster.yaml
  ~/tacl-sweeps/pyproject.toml: ./pyproject.toml
  ~/tacl-sweeps/constraints.txt: ./constraints.txt
  ~/tacl-sweeps/README.md: ./README.md
rsync_exclude: [__pycache__]

setup_commands:
  - sudo apt-get update -q && sudo apt-get -o DPkg::Lock::Timeout=600 install -yq python3-venv tmux
  - bash ~/tacl-sweeps/sweeps/node.sh install
head_setup_commands:
  # The autoscaler reads a copy of this file that names the head's own image, so it needs no permission to look one up.
  # It is a copy because `ray up` overwrites the original, and the autoscaler ends workers whose image has changed.
  - &pin_image bash ~/tacl-sweeps/sweeps/node.sh pin-image
head_start_ray_commands:
  - *pin_image  # `ray up --restart-only` skips the set-up commands, and `--no-restart` skips these.
  - bash ~/tacl-sweeps/sweeps/node.sh head ~/ray_pinned_config.yaml
worker_start_ray_commands:
  - bash ~/tacl-sweeps/sweeps/node.sh worker
