"""Checks cluster.yaml against Ray's schema, EC2's API model, and moto (a mock of AWS) on loopback."""

import json
import os
import subprocess
import sys

import boto3
import pytest
from botocore.validate import validate_parameters
from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
from ray.autoscaler._private.util import prepare_config, validate_config
from ruamel.yaml import YAML

from tests.helpers import ROOT

AWS_FILE = (ROOT / "cluster.yaml").read_text()
AWS_FILE_WITH_SPOT = AWS_FILE.replace("# InstanceMarketOptions", "InstanceMarketOptions")


def validated_config(text):
    """Return a cluster file's config with Ray's defaults filled in, after checking it against Ray's schema."""
    config = prepare_config(json.loads(json.dumps(YAML(typ="safe").load(text))))
    validate_config(config)
    return config


def instances_of(cloud):
    reservations = cloud.describe_instances()["Reservations"]
    return [instance for reservation in reservations for instance in reservation["Instances"]]


@pytest.fixture
def cloud(aws, monkeypatch):
    monkeypatch.setenv("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")
    monkeypatch.setattr("ray.autoscaler._private.aws.config.time.sleep", lambda _: None)  # Ray waits for IAM.
    return boto3.client("ec2", "us-west-2")


def test_both_files_pass_validation_and_upload_the_same_sources():
    aws = validated_config(AWS_FILE)
    lab = validated_config((ROOT / "examples" / "lab_cluster.yaml").read_text())
    assert aws["file_mounts"] == lab["file_mounts"]
    assert aws["worker_start_ray_commands"] == lab["worker_start_ray_commands"]


def test_the_mounts_leave_out_large_folders_and_include_the_targets_of_links():
    mounted = [(ROOT / source).resolve(strict=True) for source in validated_config(AWS_FILE)["file_mounts"].values()]
    assert not {path.name for path in mounted} & {ROOT.name, ".venv", ".git", "results"}
    for link in (ROOT / "sweeps" / "templates").iterdir():  # Ray fails on a broken link.
        assert any(link.resolve().is_relative_to(path) for path in mounted)


def test_the_launcher_bootstraps_creates_and_terminates_nodes(cloud):
    config = AWSNodeProvider.bootstrap_config(validated_config(AWS_FILE_WITH_SPOT))
    provider = AWSNodeProvider(config["provider"], config["cluster_name"])
    run_instances = cloud.meta.service_model.operation_model("RunInstances").input_shape
    for name, node_type in config["available_node_types"].items():
        # SubnetIds is a key of Ray's, not of EC2's.
        request = {key: value for key, value in node_type["node_config"].items() if key != "SubnetIds"}
        validate_parameters(request | {"MinCount": 1, "MaxCount": 1}, run_instances)
        provider.create_node(node_type["node_config"], {"ray-node-name": name, "ray-node-type": name}, 1)
    lifecycles = {instance["InstanceType"]: instance.get("InstanceLifecycle") for instance in instances_of(cloud)}
    assert lifecycles == {"m6i.xlarge": None, "g5.2xlarge": "spot"}

    (worker,) = cloud.describe_instance_types(InstanceTypes=["g5.2xlarge"])["InstanceTypes"]
    offered = {"CPU": worker["VCpuInfo"]["DefaultVCpus"], "GPU": worker["GpuInfo"]["Gpus"][0]["Count"]}
    assert config["available_node_types"]["gpu_worker"]["resources"] == offered

    provider.terminate_nodes(provider.non_terminated_nodes({}))
    assert {instance["State"]["Name"] for instance in instances_of(cloud)} == {"terminated"}


@pytest.mark.parametrize("commands", ["head_setup_commands", "head_start_ray_commands"])
def test_another_ray_up_updates_the_autoscaler_and_never_unpins_the_image(commands, tmp_path):
    """`--no-restart` runs only the first list of commands, and `--restart-only` only the second."""
    config = validated_config(AWS_FILE)
    autoscalers_file = tmp_path / config["head_start_ray_commands"][-1].rpartition("~/")[2]
    (pin,) = (command for command in config[commands] if "pin-image" in command)
    (tmp_path / "tacl-sweeps").symlink_to(ROOT)

    def upload(max_workers):
        (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config | {"max_workers": max_workers}))

    def run_commands():
        script = f"cloud-init() {{ echo ami-123; }}; export -f cloud-init; {pin}"
        subprocess.run(["bash", "-c", script], env=os.environ | {"HOME": str(tmp_path)}, check=True)

    def seen_by_the_autoscaler():
        seen = json.loads(autoscalers_file.read_text())
        return seen["max_workers"], {kind["node_config"]["ImageId"] for kind in seen["available_node_types"].values()}

    upload(4)
    run_commands()
    upload(9)
    assert seen_by_the_autoscaler() == (4, {"ami-123"})  # Set-up takes minutes, and the autoscaler does not wait.
    run_commands()
    assert seen_by_the_autoscaler() == (9, {"ami-123"})


@pytest.mark.parametrize(("change", "joins"), [((0, 1), True), ((1, 0), False)])
def test_a_worker_may_have_another_patch_of_python(change, joins, tmp_path):
    """In place of `ray`, the node runs the check with which Ray would admit it."""
    head_python = f"3.{sys.version_info.minor + change[0]}.{sys.version_info.micro + change[1]}"
    head = f"{{'ray_version': ray.__version__, 'python_version': '{head_python}'}}"
    check = f"import ray._private.utils; ray._private.utils.check_version_info({head}, 'node')"
    fake = tmp_path / "bin" / "ray"
    fake.parent.mkdir()
    fake.write_text(f'#!/bin/sh\n[ "$1" = stop ] || exec {sys.executable} -c "{check}"\n')
    fake.chmod(0o755)
    env = {"TACL_VENV": str(tmp_path), "RAY_HEAD_IP": "127.0.0.1", "PATH": os.defpath}
    done = subprocess.run(["bash", ROOT / "sweeps/node.sh", "worker"], env=env, capture_output=True, text=True)
    assert (done.returncode == 0) == joins, done.stderr
