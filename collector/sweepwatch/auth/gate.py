"""Works out who is behind a request to the read port."""

from collections.abc import Mapping

from sweepwatch.auth.keys import Keys
from sweepwatch.auth.reader import Reader, Unidentified
from sweepwatch.auth.sign_in import reader_of, sign_out_url
from sweepwatch.auth.tokens import basic_token, bearer_token, digest
from sweepwatch.config.model import SignIn


class Gate:
    """`readers` maps each token to its reader. With neither tokens nor sign-in, everyone sees everything."""

    def __init__(self, readers: Mapping[str, Reader], sign_in: SignIn | None = None) -> None:
        self._readers = {digest(token): reader for token, reader in readers.items()}
        self.sign_in = sign_in
        self.keys = Keys(sign_in.jwks_url) if sign_in else None

    def inherit_keys(self, earlier: "Gate") -> None:
        """Keep the cached keys through a reload, which may come while the provider is down."""
        if self.keys and earlier.keys and self.keys.url == earlier.keys.url:
            self.keys = earlier.keys

    async def identify(self, headers: Mapping[str, str]) -> Reader:
        """Return the request's reader, or raise `Unidentified` or `NotListed`. A token is tried before a JWT."""
        if not self._readers and not self.sign_in:
            return Reader("", sees_holds=True)
        authorization = headers.get("Authorization")
        token = bearer_token(authorization) or basic_token(authorization)
        if token and (reader := self._readers.get(digest(token))):
            return reader
        if self.sign_in and self.keys and (signed := self._jwt_in(headers)):
            return await reader_of(signed, self.sign_in, self.keys)
        raise Unidentified("the token is unknown" if token else "no token was given")

    def would_take_a_password(self, headers: Mapping[str, str]) -> bool:
        """Say whether a browser should ask for a token. One that came through the sign-in proxy should not."""
        return bool(self._readers) and not self._jwt_in(headers)

    def way_out(self, headers: Mapping[str, str]) -> str | None:
        """Return the address that ends the proxy's session, if the request came with a JWT."""
        return sign_out_url(self.sign_in) if self.sign_in and self._jwt_in(headers) else None

    def _jwt_in(self, headers: Mapping[str, str]) -> str | None:
        if not self.sign_in:
            return None
        value = headers.get(self.sign_in.header, "")
        token = bearer_token(value) or value.strip()
        return token if token.count(".") == 2 else None
