"""The audit report, and the preview of a period.

`records.py` reads a record for each installation. `audit.py` adds each to the totals of `tally.py`, and puts it on
`shelf.py` until it is written. `holds/` adds the proof for machines under a hold. `parts/` works out what every format
says about the whole, and `write/` has the formats.
"""
