"""The chart, installed and upgraded on a real API server."""

import base64
import json
import random
import re

import pytest

from tests.deploy.test_helm import CHART, INGRESS, LEAST, MONITORING, REPLICAS, helm
from tests.deploy.tools import output, run
from tests.lab.cluster import api_server, program
from tests.lab.programs import ROOT, eventually, free_port
from tests.lab.proxy import running
from tests.lab.server import fetch

pytestmark = pytest.mark.slow

DIGEST = "sha256:" + "ab" * 32


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("cluster")) as environment:
        yield environment


def kubectl(cluster, *args, **options):
    return run(program("kubectl", "kubernetes-client"), *args, env=cluster, **options)


def install(cluster, release, *args):
    """Install or upgrade, and return the spec of sweepwatch's Deployment."""
    output(helm(), "upgrade", "--install", release, CHART, *LEAST, *args, env=cluster)
    return json.loads(kubectl(cluster, "get", f"deployment/{release}-sweepwatch", "-o=json").stdout)["spec"]


def inventory(folder, kib):
    """Its cells are random, so it compresses worse than any real export."""
    cells = base64.b64encode(random.Random(1).randbytes(kib * 1024)).decode()
    rows = "".join(f"{cells[at : at + 31]},{cells[at + 31 : at + 62]}\n" for at in range(0, kib * 1024, 62))
    (folder / "inventory.csv").write_text(f"host,serial\n{rows}"[: kib * 1024])
    return folder / "inventory.csv"


def test_the_inventory_that_the_manual_promises_installs_beside_the_dashboards(cluster, tmp_path):
    promised = int(re.search(r"up to (\d+) KiB", (ROOT / "docs/deploy.md").read_text())[1])
    dashboards = [flag for flag in MONITORING if "dashboards" in flag]
    install(cluster, "inline", f"--set-file=inventory={inventory(tmp_path, promised)}", *dashboards, *INGRESS)


def test_a_larger_inventory_comes_from_a_config_map(cluster, tmp_path):
    created = kubectl(cluster, "create", "configmap", "machines", f"--from-file={inventory(tmp_path, 1000)}")
    assert created.returncode == 0, created.stderr
    volumes = install(cluster, "large", "--set=inventoryConfigMap=machines")["template"]["spec"]["volumes"]
    assert {"configMap": {"name": "machines"}} in volumes[0]["projected"]["sources"]


def test_a_new_image_stops_every_replica_first_and_any_other_change_rolls(cluster, tmp_path):
    (tmp_path / "values.yaml").write_text("image: {tag: 20270201}")
    dated = f"--values={tmp_path}/values.yaml"
    steps = [
        ([dated], ":20270201", "RollingUpdate"),
        (["--set=image.tag=20270201,config=keep_attributes: team"], ":20270201", "RollingUpdate"),
        ([f"--set=image.digest={DIGEST}"], f"@{DIGEST}", "Recreate"),
        ([f"--set=image.tag={DIGEST}"], f"@{DIGEST}", "RollingUpdate"),
    ]
    for flags, version, strategy in steps:
        spec = install(cluster, "upgraded", *REPLICAS, *flags)
        image = spec["template"]["spec"]["containers"][0]["image"]
        assert (image, spec["strategy"]["type"]) == (f"registry.example.com/sweepwatch{version}", strategy)


def test_every_pod_meets_the_restricted_security_standard_and_no_config_map_names_a_hold(cluster):
    install(cluster, "strict", *INGRESS, "--set=config=holds: case-9")
    assert "case-9" not in kubectl(cluster, "get", "configmaps", "-o=json").stdout
    labelled = kubectl(cluster, "label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
    restarted = kubectl(cluster, "rollout", "restart", "deployment", "--selector=app.kubernetes.io/instance=strict")
    assert (labelled.returncode, restarted.stdout.count("restarted"), restarted.stderr) == (0, 3, "")
    assert "would violate" in kubectl(cluster, "create", "deployment", "careless", "--image=example").stderr


def test_traefik_routes_grpc_over_http2_serves_only_tls_and_logs_no_page(cluster, tmp_path):
    """No pod runs here, so this reads the routes that Traefik makes, and sends nothing along them."""
    output(
        helm(), "install", "routed", CHART, *LEAST, *INGRESS, "--namespace=routed", "--create-namespace", env=cluster
    )
    for service, name, number in (("nginx", "http", 8080), ("grpc", "grpc", 8081)):
        labels = {"kubernetes.io/service-name": f"routed-sweepwatch-{service}"}
        pods = {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": service, "namespace": "routed", "labels": labels},
            "addressType": "IPv4",
            "endpoints": [{"addresses": ["192.0.2.1"], "conditions": {"ready": True, "serving": True}}],
            "ports": [{"name": name, "port": number}],
        }
        assert kubectl(cluster, "create", "-f=-", input=json.dumps(pods)).returncode == 0
    port = free_port()
    command = [program("traefik", "traefik"), "--providers.kubernetesingress.namespaces=routed", "--api.insecure"]
    command += [f"--entrypoints.traefik.address=127.0.0.1:{port}", f"--entrypoints.web.address=127.0.0.1:{free_port()}"]
    command += ["--accesslog", "--global.checknewversion=false", "--global.sendanonymoususage=false"]

    def routes():
        reply = fetch(f"http://127.0.0.1:{port}/api/rawdata")
        assert reply.status == 200
        made, found = reply.json(), []
        for name, router in made.get("routers", {}).items():
            if name.endswith("@kubernetes"):
                (server,) = made["services"][f"{router['service']}@kubernetes"]["loadBalancer"]["servers"]
                found.append((server["url"], "tls" in router, router["observability"]["accessLogs"]))
        return sorted(found)

    with running(command, tmp_path / "traefik.log", port, env=cluster):
        *grpc, pages = eventually(routes)
    assert grpc == [("h2c://192.0.2.1:8081", True, True)] * 3
    assert pages == ("http://192.0.2.1:8080", True, False)
