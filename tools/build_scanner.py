"""Builds the scan as one file of pure Python, from this checkout and the libraries installed beside it.

Usage: python tools/build_scanner.py [OUTPUT]
"""

import shutil
import subprocess
import sys
import tempfile
import zipapp
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARIES = ("click", "rich", "pyyaml", "python-dateutil", "voluptuous", "prometheus_client")
SERVER_ONLY = ("judge", "receiver", "reports", "server", "store", "templates", "web")
MAIN = """\
import os
import sys

if sys.version_info < (3, 11):
    sys.stderr.write("sweepwatch: the scan needs Python 3.11 or later\\n")
    sys.exit(2)

# Windows fetches a root only when its own TLS needs it, so the archive brings some. Python adds them to the system's.
roots = os.path.join(sys.prefix, "cacert.pem")
if os.path.exists(roots):
    os.environ.setdefault("SSL_CERT_FILE", roots)

from sweepwatch.cli import main

words = sys.argv[1:]
main(words if words[:1] in (["scan"], ["hook"], ["--version"]) else ["scan", *words], prog_name="sweepwatch")
"""


def copy_library(name: str, stage: Path) -> None:
    """Copy a library's Python files, and its dist-info folder, which holds its licence."""
    for file in distribution(name).files or ():
        is_script = file.parts[0] == ".."
        is_metadata = file.parts[0].endswith(".dist-info")
        if is_metadata or (file.suffix == ".py" and not is_script):
            (stage / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.locate(), stage / file)


def compile_all(stage: Path, python: Path) -> None:
    """Add bytecode, which a zip can't cache. Another release of Python passes over these files."""
    options = ["-qb", "-s", stage, "--invalidation-mode", "unchecked-hash"]
    subprocess.run([python, "-I", "-m", "compileall", *map(str, options), stage], check=True)


def build(output: Path, python: Path | None = None) -> None:
    """Write the file. With `python`, it is for a launcher that brings that release, and has no #! line."""
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder)
        left_out = shutil.ignore_patterns("__pycache__", *SERVER_ONLY)
        shutil.copytree(ROOT / "collector/sweepwatch", stage / "sweepwatch", ignore=left_out)
        for name in LIBRARIES:
            copy_library(name, stage)
        compile_all(stage, python or Path(sys.executable))
        (stage / "__main__.py").write_text(MAIN)
        output.parent.mkdir(parents=True, exist_ok=True)
        zipapp.create_archive(stage, output, interpreter=None if python else "/usr/bin/env python3", compressed=True)


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist/sweepwatch-scan.pyz"
    build(path)
    print(f"{path}: {path.stat().st_size / 1e6:.1f} MB")
