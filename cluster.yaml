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
head_setup_commands: []
head_start_ray_commands:
  # Pin the workers to the head's own image, so that the head needs no permission to look one up.
  # The edited file contains this command too, and the [m] keeps the pattern from matching itself.
  - sed -i "s|resolve:ss[m]:[^\" ]*|$(cloud-init query ds.meta_data.ami_id)|g" ~/ray_bootstrap_config.yaml
  - bash ~/tacl-sweeps/sweeps/node.sh head
worker_start_ray_commands:
  - bash ~/tacl-sweeps/sweeps/node.sh worker
