"""Puts the configuration, the tokens and the certificate in force: all of them, or none.

1. Every file is read and checked. A mistake changes nothing.
2. One transaction stores the policy, the waivers, the holds and the inventory. A failure changes nothing.
3. The tokens, the certificate and the limits are swapped in memory, which can't fail.
4. The rest is stored: the webhooks and the inventory's details. A reload tries that until the store takes it.

A message about these files can quote a hold's name, its period or a held machine, and the log must show none of
them. So where there are holds, the log only says where to look.
"""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from sweepwatch.config import Config
from sweepwatch.config.document import MAX_MIB
from sweepwatch.config.files import read_lines
from sweepwatch.config.read import completed, read_config
from sweepwatch.errors import Problem, describe_failure
from sweepwatch.notify.send import Notifier
from sweepwatch.receiver.intake import Intake
from sweepwatch.server.health import Health
from sweepwatch.server.options import Options
from sweepwatch.server.read_port import ReadPort
from sweepwatch.server.tls import Tls
from sweepwatch.store import Database, StoreError
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.configuration.save import UNFINISHED, Committed, Parts, commit_config, finish_config
from sweepwatch.store.database import BadData
from sweepwatch.text import counted
from sweepwatch.times import MINUTE
from sweepwatch.worker import Worker, WorkerLost

log = logging.getLogger("sweepwatch")

SETTLE_SECONDS = 0.5
MAX_SETTLE_TRIES = 20
MENTIONS_HOLDS = re.compile(r"(?i)\bholds?\b[\"' ]*:|min_period_days")  # also in a file that does not parse
WITHHELD = "The log leaves out what could name a hold: run `sweepwatch check-config`"

CallSaver = Callable[..., Awaitable[Any]]  # it is given a method of _Saver, and that method's arguments


@dataclass
class Reloader:
    config: Config
    options: Options
    tls: Tls | None
    database: Database
    intake: Intake
    read_port: ReadPort
    notifier: Notifier
    health: Health
    loaded: Parts | None = None  # what this process last stored

    async def load(self) -> None:
        """Put the first configuration in force. Any failure ends the start."""
        with self._saver(self.config) as call:
            await self._commit(call, self.config)
            await self._finish(call)

    async def reload(self) -> None:
        """Read the files again, and log what came of it."""
        committed = False
        try:
            config = await asyncio.to_thread(read_again, self.options.config, self.config)
            with self._saver(config) as call:
                await self._commit(call, config)
                committed = True
                await self._finish_when_the_store_can(call)
        except Exception as error:
            self.health.reloaded.set(0)
            why = str(error) if isinstance(error, Problem | WorkerLost | OSError) else describe_failure(error)
            if committed and self.loaded:
                self.loaded = self.loaded._replace(inventory=UNFINISHED)
                log.error("the new configuration is in force, but reload again to store the rest of it: %s", why)
            else:
                log.error("the old configuration stays in force: %s", why)
        else:
            log.info("the configuration is reloaded")

    @contextmanager
    def _saver(self, config: Config) -> Iterator[CallSaver]:
        """An inventory gets a process of its own, whose memory goes with it. Without one, a thread will do."""
        if config.inventory_exports:
            with closing(Worker(partial(_Saver.open, self.database.location), patience=10 * MINUTE)) as worker:
                yield worker.call
        else:
            saver = _Saver(self.database)
            yield lambda method, *args: asyncio.to_thread(method, saver, *args)

    async def _commit(self, call: CallSaver, config: Config) -> None:
        """Take steps 1 to 3."""
        ingest_tokens, gate = self.options.access(config)
        certificate = self.tls.read_files() if self.tls else None
        committed: Committed = await call(_Saver.commit, config, self.loaded)
        self.config, self.loaded = config, committed.parts
        if self.tls and certificate:
            self.tls.current = certificate
        self.intake.configure(config, ingest_tokens)
        self.read_port.configure(config, gate)
        if committed.inventory_changes:
            log.info("%s", committed.inventory_changes)
        for warning in committed.warnings:
            log.warning("%s", warning)

    async def _finish(self, call: CallSaver) -> None:
        """Take step 4."""
        await self.notifier.configure(self.config)
        await self.intake.follow_store()
        for warning in await call(_Saver.finish):
            log.warning("%s", warning)
        self.health.reloaded.set(1)
        self.health.reloaded_at.set_to_current_time()

    async def _finish_when_the_store_can(self, call: CallSaver) -> None:
        while True:
            try:
                return await self._finish(call)
            except BadData:  # waiting would not fix it
                raise
            except StoreError as error:
                self.health.store_failed(error)
            await asyncio.sleep(1)


class _Saver:
    """The parts of steps 2 and 4 that block."""

    _committed: Committed

    def __init__(self, database: Database) -> None:
        self._database = database

    @classmethod
    def open(cls, location: str) -> Self:
        return cls(Database(location, create=False))

    def commit(self, config: Config, loaded: Parts | None) -> Committed:
        """Return what was stored, less the inventory's lines, which stay in the process that read them."""
        config, notes = self._with_inventory(config)
        self._committed = commit_config(self._database, config, time.time(), loaded)
        return self._committed._replace(warnings=[*notes, *self._committed.warnings], inventory_lines=None)

    def finish(self) -> list[str]:
        return finish_config(self._database, self._committed, time.time())

    def _with_inventory(self, config: Config) -> tuple[Config, Sequence[str]]:
        """Return the whole configuration, and the notes on it that may be logged."""
        with self._database.transaction() as connection:
            stored = read_policies(connection)
        has_holds = bool(config.holds or stored.holds.every_item())  # a machine stays hidden after its release
        try:
            config = completed(config, config.still_matched(stored))
        except Problem:
            if has_holds:
                raise Problem(f"the inventory has a mistake, or can't be read. {WITHHELD}") from None
            raise
        notes = len(config.notes) + len(config.hold_notes)
        if has_holds and notes:
            return config, [f"the configuration has {counted(notes, 'note')}. {WITHHELD}"]
        return config, config.notes


def read_file(path: Path | None) -> Config:
    """Read the file without its inventory. An error is fit for the log."""
    if path is None:
        return Config()
    text = _text_of(path)
    try:
        return read_config(path)
    except Problem as problem:
        if not MENTIONS_HOLDS.search(text):
            raise
        place = re.match(rf"{re.escape(str(path))}, line \d+", str(problem))
        raise Problem(f"{place[0] if place else path}: has a mistake. {WITHHELD}") from None


def read_again(path: Path | None, old: Config) -> Config:
    """Read the file for a reload, which may meet one that is half written, and must not take that for a decision."""
    named = [path, old.ingest_tokens_file, old.read_tokens_file, old.hold_tokens_file]
    named += [export.path for export in old.inventory_exports]
    _wait_until_unchanged([file for file in named if file])
    is_blank = path is not None and _is_blank(_text_of(path))
    new = read_file(path)
    if is_blank and new != old:
        raise Problem(f"{path} is empty. To serve without any setting, restart")
    for key in ("ingest_tokens_file", "read_tokens_file", "hold_tokens_file", "sign_in"):
        if getattr(old, key) and not getattr(new, key):
            raise Problem(f"{path} no longer has auth.{key}. To let callers in without a token, restart")
    return new


def _text_of(path: Path) -> str:
    return "".join(read_lines(path, MAX_MIB))


def _is_blank(text: str) -> bool:
    """Say whether the text has nothing but comments and YAML's `---`."""
    return not any(line.partition("#")[0].strip("- ") for line in text.splitlines())


def _wait_until_unchanged(files: Sequence[Path]) -> None:
    def stamps() -> list[tuple[int, int]]:
        found = [file.stat() for file in files if file.is_file()]
        return [(stat.st_mtime_ns, stat.st_size) for stat in found]

    for _ in range(MAX_SETTLE_TRIES):
        before = stamps()
        time.sleep(SETTLE_SECONDS)
        if stamps() == before:
            return
    raise Problem("a file is still being written. Reload when it is whole")
