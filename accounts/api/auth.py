from rest_framework import serializers
from rest_framework.request import Request

from accounts.auth import logins
from accounts.auth.tokens import TokenPair
from core.api.fields import Text
from core.api.operations import Operation, action
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet


class LoginInput(Input):
    username = Text(150)
    password = Text(1000, trim_whitespace=False)
    code = Text(64, required=False, allow_blank=True, help_text="With a second factor: its code, or a recovery code.")


class RefreshInput(Input):
    refresh = Text(2000)


class TokenOutput(Output):
    access = serializers.CharField()
    expires_in = serializers.IntegerField(help_text="Seconds.")


class TokenPairOutput(TokenOutput):
    refresh = serializers.CharField(help_text="Good for one use within 7 days.")


class AuthViewSet(ApiViewSet):
    # With `writes=False`, a refusal does not roll back the count of failures, and no answer is kept for replay.
    authentication_classes = ()

    @action(detail=False, methods=["post"])
    @Operation(None, body=LoginInput, response=TokenPairOutput, writes=False)
    def login(self, request: Request) -> TokenPair:
        """Exchange a login name and password for tokens.

        With a second factor, the answer is 401 `code_required` or `wrong_code` until `code` is right. It is 403
        `second_factor_required` if they must first set one up in the admin, and `passwords_off` without
        `PASSWORD_LOGIN`.
        """
        plain = request._request  # noqa: SLF001 - DRF documents this name. django-axes marks Django's own request.
        return logins.log_in(plain, self.body["username"], self.body["password"], self.body.get("code", ""))

    @action(detail=False, methods=["post"])
    @Operation(None, body=RefreshInput, response=TokenPairOutput, writes=False)
    def refresh(self, request: Request) -> TokenPair:
        """Exchange a refresh token for new tokens."""
        return logins.refresh(self.body["refresh"], request.META.get("REMOTE_ADDR", ""))

    @action(detail=False, methods=["post"])
    @Operation(None, body=RefreshInput, writes=False)
    def logout(self, request: Request) -> None:
        """End a login. Its access and refresh tokens stop working at once."""
        logins.log_out(self.body["refresh"], request.META.get("REMOTE_ADDR", ""))
