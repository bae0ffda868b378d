from __future__ import annotations

from ._errors import Refused, Unreachable


class Signer:
    """Signs for API Gateway with the usual credential chain, which refreshes what it finds before that expires."""

    def __init__(self, region: str) -> None:
        try:
            from botocore.session import Session
        except ImportError:
            raise Refused(
                "a scheduler on AWS needs botocore: `pip install botocore`, or install slotwise with its extra `aws`. "
                "For one that takes tokens, set SLOTWISE_TOKEN."
            ) from None
        self._region = region
        self._session = Session()

    def sign(self, method: str, url: str, headers: dict[str, str], body: bytes | None) -> dict[str, str]:
        """The headers to add."""
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            credentials = self._session.get_credentials()
            if credentials is None:
                raise NoCredentialsError()
            frozen = credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            advice = "Set AWS_PROFILE, or sign in with `aws sso login`."
            raise Unreachable(f"no AWS credentials: {error}\n{advice}") from error
        request = AWSRequest(method, url, headers, body)
        SigV4Auth(frozen, "execute-api", self._region).add_auth(request)
        return {name: value for name, value in request.headers.items() if name not in headers}
