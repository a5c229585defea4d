"""OTLP/HTTP."""

import logging
from functools import partial
from typing import Any

from aiohttp import StreamReader, web
from aiohttp.http import HttpProcessingError
from google.protobuf.json_format import MessageToJson
from google.rpc import code_pb2, status_pb2

from sweepwatch.receiver.admission import Admission
from sweepwatch.receiver.body import SIGNALS, Body, too_large
from sweepwatch.receiver.intake import Intake
from sweepwatch.receiver.refusal import STATUSES, Refusal

JSON, PROTOBUF = "application/json", "application/x-protobuf"
PATHS = {f"/v1/{signal}": signal for signal in SIGNALS}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}, 503: {"Retry-After": "1"}}


def runner(intake: Intake) -> web.BaseRunner:
    silent = logging.Logger("silent", logging.CRITICAL + 1)  # aiohttp logs the bytes of a malformed request
    server = web.Server(
        partial(_handle, intake),
        auto_decompress=False,
        access_log=None,
        logger=silent,
        keepalive_timeout=intake.limits.request_seconds,  # also ends a connection whose headers never finish
    )
    return web.ServerRunner(server, shutdown_timeout=0.5)


async def _handle(intake: Intake, request: web.BaseRequest) -> web.StreamResponse:
    headers = request.headers
    content_type = headers.get("Content-Type", "").partition(";")[0].strip().lower()
    try:
        if (signal := PATHS.get(request.path)) is None:
            raise Refusal("not_found", f"this port takes OTLP, at {', '.join(PATHS)}")
        if request.method != "POST":
            raise Refusal("wrong_method", "use POST")
        with intake.admit(headers.get("Authorization")) as admission:
            encoding = headers.get("Content-Encoding", "").strip().lower()
            if content_type not in (JSON, PROTOBUF) or encoding not in ("", "identity", "gzip"):
                raise Refusal("unsupported_type", f"send {PROTOBUF} or {JSON}, plain or with gzip")
            body = Body(signal, await _receive(request, admission), content_type == JSON, encoding == "gzip")
            return _reply(200, await intake.export("http", body), content_type)
    except Exception as error:
        refusal = intake.refuse("http", error)
    status = STATUSES[refusal.reason]
    message = status_pb2.Status(code=code_pb2.Code.Value(status.grpc), message=refusal.message)
    reply = _reply(status.http, message, content_type)
    if not request.content.is_eof():
        reply.force_close()
    return reply


async def _receive(request: web.BaseRequest, admission: Admission) -> bytes:
    stream = request.content
    try:
        first = stream.read_nowait()
        admission.hold(len(first))
        if stream.at_eof():  # most requests arrive whole
            return first
        if (request.content_length or 0) > admission.limits.request_bytes:
            raise too_large(admission.limits)
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        return await admission.wait_for(_whole_body([first], stream, admission))
    except ConnectionError:
        raise Refusal("too_slow", "the connection closed before the body had arrived") from None
    except (HttpProcessingError, web.RequestPayloadError):
        raise Refusal("undecodable", "the body is not framed as its headers say") from None


async def _whole_body(chunks: list[bytes], stream: StreamReader, admission: Admission) -> bytes:
    while chunk := await stream.readany():
        admission.hold(len(chunk))
        chunks.append(chunk)
    return b"".join(chunks)


def _reply(status: int, message: Any, content_type: str) -> web.Response:
    if content_type == PROTOBUF:
        body = b"" if message is None else message.SerializeToString()
    else:
        content_type, body = JSON, b"{}" if message is None else MessageToJson(message, indent=None).encode()
    return web.Response(status=status, body=body, content_type=content_type, headers=HEADERS.get(status))
