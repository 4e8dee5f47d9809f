"""cluster.yaml against Ray's schema, EC2's API model, and moto on loopback."""

import json
import os
import subprocess

import boto3
import pytest
from botocore.validate import validate_parameters
from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
from ray.autoscaler._private.util import prepare_config, validate_config
from ruamel.yaml import YAML

from tests.helpers import ROOT

TEXT = (ROOT / "cluster.yaml").read_text()
SPOT = TEXT.replace("# InstanceMarketOptions", "InstanceMarketOptions")


def prepared(text):
    config = prepare_config(json.loads(json.dumps(YAML(typ="safe").load(text))))
    validate_config(config)
    return config


@pytest.fixture
def cloud(aws, monkeypatch):
    monkeypatch.setenv("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")
    monkeypatch.setattr("ray.autoscaler._private.aws.config.time.sleep", lambda _: None)  # it waits for IAM to settle
    return boto3.client("ec2", "us-west-2")


def test_both_files_pass_validation_and_upload_the_same_sources():
    aws, lab = prepared(TEXT), prepared((ROOT / "examples" / "lab_cluster.yaml").read_text())
    assert aws["file_mounts"] == lab["file_mounts"]
    assert aws["worker_start_ray_commands"] == lab["worker_start_ray_commands"]
    mounted = [(ROOT / source).resolve(strict=True) for source in aws["file_mounts"].values()]
    assert not {path.name for path in mounted} & {ROOT.name, ".venv", ".git", "results"}
    for link in (ROOT / "sweeps" / "templates").iterdir():  # Ray stops at a link that leads nowhere
        assert any(link.resolve().is_relative_to(path) for path in mounted)


def test_the_launcher_bootstraps_creates_and_terminates_nodes(cloud):
    config = AWSNodeProvider.bootstrap_config(prepared(SPOT))
    provider = AWSNodeProvider(config["provider"], config["cluster_name"])
    run_instances = cloud.meta.service_model.operation_model("RunInstances").input_shape
    for name, kind in config["available_node_types"].items():
        request = {key: value for key, value in kind["node_config"].items() if key != "SubnetIds"}  # Ray's own key
        validate_parameters(request | {"MinCount": 1, "MaxCount": 1}, run_instances)
        provider.create_node(kind["node_config"], {"ray-node-name": name, "ray-node-type": name}, 1)
    instances = [
        each for reservation in cloud.describe_instances()["Reservations"] for each in reservation["Instances"]
    ]
    assert {each["InstanceType"]: each.get("InstanceLifecycle") for each in instances} == {
        "m6i.xlarge": None,
        "g5.2xlarge": "spot",
    }
    (worker,) = cloud.describe_instance_types(InstanceTypes=["g5.2xlarge"])["InstanceTypes"]
    offered = {"CPU": worker["VCpuInfo"]["DefaultVCpus"], "GPU": worker["GpuInfo"]["Gpus"][0]["Count"]}
    assert config["available_node_types"]["gpu_worker"]["resources"] == offered
    provider.terminate_nodes(provider.non_terminated_nodes({}))
    states = {each["State"]["Name"] for r in cloud.describe_instances()["Reservations"] for each in r["Instances"]}
    assert states == {"terminated"}


def test_the_head_pins_the_workers_to_its_own_image(tmp_path):
    config = prepared(TEXT)
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    script = f"cloud-init() {{ echo ami-123; }}; {config['head_start_ray_commands'][0]}"
    subprocess.run(["bash", "-c", script], env=os.environ | {"HOME": str(tmp_path)}, check=True)
    pinned = json.loads((tmp_path / "ray_bootstrap_config.yaml").read_text())
    assert {kind["node_config"]["ImageId"] for kind in pinned["available_node_types"].values()} == {"ami-123"}
