"""Rebuilds the verdicts when a release judges differently from the one that stored them.

The store records whose rules judge it. Two releases never run on one store at the same time.
"""

from sqlalchemy import update

from sweepwatch.store import Database, tables
from sweepwatch.store.database import Revisions
from sweepwatch.store.judging.queue import make_all_due
from sweepwatch.store.maintenance.upgrade import refuse_if_served

# Raise this with any change to what is stored for the same evidence, a message's wording included.
# tests/judge/test_recorded.py fails if the verdicts of its histories change and this does not.
RULES_VERSION = 2


def judged_by_this_release(state: Revisions) -> bool:
    return state.rules == str(RULES_VERSION)


def adopt_rules(database: Database, now: float, is_copy: bool = False) -> None:
    """Have the store judged by this release's rules. Refuse while another release serves it, as none does a copy."""
    if judged_by_this_release(database.revisions()):
        return
    if not is_copy:
        refuse_if_served(database)
    with database.writing() as (connection, state):
        if not judged_by_this_release(state):  # or a replica that started with this one was first
            make_all_due(connection, state, now, rebuild=True)
            connection.execute(update(tables.state), {"rules": str(RULES_VERSION)})
