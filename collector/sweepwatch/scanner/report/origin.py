"""Who is reporting: the machine's name and ids, and the installation's id, as Claude Code gives them."""

import contextlib
import os
import re
import socket
import sys
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from sweepwatch.errors import Problem
from sweepwatch.evidence import hardware_id, host_label
from sweepwatch.scanner.json_keys import find_keys
from sweepwatch.scanner.places.targets import Target
from sweepwatch.scanner.system import registry
from sweepwatch.scanner.system.folders import open_file

LINUX_IDS = {
    "host.id": ("/etc/machine-id", "/var/lib/dbus/machine-id"),
    "host.serial": ("/sys/class/dmi/id/product_serial",),
}
IOREG = ("/usr/sbin/ioreg", "-rd1", "-c", "IOPlatformExpertDevice")
USER_ID = re.compile(rb'"userID"\s{0,99}:\s{0,99}"([!#-\[\]-~]{1,256})"')
CHUNK_BYTES = 256 * 1024
MAX_ID_FILE_BYTES = 256 * 1024 * 1024


def pairs(variable: str) -> dict[str, str]:
    """Parse a variable of the form key=value,key=value. No message quotes it, since it can hold a token."""
    items = [item.partition("=") for item in os.environ.get(variable, "").split(",") if item.strip()]
    if not all(key.strip() and equals for key, equals, _ in items):
        raise Problem(f"{variable} must have the form key=value,key=value")
    return {key.strip(): unquote(value.strip()) for key, _, value in items}


def resource() -> dict[str, str]:
    """Return the attributes that Claude Code sends too, so that a scan falls into its group and under its host."""
    given = {key: value for key, value in pairs("OTEL_RESOURCE_ATTRIBUTES").items() if key != "user.id"}
    if not host_label(given.get("host.name", "")):
        given["host.name"] = socket.gethostname()
    for name, value in _hardware_ids().items():
        if hardware_id(value) and not hardware_id(given.get(name, "")):
            given[name] = value.strip()
    return {"os.type": "windows" if sys.platform == "win32" else sys.platform, **given}


def _hardware_ids() -> dict[str, str]:
    """Return those that this user may read. On Linux, only root can read the serial number."""
    found: dict[str, str] = {}
    if sys.platform == "win32":
        import ctypes

        table = ctypes.create_string_buffer(2**20)
        size = ctypes.windll.kernel32.GetSystemFirmwareTable(int.from_bytes(b"RSMB"), 0, table, len(table))
        found["host.serial"] = smbios_serial(table.raw[8:size])
        with contextlib.suppress(OSError):
            guid, _ = registry.value(rf"{registry.MACHINE}\SOFTWARE\Microsoft\Cryptography", "MachineGuid")
            found["host.id"] = str(guid)
    elif sys.platform == "darwin":
        import subprocess

        with contextlib.suppress(OSError, subprocess.SubprocessError):
            text = subprocess.check_output(IOREG, timeout=20, errors="replace")
            values = dict(re.findall(r'"IOPlatform(\w+)" = "(.*)"', text))
            found = {"host.id": values.get("UUID", ""), "host.serial": values.get("SerialNumber", "")}
    else:
        for name, paths in LINUX_IDS.items():
            for path in paths:
                with contextlib.suppress(OSError):
                    found.setdefault(name, Path(path).read_text(errors="replace"))
    return found


def smbios_serial(table: bytes) -> str:
    """Find the serial number in the firmware's table.

    Each structure there is a type, a length, fields and strings. In type 1, byte 7 numbers the serial's string.
    """
    while len(table) > 7 and table[1] >= 4:
        kind, length = table[0], table[1]
        strings, _, rest = table[length:].partition(b"\0\0")
        if kind == 1:
            by_number = dict(enumerate(strings.split(b"\0"), 1))
            return by_number.get(table[7], b"").decode(errors="replace")
        table = rest
    return ""


def user_id(target: Target) -> str | None:
    """Return the id from the file that was written last. The client leaves a stale one behind when it changes files."""
    ids = []
    for path in target.id_files:
        with contextlib.suppress(OSError), open_file(path, target.home) as file:
            if found := _top_level_id(file):
                ids.append((os.fstat(file.fileno()).st_mtime, found))
    if not ids:
        return None
    _, newest = max(ids)
    return newest


def _top_level_id(file: BinaryIO) -> str | None:
    chunks = islice(iter(partial(file.read, CHUNK_BYTES), b""), MAX_ID_FILE_BYTES // CHUNK_BYTES)
    return next((key.match[1].decode() for key in find_keys(USER_ID, chunks) if key.depth == 1), None)
