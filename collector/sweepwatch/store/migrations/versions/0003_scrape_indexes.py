"""Indexes that hold what a scrape reads."""

from alembic import op

revision = "0003"
down_revision = "0002"

INDEXES = {
    "installations": (
        "live rank host id group_name status ephemeral period_days last_sweep_at last_scan_at",
        "ephemeral group_name status reason period_days live reports_sweeps last_active_at last_sweep_at",
    ),
    "findings": ("until family installation rule reason severity waived",),
}


def upgrade() -> None:
    op.drop_index("installations_live")
    op.drop_index("findings_until")
    for table, indexes in INDEXES.items():
        for columns in map(str.split, indexes):
            op.create_index(f"{table}_{columns[0]}", table, columns)
