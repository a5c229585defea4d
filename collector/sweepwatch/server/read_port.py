"""The read port. It works out who is reading, passes the request to its route, and logs the outcome."""

import json
import logging
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from sweepwatch.auth.gate import Gate
from sweepwatch.auth.reader import ORDINARY_READER, NotListed, Reader, Unidentified
from sweepwatch.config import Config
from sweepwatch.server.options import Options
from sweepwatch.server.routes import PROBES, ROUTES
from sweepwatch.server.views import READER, Views

log = logging.getLogger("sweepwatch")

MAX_HEADER_BYTES = 32 * 1024  # a JWT lists all of a person's groups
ASK_FOR_TOKEN, ASK_FOR_JWT = 'Basic realm="sweepwatch", charset="UTF-8"', 'Bearer realm="sweepwatch"'
HEADERS = {
    # No form-action: browsers apply it to redirects, so it would stop a search on its way to a new sign-in.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class ReadPort:
    def __init__(self, views: Views, gate: Gate, options: Options) -> None:
        self.views, self.gate, self._options = views, gate, options
        self._own_otlp_url = ""
        self._proxys_url: str | None = None

    def configure(self, config: Config, gate: Gate) -> None:
        gate.inherit_keys(self.gate)
        self.gate = gate
        self.views.max_series = config.limits.installation_series
        self.views.public_url = config.public_url
        self.views.has_ingest_tokens = config.ingest_tokens_file is not None
        self._proxys_url = self._options.endpoint_at_proxy(config)
        self.views.otlp_url = self._proxys_url or self._own_otlp_url

    def receiving_at(self, otlp_url: str) -> None:
        """Take the address of the OTLP/HTTP port, which is known only once that listens."""
        self._own_otlp_url = otlp_url
        self.views.otlp_url = self._proxys_url or otlp_url

    async def refresh_keys(self) -> float:
        """Fetch the provider's keys before a request needs them. Return how many seconds to wait."""
        if self.gate.keys:
            await self.gate.keys.refresh_if_old()
        return 15

    def runner(self, keepalive_seconds: int) -> web.BaseRunner:
        app = web.Application(middlewares=[self._guard])
        app.on_response_prepare.append(_add_headers)
        for path, handler in ROUTES.items():
            app.router.add_get(path, partial(handler, self.views))
        return web.AppRunner(
            app,
            access_log=None,
            logger=logging.Logger("silent", logging.CRITICAL + 1),  # aiohttp quotes a malformed request, token and all
            max_field_size=MAX_HEADER_BYTES,
            shutdown_timeout=1,
            keepalive_timeout=keepalive_seconds,
        )

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in PROBES:
            return await handler(request)
        try:
            request[READER] = reader = await self.gate.identify(request.headers)
        except Unidentified as why:
            return self._ask_who(request, str(why))
        except NotListed as refusal:
            return self._turn_away(request, refusal.person, str(refusal))
        response = await self.views.answer(request, handler)
        is_good_scrape = request.path == "/metrics" and response.status == 200
        if not is_good_scrape:
            _log_access("read", request, reader, response.status)
        return response

    def _ask_who(self, request: web.Request, why: str) -> web.Response:
        self.views.health.read_refused.inc()
        _log_access("refused", request, ORDINARY_READER, 401, why)
        if self.gate.would_take_a_password(request.headers):
            text = "Give a read token, as a bearer token or the password.\n"
            return web.Response(status=401, text=text, headers={"WWW-Authenticate": ASK_FOR_TOKEN})
        request[READER] = ORDINARY_READER._replace(sign_out_url=self.gate.way_out(request.headers))
        response = self.views.problem(request, 401, f"you need to sign in through your company's proxy, because {why}")
        response.headers["WWW-Authenticate"] = ASK_FOR_JWT
        return response

    def _turn_away(self, request: web.Request, person: Reader, why: str) -> web.Response:
        self.views.health.read_refused.inc()
        request[READER] = person
        _log_access("refused", request, person, 403, why)
        contact = self.gate.sign_in.contact if self.gate.sign_in else None
        whom = contact or "the team that runs sweepwatch"
        message = f"you are signed in as {person.name}, who has no access: {why}. Ask {whom} for help"
        return self.views.problem(request, 403, message)


def _log_access(event: str, request: web.Request, reader: Reader, status: int, why: str | None = None) -> None:
    """Log the route's pattern, never its path or query, which can hold a held machine's id or a search's text."""
    resource = request.match_info.route.resource
    fields = [
        f"who={json.dumps(reader.name or '-')}",
        f"route={resource.canonical if resource else '-'}",
        f"status={status}",
        f"sees_holds={json.dumps(reader.sees_holds)}",
    ]
    if why:
        fields.append(f"why={json.dumps(why)}")
    log.info("%s %s", event, " ".join(fields))


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
