"""The proof of a hold: what was watched, and whether a loss was seen.

`stays.py` finds when each machine was held, `facts.py` reads its evidence, and `proof.py` puts the answer together.
"""
