from typing import Any
from uuid import UUID

from rest_framework import serializers
from rest_framework.request import Request

from accounts.api.views import UserDetailViewSet
from accounts.auth import second_factor
from accounts.auth.links import issuing
from accounts.auth.overview import access_of
from accounts.auth.scopes import Scope
from accounts.auth.sso import identities
from core.api.fields import Text
from core.api.operations import Operation, action
from core.api.serializers import Input, Output


class IdentityInput(Input):
    subject = Text(identities.MAX_SUBJECT_LENGTH, help_text="The `sub` of their ID tokens.")


class MailedLinkOutput(Output):
    status = serializers.CharField(help_text="`waiting`, `sent` or `lapsed`.")
    expires_at = serializers.DateTimeField()
    error = serializers.CharField(help_text="Why its email has not gone out.")


class AccessOutput(Output):
    has_password = serializers.BooleanField()
    has_second_factor = serializers.BooleanField()
    subject = serializers.CharField(allow_null=True, help_text="Their account at the identity provider.")
    role_expires_at = serializers.DateTimeField(
        allow_null=True, help_text="When a role that came from groups ends, unless they use single sign-on before."
    )
    invitation = MailedLinkOutput(allow_null=True)
    password_reset = MailedLinkOutput(allow_null=True)


class AccessViewSet(UserDetailViewSet):
    @action(detail=True, methods=["get"])
    @Operation(Scope.USER_ADMIN, response=AccessOutput)
    def access(self, request: Request, id: UUID) -> dict[str, Any]:
        """See how a user logs in."""
        return access_of(self.get_object())

    @action(detail=True, methods=["post"])
    @Operation(Scope.USER_ADMIN)
    def invitation(self, request: Request, id: UUID) -> None:
        """Email a user who has a role the link by which they set up their login. It replaces any earlier one."""
        issuing.invite(self.get_object().id, actor=self.actor)

    @invitation.mapping.delete
    @Operation(Scope.USER_ADMIN)
    def withdraw_invitation(self, request: Request, id: UUID) -> None:
        """Stop their invitation from working, if they have one."""
        issuing.withdraw_invitation(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["put"])
    @Operation(Scope.USER_ADMIN, body=IdentityInput)
    def identity(self, request: Request, id: UUID) -> None:
        """Let an account at the identity provider log in to the admin as this user."""
        identities.tie(self.get_object().id, self.body["subject"], actor=self.actor)

    @identity.mapping.delete
    @Operation(Scope.USER_ADMIN)
    def untie_identity(self, request: Request, id: UUID) -> None:
        """Untie their account at the identity provider, if they have one. Their logins and a role from groups end."""
        identities.untie(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["delete"], url_path="second-factor")
    @Operation(Scope.USER_ADMIN)
    def reset_second_factor(self, request: Request, id: UUID) -> None:
        """Remove their second factor, if they have one, and end their logins."""
        second_factor.reset(self.get_object().id, actor=self.actor)
