"""Tells a fleet's admins whether Claude Code's retention sweep deletes what it should.

The modules are private: docs/architecture.md lists what is public.
"""

__version__ = "0.4.0"
