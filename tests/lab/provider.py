"""A sign-in provider's keys, served on loopback, and the JWTs that it would sign."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

ISSUER, AUDIENCE = "https://example.okta.com", "0oa1example"


class Key:
    def __init__(self, id, algorithm="ES256"):
        self.id, self.algorithm = id, algorithm
        is_rsa = algorithm == "RS256"
        self.private = rsa.generate_private_key(65537, 2048) if is_rsa else ec.generate_private_key(ec.SECP256R1())
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(self.private.public_key(), as_dict=True)
        self.jwk = public | {"kid": id, "alg": algorithm, "use": "sig"}

    def sign(self, **claims):
        """A claim that is None is left out."""
        claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": "00u1", "exp": time.time() + 3600} | claims
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, self.private, self.algorithm, headers={"kid": self.id})


class Provider:
    """Set `answer` to a status and a body in place of the keys, or clear `answering` to make it hang."""

    def __init__(self, *keys, tls=None):
        self.keys, self.answer, self.fetches = list(keys), None, 0
        self.answering = threading.Event()
        self.answering.set()
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                provider.fetches += 1
                provider.answering.wait()
                status, body = provider.answer or (200, json.dumps({"keys": [key.jwk for key in provider.keys]}))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a client that gave up
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/keys"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def settings(self, **more):
        lists = {"readers": ["helpdesk", "*@it.example.com"], "hold_readers": ["legal", "kim@example.com"]}
        return {"issuer": ISSUER, "audience": AUDIENCE, "jwks_url": self.url, **lists, **more}
