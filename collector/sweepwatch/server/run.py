"""Starts the parts, keeps them going, and stops them in order."""

import asyncio
import signal
import ssl
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import NamedTuple

from aiohttp import web

from sweepwatch.errors import Problem
from sweepwatch.judge.release import adopt_rules
from sweepwatch.notify.send import Notifier
from sweepwatch.receiver import grpc, http
from sweepwatch.receiver.intake import Intake
from sweepwatch.server.health import Health
from sweepwatch.server.jobs import Job, StoreJobs, repeat
from sweepwatch.server.options import Address, Options
from sweepwatch.server.read_port import ReadPort
from sweepwatch.server.reloader import Reloader, read_file
from sweepwatch.server.tls import Tls
from sweepwatch.server.unsent import UnsentLog
from sweepwatch.server.views import Views
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.web.site import Site
from sweepwatch.worker import Worker

GRACE = 8  # seconds that requests in flight get to finish


class Urls(NamedTuple):
    grpc: str
    http: str
    read: str


class Server:
    def __init__(self, options: Options) -> None:
        # A mistake in the configuration, a token file or the certificate shows before a database is made.
        self.options, config = options, read_file(options.config)
        _, gate = options.access(config)
        cert, key = options.tls_cert, options.tls_key
        self.tls = Tls(cert, key, options.tls_client_ca) if cert and key else None

        self.database = open_database(options.db)
        self.health = Health()
        self.intake = Intake(self.database, self.health.counters, self.health.wrote)
        self.intake.limits = config.limits
        self.site = Worker(partial(Site.open, options.db), niceness=2)
        self.read_port = ReadPort(Views(self.site, self.health), gate, options)
        self.notifier = Notifier(self.database, self.health.registry)
        self.reloader = Reloader(
            config, options, self.tls, self.database, self.intake, self.read_port, self.notifier, self.health
        )
        self.store_jobs = StoreJobs(self.database, self.intake, self.reloader, self.health)

    async def run(self, announce: Callable[[Urls], None]) -> None:
        """Serve until SIGTERM or SIGINT. If one listener can't start, none stays."""
        stop, hangup = asyncio.Event(), asyncio.Event()
        loop = asyncio.get_running_loop()
        for name, event in (("SIGTERM", stop), ("SIGINT", stop), ("SIGHUP", hangup)):
            with suppress(AttributeError, NotImplementedError):  # Windows
                loop.add_signal_handler(getattr(signal, name), event.set)
        async with AsyncExitStack() as stack:
            for part in (self.database, self.store_jobs, self.site, self.intake):
                stack.callback(part.close)
            urls = await self._listen(stack)
            jobs: list[Job] = [
                *self.store_jobs.jobs,
                *self.intake.jobs,
                self.notifier.send_due,
                UnsentLog(self.database).check,
                self.read_port.refresh_keys,
                partial(self._reload_on, hangup),
            ]
            for job in jobs:
                stack.callback(asyncio.create_task(repeat(job, self.health)).cancel)
            announce(urls)
            await stop.wait()
            self.health.stopping = True
            await self.intake.drain(GRACE)
            await self.store_jobs.beat()

    async def _reload_on(self, hangup: asyncio.Event) -> float:
        await hangup.wait()
        hangup.clear()
        await self.reloader.reload()
        return 0

    async def _listen(self, stack: AsyncExitStack) -> Urls:
        options, tls = self.options, self.tls
        # gRPC binds first and serves last, so a second start by mistake stores no policy.
        server, address = grpc.server(self.intake), options.grpc_listen
        try:
            port = server.add_secure_port(str(address), tls.grpc) if tls else server.add_insecure_port(str(address))
        except RuntimeError:
            raise Problem(f"can't listen on {address}: it is in use, or is not this machine's") from None
        await asyncio.to_thread(adopt_rules, self.database, time.time())
        await self.reloader.load()
        await server.start()
        stack.push_async_callback(server.stop, 0.5)

        otlp = http.runner(self.intake, store_can_write=lambda: self.health.can_write)
        read = self.read_port.runner(self.reloader.config.limits.request_seconds)
        urls = Urls(
            grpc=_url(address._replace(port=port), has_tls=tls is not None),
            http=await _start(stack, otlp, options.http_listen, tls.otlp if tls else None),
            read=await _start(stack, read, options.listen, tls.read if tls and options.read_tls else None),
        )
        self.read_port.receiving_at(urls.http)
        self.notifier.read_url = urls.read
        return urls


async def _start(stack: AsyncExitStack, runner: web.BaseRunner, address: Address, tls: ssl.SSLContext | None) -> str:
    """Bind an HTTP server to the address, and return its URL."""
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    try:
        await web.TCPSite(runner, address.host, address.port, ssl_context=tls, backlog=4096).start()
    except OSError as error:
        raise Problem(f"can't listen on {address}: {error.strerror}") from None
    port = runner.addresses[0][1]  # the system chose it, if the address has port 0
    return _url(address._replace(port=port), has_tls=tls is not None)


def _url(address: Address, *, has_tls: bool) -> str:
    return f"https://{address}" if has_tls else f"http://{address}"
