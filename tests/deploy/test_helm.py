import base64
import os
import re
import ssl

import pytest
import trustme
import yaml

from sweepwatch import __version__
from tests.deploy.tools import DASHBOARDS, DEPLOY, image_environment, instructions, output, put, rooted, run, start
from tests.lab.monitoring import Monitoring
from tests.lab.programs import ROOT, eventually, free_port, need
from tests.lab.proxy import nginx, with_ports
from tests.lab.server import JSON, bearer, fetch, sweepwatch

pytestmark = pytest.mark.slow

CHART = DEPLOY / "helm/sweepwatch"
LEAST = ["--set", "image.repository=registry.example.com/sweepwatch,auth.secret=tokens"]
REPLICAS = ["--set", "replicas=3,postgres.secret=database"]
TLS = ["--set", "tls.secret=certificate,tls.clientCaSecret=machines,tls.readPort=true"]
MONITORING = [
    "--set=serviceMonitor.enabled=true,serviceMonitor.tlsConfig.serverName=sweepwatch.example.com",
    f"--set-file=prometheusRule.rules={ROOT}/alerts/rules.yml",
    *(f"--set-file=dashboards.files.{name}={ROOT}/dashboards/{name}.json" for name in DASHBOARDS),
]
INGRESS = [
    "--set=ingress.enabled=true,ingress.host=sweepwatch.example.com,ingress.tlsSecret=certificate",
    "--set=ingress.trustedProxies={127.0.0.1},ingress.oauth2Proxy.secret=provider",
    "--set=auth.signIn.issuer=https://example.okta.com,auth.signIn.audience=0oa1example",
    "--set=auth.signIn.jwks_url=http://127.0.0.1:1/keys,auth.signIn.readers={helpdesk}",
    f"--set-file=ingress.nginx.config={DEPLOY}/proxy/nginx.conf",
    f"--set-file=ingress.oauth2Proxy.config={DEPLOY}/proxy/oauth2-proxy.cfg",
]
CONFIG = """\
policy: {period_days: 14}
groups:
  - {name: "{{ norway }}", match: {country: NO}}
inventory: inventory.csv
limits: {request_bytes: 20971520}  # no line break follows"""


def helm():
    return need("helm", "micromamba create -p DIR -c conda-forge kubernetes-helm")


def render(*args, release="fleet"):
    return [it for it in yaml.safe_load_all(output(helm(), "template", release, CHART, *LEAST, *args)) if it]


def every(kind, objects):
    return [it for it in objects if it["kind"] == kind]


def one(kind, objects):
    (found,) = every(kind, objects)
    return found


def pod(objects):
    return one("Deployment", objects)["spec"]["template"]


def selects(selector, metadata):
    return selector.items() <= metadata["labels"].items()


@pytest.mark.parametrize("args", [[], [*REPLICAS, *TLS, *MONITORING], INGRESS], ids=["least", "most", "ingress"])
def test_the_chart_passes_lint(args):
    output(helm(), "lint", "--strict", CHART, *LEAST, *args)


def test_the_pod_runs_this_release_as_the_images_user_and_without_privileges():
    spec = pod(render())["spec"]
    (container,) = spec["containers"]
    assert container["image"] == f"registry.example.com/sweepwatch:{__version__}"
    assert "{runAsUser}:{runAsGroup}".format(**spec["securityContext"]) == instructions("USER")[-1][0]
    assert [str(port["containerPort"]) for port in container["ports"]] == instructions("EXPOSE")[0]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert not spec["automountServiceAccountToken"]


def test_on_sqlite_one_pod_at_a_time_uses_a_volume_that_outlives_the_release():
    objects = render()
    claim = one("PersistentVolumeClaim", objects)["metadata"]
    assert one("Deployment", objects)["spec"]["strategy"] == {"type": "Recreate"}
    assert claim["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert {"name": "data", "persistentVolumeClaim": {"claimName": claim["name"]}} in pod(objects)["spec"]["volumes"]
    assert not every("PodDisruptionBudget", objects)


def test_on_postgres_an_upgrade_or_a_drain_leaves_replicas_serving():
    from sweepwatch.server.run import GRACE

    objects = render(*REPLICAS)
    spec, budget = pod(objects)["spec"], one("PodDisruptionBudget", objects)["spec"]
    (container,) = spec["containers"]
    assert one("Deployment", objects)["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert budget["maxUnavailable"] == 1
    assert selects(budget["selector"]["matchLabels"], pod(objects)["metadata"])
    assert container["env"][0]["valueFrom"] == {"secretKeyRef": {"name": "database", "key": "uri"}}
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert spec["terminationGracePeriodSeconds"] > pause + 2 * GRACE  # the two transports stop in turn
    assert not every("PersistentVolumeClaim", objects)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("replicas=2", "can't share SQLite"),
        ("replicaCount=2", "replicaCount"),
        ("postgres.url=x", "url"),
        ("image.repository=", "set image.repository"),
        ("auth.secret=", "set auth.secret"),
        ("tls.clientCaSecret=machines", "need tls.secret"),
        ("tls.secret=a,tls.readPort=true,serviceMonitor.enabled=true", "needs serviceMonitor.tlsConfig"),
        ("ingress.enabled=true", "the Ingress needs"),
        ("inventory=a,inventoryConfigMap=b", "either inventory or"),
        ("image.digest=latest", "digest"),
        ("config=auth:", "leave auth out"),
        ("config=sweepwatch.yaml", "--set-file"),
        ("prometheusRule.rules=alerts/rules.yml", "--set-file"),
        ("dashboards.files.fleet=dashboards/fleet.json", "--set-file"),
    ],
)
def test_values_that_would_not_work_are_refused_by_name(setting, message):
    result = run(helm(), "template", CHART, *LEAST, "--set", setting)
    assert result.returncode != 0
    assert message in result.stderr


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_the_real_server_runs_on_what_the_chart_renders(tls, serve, monkeypatch, tmp_path):
    (tmp_path / "config").write_text(CONFIG)
    (tmp_path / "inventory").write_text("\ufeffhost;country\r\nlab-07;NO\r\n")
    files = [f"--set-file={name}={tmp_path / name}" for name in ("config", "inventory")]
    objects = render(*files, "--set=auth.holdTokens=true", *(TLS if tls else INGRESS[2:4]))
    ca, client = trustme.CA(), ssl.create_default_context()
    pem = ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
    sources = {
        **{
            found["metadata"]["name"]: {name: base64.b64decode(content) for name, content in found[key].items()}
            for found, key in ((one("Secret", objects), "data"), (one("ConfigMap", objects), "binaryData"))
        },
        "tokens": {"ingest.tokens": "write", "read.tokens": "read", "hold.tokens": "hold"},
        "certificate": {"tls.crt": pem, "tls.key": pem},
        "machines": {"ca.crt": ca.cert_pem.bytes()},
    }
    (container,) = pod(objects)["spec"]["containers"]
    volumes = {volume["name"]: volume for volume in pod(objects)["spec"]["volumes"]}
    for mount in container["volumeMounts"]:
        volume = volumes[mount["name"]]
        projected = [
            named["name"] for part in volume.get("projected", {}).get("sources", ()) for named in part.values()
        ]
        for source in [volume["secret"]["secretName"]] if "secret" in volume else projected:
            for name, content in sources[source].items():
                put(tmp_path, f"{mount['mountPath']}/{name}", content)

    command, *flags = container["args"]
    checked = sweepwatch("check-config", rooted(tmp_path, flags[0]))
    assert (command, checked.returncode) == ("serve", 0), checked.stderr
    ca.configure_trust(client)
    ca.issue_cert("laptop").configure_cert(client)
    environment = image_environment() | {it["name"]: it["value"] for it in container["env"]}
    server = start(serve, monkeypatch, tmp_path, environment, flags, tls=client, read_token="read")

    assert server.http_url.startswith("https" if tls else "http:")
    assert [server.post({}, token=token).status for token in ("write", None)] == [200, 401]
    assert [(it["host"], it["group"]) for it in server.settle().installations()] == [("lab-07", "{{ norway }}")]
    assert fetch(f"{server.read_url}/connect", headers=bearer("hold"), tls=client).status == 200
    assert ("Sign-in" in checked.stdout) is not tls
    for kind in ("startup", "liveness", "readiness"):
        probe = container[f"{kind}Probe"]["httpGet"]
        url = f"{probe['scheme'].lower()}://127.0.0.1:{server.read_port}{probe['path']}"
        assert fetch(url, tls=client).status == 200


def test_a_new_configuration_restarts_the_pods():
    first, second = (pod(render(f"--set=config=keep_attributes: {name}")) for name in ("team", "site"))
    assert first["metadata"]["annotations"] != second["metadata"]["annotations"]


def test_where_the_chart_is_only_rendered_an_upgrade_can_be_told_to_stop_every_replica():
    assert one("Deployment", render(*REPLICAS, "--set=recreate=true"))["spec"]["strategy"] == {"type": "Recreate"}


def test_each_service_selects_one_deployment_and_the_ingress_leads_only_to_nginx():
    objects = render(*INGRESS, release="x" * 53)
    pods = [deployment["spec"]["template"] for deployment in every("Deployment", objects)]
    programs = {}
    for service in every("Service", objects):
        (selected,) = (found for found in pods if selects(service["spec"]["selector"], found["metadata"]))
        (container,) = selected["spec"]["containers"]
        assert {port["targetPort"] for port in service["spec"]["ports"]} <= {
            port["name"] for port in container["ports"]
        }
        programs[service["metadata"]["name"]] = container["name"]
    assert (len(programs), max(map(len, programs)) <= 63) == (5, True)
    paths = [path for ingress in every("Ingress", objects) for path in ingress["spec"]["rules"][0]["http"]["paths"]]
    assert {programs[path["backend"]["service"]["name"]] for path in paths} == {"nginx"}


def test_real_nginx_runs_on_what_the_chart_renders_and_sees_the_client_behind_the_controller(serve, tmp_path):
    objects, server, http_port, grpc_port = render(*INGRESS), serve(), free_port(), free_port()
    (files,) = (found["data"] for found in every("ConfigMap", objects) if "nginx.conf" in found["data"])
    assert files["nginx.conf"] == (DEPLOY / "proxy/nginx.conf").read_text()
    ports = {4317: server.grpc_port, 4318: server.http_port, 4180: free_port()}
    for service in every("Service", objects):
        for number in ports.keys() & {port["port"] for port in service["spec"]["ports"]}:
            inside, here = f"server {service['metadata']['name']}:{number};", f"server 127.0.0.1:{ports[number]};"
            files["upstreams.conf"] = files["upstreams.conf"].replace(inside, here)
    assert files["upstreams.conf"].count("127.0.0.1") == 3
    files["listen.conf"] = with_ports(files["listen.conf"], {8080: http_port, 8081: grpc_port})
    with nginx(tmp_path, files, http_port):
        assert fetch(f"http://127.0.0.1:{http_port}/v1/logs", b"{}", {"Content-Type": JSON}).status == 200
        server.grpc_port = grpc_port
        assert server.call(b"")[0] == "OK"
        forwarded = {"X-Forwarded-For": "192.0.2.1, 192.0.2.7"}  # the client wrote the first
        assert fetch(f"http://127.0.0.1:{http_port}/metrics", headers=forwarded).status == 404
        eventually(lambda: " 192.0.2.7 404 " in (tmp_path / "access.log").read_text())


def test_nginx_starts_on_the_buffers_that_ingress_nginx_makes_of_the_annotations(tmp_path):
    """Its release 1.13.0 writes these three directives, with these defaults."""
    for ingress in every("Ingress", render(*INGRESS)):
        given = {name.rpartition("/")[2]: value for name, value in ingress["metadata"]["annotations"].items()}
        size, busy = given.get("proxy-buffer-size", "4k"), given.get("proxy-busy-buffers-size", "8k")
        port = free_port()
        buffers = f"proxy_buffer_size {size}; proxy_buffers 4 {size}; proxy_busy_buffers_size {busy};"
        server = f"server {{\nlisten {port}; {buffers} return 204; }}"
        main = f"events {{}} http {{ include upstreams.conf; access_log off; {server} }}"
        with nginx(tmp_path, {"nginx.conf": main, "upstreams.conf": ""}, port):
            assert fetch(f"http://127.0.0.1:{port}/").status == 204


def test_the_proxys_images_have_the_published_security_fixes_and_are_those_of_the_compose_stack():
    pods = [deployment["spec"]["template"]["spec"] for deployment in every("Deployment", render(*INGRESS))]
    images = {spec["containers"][0]["name"]: spec["containers"][0]["image"] for spec in pods}
    compose = yaml.safe_load((DEPLOY / "compose/proxy.yaml").read_text().replace("!override", ""))
    for name, fixed_in in {"nginx": (1, 30, 5), "oauth2-proxy": (7, 15, 6)}.items():
        assert images[name] == compose["services"][name]["image"]
        assert tuple(map(int, images[name].rpartition(":")[2].lstrip("v").split("."))) >= fixed_in


def test_a_load_balancer_exposes_the_otlp_ports_only():
    objects = render("--set", "service.type=LoadBalancer")
    services = [it["spec"] for it in every("Service", objects)]
    ports = {it.get("type"): [port["port"] for port in it["ports"]] for it in services}
    assert ports == {"LoadBalancer": [4317, 4318], None: [9478]}
    assert all(selects(it["selector"], pod(objects)["metadata"]) for it in services)


def test_the_longest_release_name_gives_valid_and_distinct_service_names():
    names = {it["metadata"]["name"] for it in every("Service", render(release="x" * 53))}
    assert [len(name) <= 63 for name in names] == [True, True]


def test_prometheus_scrapes_the_read_port_under_the_job_name_that_the_rules_expect():
    objects = render(*MONITORING)
    monitor = one("ServiceMonitor", objects)["spec"]
    (service,) = (it for it in every("Service", objects) if selects(monitor["selector"]["matchLabels"], it["metadata"]))
    assert service["metadata"]["labels"][monitor["jobLabel"]] == "sweepwatch"
    assert [port["name"] for port in service["spec"]["ports"]] == [it["port"] for it in monitor["endpoints"]]


def test_prometheus_can_scrape_with_the_token_that_the_manuals_recipe_makes(serve, tmp_path):
    """prometheus-operator copies the Secret's bytes into `credentials`, untrimmed."""
    recipe = re.search(
        r"^openssl rand.*?sweepwatch-tokens.*?[^\\]$", (ROOT / "docs/deploy.md").read_text(), re.S | re.M
    )
    script = 'kubectl() { printf "%s\\n" "$@"; }\n' + recipe[0]
    words = output("sh", "-ec", script, env={"HOME": str(tmp_path), "PATH": os.environ["PATH"]}).splitlines()
    files = [word.rpartition("=") for word in words if str(tmp_path) in word]
    secret = {key or os.path.basename(path): tmp_path / path for key, _, path in files}
    key = one("ServiceMonitor", render(*MONITORING))["spec"]["endpoints"][0]["authorization"]["credentials"]["key"]
    server = serve(f"auth: {{read_tokens_file: {secret['read.tokens']}}}")
    with Monitoring(tmp_path, major=3) as monitoring:
        scrape = {"authorization": {"credentials": secret[key].read_text()}}
        prometheus = monitoring.prometheus({"sweepwatch": [server.read_url]}, scrape=scrape)
        eventually(lambda: prometheus.query("sweepwatch_build_info"))
    assert fetch(f"{server.read_url}/metrics").status == 401


def test_the_rules_and_dashboards_arrive_unchanged():
    objects = render(*MONITORING)
    assert one("PrometheusRule", objects)["spec"] == yaml.safe_load((ROOT / "alerts/rules.yml").read_text())
    maps = [it["data"] for it in every("ConfigMap", objects) if "grafana_dashboard" in it["metadata"]["labels"]]
    assert {name: text for data in maps for name, text in data.items()} == {
        f"sweepwatch-{name}.json": (ROOT / f"dashboards/{name}.json").read_text() for name in DASHBOARDS
    }
