"""A PostgreSQL server of the tests' own."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.lab.programs import free_port, missing, only_in_slow_tests


def installed():
    """The path of the newest pg_ctl, or None."""
    return max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None) or shutil.which("pg_ctl")


class Postgres:
    def __init__(self):
        only_in_slow_tests("PostgreSQL")
        self.bin = Path(installed() or missing("needs PostgreSQL: apt-get install postgresql")).parent
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="sweepwatch-pg-")), free_port()
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "-D", "data", "-U", "tester", "--auth=trust", "--no-sync", "-E", "UTF8", "--locale=C")
        # It cleans up when its input ends, which happens however this process does.
        clean_up = 'read _; "$0" -D "$1/data" -m immediate --wait stop >/dev/null 2>&1; rm -rf "$1"'
        command = ["sh", "-c", clean_up, self.bin / "pg_ctl", self.folder]
        self._janitor = subprocess.Popen(
            command, cwd="/", user=self.user, stdin=subprocess.PIPE, start_new_session=True
        )
        self.start()

    def run(self, program, *args):
        command = [self.bin / program, *args]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += " -c recovery_init_sync_method=syncfs"  # or a start after a crash syncs each test's files in turn
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "--wait", "--timeout=300", "start")

    def stop(self):
        """Without a checkpoint, as in a crash."""
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "--wait", "stop")

    def url(self, name):
        return f"postgresql://tester@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"db_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self._janitor.communicate()
