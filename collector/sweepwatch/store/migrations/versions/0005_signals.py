"""Whether each machine's period is managed, whether it is lost, and what its last sweep left.

The judge fills the new columns when it rebuilds the verdicts. Until then they claim nothing.
"""

import json
import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

INDEXES = {
    "installations": (
        "live rank host id group_name status ephemeral period_days last_sweep_at last_scan_at hidden lost",
        "ephemeral group_name status reason period_days management lost live reports_sweeps last_active_at "
        "last_sweep_at hidden files_past_cutoff sweep_errors",
    ),
    "findings": ("until family installation rule reason severity waived awaits_sweep",),
}
NEWS_KEY = ("family", "webhook", "installation", "rule", "reason")


def upgrade() -> None:
    op.add_column("installations", sa.Column("management", sa.Text, nullable=False, server_default="unproven"))
    op.add_column("installations", sa.Column("lost", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("installations", sa.Column("files_past_cutoff", sa.BigInteger))
    op.add_column("installations", sa.Column("sweep_errors", sa.BigInteger))
    op.add_column("senders", sa.Column("gateway", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("statuses", sa.Column("management", sa.Text))
    op.add_column("findings", sa.Column("awaits_sweep", sa.Boolean, nullable=False, server_default=sa.false()))
    for table, indexes in INDEXES.items():
        for columns in map(str.split, indexes):
            op.drop_index(f"{table}_{columns[0]}")
            op.create_index(f"{table}_{columns[0]}", table, columns)

    op.add_column("state", sa.Column("inventory_sizes", sa.Text, nullable=False, server_default="{}"))
    op.execute("UPDATE state SET inventory_shrunk_at = 0 WHERE inventory_rows * 2 >= inventory_rows_before")
    op.drop_column("state", "rules_seen_at")
    _fold_searched_text()
    _complete_waiting_news()


def _complete_waiting_news() -> None:
    """Give each body the fields that messages have gained since it was written."""
    news = sa.table("notifications", *map(sa.column, (*NEWS_KEY, "body")))
    connection = op.get_bind()
    for row in connection.execute(sa.select(news)).mappings().all():
        body = json.loads(row["body"])
        body = {"fix_by": "admin", "name": body["host"], "serial": None} | body
        is_this_row = (news.c[name] == row[name] for name in NEWS_KEY)
        connection.execute(sa.update(news).where(*is_this_row), {"body": json.dumps(body)})


def _fold_searched_text() -> None:
    """Searches ignore accents. The judge rewrites its own text, but an inventory's is written only when it changes."""
    details = sa.table("inventory_details", sa.column("id"), sa.column("search"))
    connection = op.get_bind()
    for id, text in connection.execute(sa.select(details)).all():
        if not text.isascii():
            letters = unicodedata.normalize("NFKD", text.casefold())
            folded = "".join(letter for letter in letters if not unicodedata.combining(letter))
            connection.execute(sa.update(details).where(details.c.id == id), {"search": folded})
