from sweepwatch.server.reloader import Reloader as Settings

__all__ = ["Settings"]
