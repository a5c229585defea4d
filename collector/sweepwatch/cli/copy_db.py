from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from sweepwatch.errors import Problem
from sweepwatch.store import Database
from sweepwatch.store.maintenance.copy import copy_rows
from sweepwatch.store.maintenance.upgrade import migrate, snapshot, stored_format


@click.command("copy-db")
@click.argument("source")
@click.argument("target")
def command(source: str, target: str) -> None:
    """Copy a store into a new one: to back up, restore, or move to PostgreSQL.

    SOURCE and TARGET are each a SQLite file or a postgresql:// URL. The copy is one snapshot, so a
    server may be running on SOURCE. A store of an older release is copied as it is.
    """
    origin = Database(source, create=False)
    origin_format = stored_format(origin, may_be_empty=False)
    path = target.removeprefix("sqlite:///")
    file = Path(path).expanduser()
    if "://" in path or file.exists():
        with closing(Database(target)) as destination:
            _copy_into(destination, origin, origin_format)
        click.echo(f"Copied the store to {destination.name}.")
    else:
        _copy_to_new_file(origin, file)
        click.echo(f"Copied the store to {file}.")


def _copy_to_new_file(origin: Database, file: Path) -> None:
    """Give the file its name only once it is whole, since an empty store would look like a backup."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".sweepwatch-", dir=file.parent) as folder:
        draft = Path(folder, file.name)
        snapshot(origin, draft)
        Path(f"{file}-wal").unlink(missing_ok=True)  # SQLite would play a deleted store's log into this one
        draft.rename(file)


def _copy_into(destination: Database, origin: Database, origin_format: str | None) -> None:
    if stored_format(destination, may_be_empty=True) not in (None, origin_format):
        raise Problem(f"database {destination.name} is a store of another release; copy into a new one")
    migrate(destination, origin_format or "head")
    copy_rows(origin, destination)
