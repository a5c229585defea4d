from sweepwatch.server.reloader import read_file

__all__ = ["read_file"]
