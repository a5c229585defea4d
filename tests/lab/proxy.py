"""The files in deploy/proxy, in real nginx and oauth2-proxy. Only ports and paths of the host are changed."""

import contextlib
import json
import os
import re
import socket
import ssl
import subprocess
import sys

from tests.lab.programs import ROOT, eventually, free_port, need
from tests.lab.server import fetch
from tests.lab.tls import private_ca

FILES = ROOT / "deploy/proxy"
CLIENT_ID = "0oa1example"


@contextlib.contextmanager
def running(command, log, port, **options):
    """Run a program, from when it listens on that port."""
    with log.open("a") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)

    def listens():
        if process.poll() is not None:
            raise RuntimeError(log.read_text())
        with socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        eventually(listens)
        yield process
    finally:
        process.terminate()
        process.wait(30)


def with_ports(text, ports):
    return re.sub(rf"\b({'|'.join(map(str, ports))})\b", lambda found: str(ports[int(found[0])]), text)


def nginx(folder, files, port):
    """Run nginx on these texts, by their names. All that it writes goes into the folder."""
    program = need("nginx", "apt-get install nginx")
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in kinds)
    for name, text in files.items():
        text = re.sub(r"(?m)^listen (\d)", r"listen 127.0.0.1:\1", text.replace("/var/log/nginx", str(folder)))
        (folder / name).write_text(text + temporary if name == "upstreams.conf" else text)
    command = [program, "-c", folder / "nginx.conf", "-e", "stderr", "-g", f"daemon off; pid {folder}/pid;"]
    return running(command, folder / "nginx.log", port)


@contextlib.contextmanager
def mock_provider(folder, people, *flags):
    """An OpenID Connect provider, which offers a button for each of these sets of claims. Yields its address."""
    port = free_port()
    command = [sys.executable, "-m", "oidc_provider_mock", f"--port={port}", *flags]
    with running([*command, *(f"--user-claims={json.dumps(claims)}" for claims in people)], folder / "oidc.log", port):
        yield f"http://127.0.0.1:{port}"


class Proxy(contextlib.ExitStack):
    """To `Machine.session` it is a server, whose two OTLP ports are nginx's one. `variables` are for oauth2-proxy."""

    def __init__(self, folder, server, issuer, variables=()):
        super().__init__()
        self.variables = dict(variables)
        self.folder, self.server, self.issuer = folder, server, issuer
        self.port = self.grpc_port = self.http_port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.installations = server.installations

    def __enter__(self):
        folder, server = self.folder, self.server
        (folder / "tls").mkdir()
        self.ca, _ = private_ca(folder)
        (folder / "server.pem").rename(folder / "tls/tls.crt")
        (folder / "server.key").rename(folder / "tls/tls.key")
        self.tls = ssl.create_default_context(cadata=self.ca)
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        ports = {443: self.port, 4317: server.grpc_port, 4318: server.http_port, 9478: server.read_port}
        ports[4180] = free_port()

        (folder / "oauth2-proxy.cfg").write_text(with_ports((FILES / "oauth2-proxy.cfg").read_text(), ports))
        mine = {"OIDC_ISSUER_URL": self.issuer, "CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": "dummy"}
        mine |= {"REDIRECT_URL": f"{self.url}/oauth2/callback", "COOKIE_SECRET": os.urandom(16).hex()}
        asked_for = re.findall(r"(?m)^OAUTH2_PROXY_(\w+)=", (FILES / "oauth2-proxy.env").read_text())
        environment = {f"OAUTH2_PROXY_{name}": mine[name] for name in asked_for} | self.variables
        program = need("oauth2-proxy", "micromamba create -p DIR -c conda-forge oauth2-proxy")
        command = [program, "--config", folder / "oauth2-proxy.cfg"]
        with contextlib.ExitStack() as started:
            started.enter_context(running(command, folder / "oauth2-proxy.log", ports[4180], env=environment))
            files = {file.name: with_ports(file.read_text(), ports) for file in FILES.glob("*.conf")}
            started.enter_context(nginx(folder, files, self.port))
            self.push(started.pop_all())
        return self

    def fetch(self, path, data=None, headers=()):
        return fetch(self.url + path, data, headers, tls=self.tls)

    @property
    def logs(self):
        return "".join((self.folder / name).read_text() for name in ("nginx.log", "access.log", "oauth2-proxy.log"))
