from typing import Any
from uuid import UUID

from rest_framework import serializers
from rest_framework.request import Request

from accounts.api.views import AnyUserViewSet
from accounts.auth.scopes import Scope
from accounts.privacy.erasing import erase_person
from accounts.privacy.exporting import export_person
from accounts.selectors.users import named_user
from core.api.operations import Operation, action
from core.api.serializers import Output


class PersonalDataOutput(Output):
    exported_at = serializers.DateTimeField()
    user = serializers.DictField()
    data = serializers.DictField(  # type: ignore[assignment]
        child=serializers.ListField(child=serializers.DictField()), help_text="Lists of records, by name."
    )


class PrivacyViewSet(AnyUserViewSet):
    @action(detail=True)
    @Operation(Scope.USER_ADMIN, own=True, response=PersonalDataOutput)
    def export(self, request: Request, id: UUID) -> dict[str, Any]:
        """Export all that is held about a person, in the archive too."""
        return export_person(named_user(id, self.actor), actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.USER_ADMIN)
    def erase(self, request: Request, id: UUID) -> None:
        """Erase a person for good, in the archive too. Their leases and debts stay, with an anonymous holder."""
        erase_person(named_user(id, self.actor), actor=self.actor)
