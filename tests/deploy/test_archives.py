"""What the scanner's archives hold. No Mac runs here, so its programs are read instead."""

import hashlib
import plistlib
import ssl
import struct

import pytest

from tests.deploy.tools import DEPLOY, output
from tests.lab import archives
from tests.lab.programs import need
from tools.build_archives import SYSTEMS

pytestmark = pytest.mark.slow

MACH_O, CPU_TYPES = b"\xcf\xfa\xed\xfe", {"osx-arm64": 0x0100000C, "osx-64": 0x01000007}
LOAD_DYLIB, RPATH, CODE_SIGNATURE = 0xC, 0x8000001C, 0x1D


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_archive_is_small_and_has_its_checksum_and_licences(system, tmp_path):
    archive = archives.archive(system)
    assert archive.stat().st_size < 30e6
    output("sha256sum", "--check", f"{archive.name}.sha256", cwd=archive.parent)
    licences = archives.unpack(system, tmp_path) / "licenses"
    assert {"python", "openssl", "click", "pyyaml"} <= {it.name.rpartition("-")[0] for it in licences.iterdir()}


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_archive_brings_the_public_roots(system, tmp_path):
    (roots,) = archives.unpack(system, tmp_path).rglob("cacert.pem")
    assert ssl.create_default_context(cafile=roots).cert_store_stats()["x509_ca"] > 100


def load_commands(data, wanted):
    offset = 32
    for _ in range(struct.unpack_from("<I", data, 16)[0]):
        kind, size = struct.unpack_from("<II", data, offset)
        if kind == wanted:
            yield data[offset : offset + size]
        offset += size


def names(data, kind):
    return [it[it[8] :].split(b"\0")[0].decode() for it in load_commands(data, kind)]


def signature_holds(data):
    """Whether each page has the hash that the code directory gives it. Apple silicon kills a program otherwise."""
    (command,) = load_commands(data, CODE_SIGNATURE)
    blob = data[struct.unpack_from("<I", command, 8)[0] :]
    directory = blob[struct.unpack_from(">I", blob, 16)[0] :]
    start, _, _, pages, end, size, kind, _, shift = struct.unpack_from(">5I4B", directory, 16)
    digest, page = {1: hashlib.sha1, 2: hashlib.sha256}[kind], 1 << shift
    found = b"".join(digest(data[at : min(at + page, end)]).digest() for at in range(0, end, page))
    return found == directory[start : start + pages * size]


@pytest.mark.parametrize("system", CPU_TYPES)
def test_a_macs_programs_find_their_libraries_and_keep_their_signatures(system, tmp_path):
    root = archives.unpack(system, tmp_path) / "python"
    programs = {path: data for path in root.rglob("*") if path.is_file() and (data := path.read_bytes())[:4] == MACH_O}
    assert {"python3", "_ssl", "pyexpat", "zlib"} <= {path.name.partition(".")[0] for path in programs}
    for path, data in programs.items():
        assert struct.unpack_from("<I", data, 4)[0] == CPU_TYPES[system]
        folders = [it.replace("@loader_path", str(path.parent)) for it in names(data, RPATH) if it.startswith("@")]
        for name in names(data, LOAD_DYLIB):
            beside = {(root / name.replace("@rpath", folder)).resolve() for folder in folders}
            assert name.startswith(("/usr/lib/", "/System/")) or beside & programs.keys(), (path.name, name)
        assert system != "osx-arm64" or signature_holds(data), path.name


def test_the_profile_keeps_the_shipped_job_on():
    job = plistlib.loads((DEPLOY / "scanner/local.sweepwatch.scan.plist").read_bytes())
    (payload,) = plistlib.loads((DEPLOY / "scanner/login-items.mobileconfig").read_bytes())["PayloadContent"]
    assert payload["PayloadType"] == "com.apple.servicemanagement"
    assert payload["Rules"] == [{"RuleType": "Label", "RuleValue": job["Label"]}]


def test_the_scripts_are_posix_shell():
    scripts = [*DEPLOY.glob("scanner/*.sh"), DEPLOY / "scanner/sweepwatch-scan", DEPLOY / "scanner/postinstall"]
    output(need("shellcheck", "apt-get install shellcheck"), *scripts)
