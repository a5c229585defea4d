"""Builds the scanner with its own Python, from conda-forge, for machines that have none. Needs micromamba."""

import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

import click

from sweepwatch import __version__
from tools import build_scanner

ROOT = Path(__file__).resolve().parents[1]
PYTHON = "3.13"
OLDEST_SYSTEMS = {"CONDA_OVERRIDE_OSX": "11.0", "CONDA_OVERRIDE_GLIBC": "2.17"}
TAG = PYTHON.replace(".", "")
WINDOWS = "win-64"
POSIX_SCRIPTS = ("sweepwatch-scan", "job.sh", "install.sh", "remove.sh", "result.sh", "check.sh")
SYSTEMS = {  # what each takes from deploy/scanner
    "linux-64": (*POSIX_SCRIPTS, "sweepwatch-scan.service", "sweepwatch-scan.timer"),
    "osx-arm64": (*POSIX_SCRIPTS, "local.sweepwatch.scan.plist"),
    "osx-64": (*POSIX_SCRIPTS, "local.sweepwatch.scan.plist"),
    WINDOWS: ("job.cmd", "install.ps1", "remove.ps1", "result.ps1", "check.ps1", "sweepwatch-scan.xml"),
}
UNUSED_EXTENSION = r"_test|_ctypes_test|_?xx|_tkinter|_sqlite|_curses|readline|_dbm|_bz2|_lzma|_uuid"
UNUSED_MODULE = r"test/|idlelib|tkinter|turtle|ensurepip|venv|pydoc_data|unittest|sqlite3|curses|site-packages|config-"
POSIX_FILES = (
    rf"bin/python{PYTHON}|lib/python{PYTHON}/lib-dynload/(?!{UNUSED_EXTENSION}).*|ssl/cacert\.pem"
    r"|lib/lib(crypto|ssl|expat|ffi|mpdec|z)\.(so\.\d+|\d+\.dylib)"
)
WINDOWS_FILES = (
    rf"python\.exe|(python{TAG}|vcruntime140|vcruntime140_1|zlib)\.dll|DLLs/(?!{UNUSED_EXTENSION}).*\.pyd"
    r"|Library/bin/(ffi-8|lib(crypto|ssl|expat|mpdec)[\w-]*)\.dll|Library/ssl/cacert\.pem"
)


def fetch_python(system: str | None, cache: Path) -> Path:
    """Return the folder of CPython for that system, or with None for this one. It is fetched once for each cache."""
    prefix = cache / (system or "host")
    if (prefix / "fetched").exists():
        return prefix
    shutil.rmtree(prefix, ignore_errors=True)
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix), "--channel", "conda-forge"]
    variables = {**os.environ, "MAMBA_ROOT_PREFIX": str(cache / "mamba")}
    if system:
        command += ["--platform", system]
        variables |= OLDEST_SYSTEMS
    subprocess.run([*command, f"python={PYTHON}"], check=True, env=variables)
    (prefix / "fetched").touch()
    return prefix


def package_files(prefix: Path) -> Iterator[tuple[str, Path, str]]:
    """Yield each file's package, that package's folder in the cache, and the file's name.

    The copies in `prefix` won't do: the installer writes its path into them, which breaks a Mac's signatures.
    """
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        folder = Path(package["link"]["source"])
        for name in package["files"]:
            if (folder / name).is_file():
                yield f"{package['name']}-{package['version']}", folder, name


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def add_python(system: str, stage: Path, cache: Path, compiler: Path) -> None:
    """Add the interpreter, the libraries that it loads, and its standard modules as one zip of bytecode."""
    home = stage / "python"
    if system == WINDOWS:
        binaries, modules_folder, zip_folder = WINDOWS_FILES, "Lib/", home
    else:
        binaries, modules_folder, zip_folder = POSIX_FILES, f"lib/python{PYTHON}/", home / "lib"
    with tempfile.TemporaryDirectory() as modules:
        for package, folder, name in package_files(fetch_python(system, cache)):
            if re.fullmatch(binaries, name):
                copy(folder / name, home / name.replace("Library/bin", "DLLs").removeprefix("Library/ssl/"))
                shutil.copytree(folder / "info/licenses", stage / "licenses" / package, dirs_exist_ok=True)
            elif module := re.fullmatch(rf"{modules_folder}(?!{UNUSED_MODULE})(.*\.py)", name):
                copy(folder / name, Path(modules, module[1]))
        build_scanner.compile_all(Path(modules), compiler)
        for source in list(Path(modules).rglob("*.py")):
            source.unlink()
        shutil.make_archive(str(zip_folder / f"python{TAG}"), "zip", modules)
    if system == "linux-64" and shutil.which("strip"):  # 10 MB of debug symbols. A strip for another CPU leaves them
        subprocess.run(["strip", "--strip-debug", home / f"bin/python{PYTHON}"], check=False)
    if system == WINDOWS:  # with this file, Python heeds no registry key, variable or site-packages
        (home / f"python{TAG}._pth").write_text(f"python{TAG}.zip\nDLLs\n")


def add_licences(library_name: str, stage: Path) -> None:
    library = distribution(library_name)
    for file in library.files or ():
        if re.search(r"\.dist-info/.*(LICEN[CS]E|COPYING|NOTICE)", str(file)):
            copy(Path(file.locate()), stage / "licenses" / f"{library_name}-{library.version}" / file.name)


def add_scanner(system: str, stage: Path, compiler: Path) -> None:
    program = stage / "sweepwatch-scan.pyz"
    build_scanner.build(program, compiler)
    for library_name in build_scanner.LIBRARIES:
        add_licences(library_name, stage)
    if system == WINDOWS:  # a hook is started without a shell, so a .cmd won't do. This is the launcher that pip uses
        launcher = Path(str(distribution("distlib").locate_file("distlib/t64.exe"))).read_bytes()
        python = b"#!<launcher_dir>\\python\\python.exe -I -X utf8\n"
        program.with_suffix(".exe").write_bytes(launcher + python + program.read_bytes())
        program.unlink()
        add_licences("distlib", stage)


def add_scripts(system: str, stage: Path) -> None:
    for name in SYSTEMS[system]:
        copy(ROOT / "deploy/scanner" / name, stage / name)
    for name in ("scan.env", "policy.yaml"):
        copy(ROOT / "deploy/scanner" / name, stage / "examples" / name)
    (stage / "version.txt").write_text(f"{__version__}\n")


def build(system: str, output: Path, cache: Path) -> Path:
    """Write one system's archive and its checksum into `output`, and return the archive's path."""
    compiler = fetch_python(None, cache) / "bin/python"
    name = f"sweepwatch-scan-{system}"
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder, name)
        add_python(system, stage, cache, compiler)
        add_scanner(system, stage, compiler)
        add_scripts(system, stage)
        for path in (stage, *stage.rglob("*")):
            is_executable = path.stat().st_mode & stat.S_IXUSR
            path.chmod(0o755 if is_executable else 0o644)
        form = "zip" if system == WINDOWS else "gztar"
        archive = Path(shutil.make_archive(str(output / name), form, folder, name, owner="root", group="root"))
    Path(f"{archive}.sha256").write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")
    return archive


@click.command(help=__doc__)
@click.argument("systems", nargs=-1, type=click.Choice(list(SYSTEMS)))
@click.option("--output", type=Path, default=ROOT / "dist")
@click.option("--cache", type=Path, help="Keep the downloads here. Without it, each build takes the newest Python.")
def main(systems: tuple[str, ...], output: Path, cache: Path | None) -> None:
    if not shutil.which("micromamba"):
        raise click.ClickException("micromamba is needed, to fetch Python from conda-forge")
    with tempfile.TemporaryDirectory() as scratch:
        for system in systems or SYSTEMS:
            archive = build(system, output.absolute(), (cache or Path(scratch)).absolute())
            print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
