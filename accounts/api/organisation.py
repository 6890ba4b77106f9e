from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from accounts.api.groups import GroupKey
from accounts.api.preferences import QuietHours
from accounts.auth.scopes import Scope
from accounts.hours.settings import MAX_CLOSING_DAYS, WINDOW_CHANNELS
from accounts.models import Organisation
from accounts.preferences.choices import WEEKDAYS
from accounts.services.organisation import load_organisation, update_organisation
from core.api.fields import Choice, Locale, Many, Text, UserId
from core.api.operations import Operation
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet


class SendWindow(QuietHours):
    """When scheduled messages may go, in each recipient's own time zone. It may cross midnight."""


SendWindows = type(
    "SendWindows", (Input,), {each.value: SendWindow(required=False, allow_null=True) for each in WINDOW_CHANNELS}
)


class OrganisationInput(Input):
    name = Text(200, allow_blank=True, required=False)
    country = Text(
        64,
        allow_blank=True,
        required=False,
        help_text="An ISO 3166-1 code, such as GB. Phone numbers without a country code are read as this country's.",
    )
    locale = Locale(required=False, help_text="A BCP 47 tag, for users who have none. Empty for English.")
    reply_to = Text(320, allow_blank=True, required=False, help_text="For emails that name no reply_to of their own.")
    front_desk_id = UserId(
        required=False,
        allow_null=True,
        help_text="Who hears of declines and of replies to texts. If no message can reach them, the administrators do.",
    )
    front_desk_group = GroupKey(
        allow_blank=True, required=False, help_text="As or beside that person. With neither, the administrators do."
    )
    weekly_summary = serializers.BooleanField(required=False, help_text="Whether the managers of leases get one.")
    require_second_factor = serializers.BooleanField(required=False, help_text="Of staff who log in with a password.")

    send_windows = SendWindows(
        required=False,
        allow_null=True,
        help_text="By channel. One that is not named keeps its window, and null removes it. `{}` removes all.",
    )
    working_week = Many(Choice(WEEKDAYS), len(WEEKDAYS), required=False)
    holidays = Text(
        64,
        allow_blank=True,
        allow_null=True,
        required=False,
        help_text="Whose public holidays are days off: DE, or DE-BY.",
    )
    closing_days = Many(
        serializers.DateField(), MAX_CLOSING_DAYS, required=False, allow_null=True, help_text="Further days off."
    )


class OrganisationOutput(Output):
    name = serializers.CharField()
    country = serializers.CharField()
    locale = serializers.CharField()
    reply_to = serializers.CharField()
    front_desk_id = serializers.UUIDField(allow_null=True)
    front_desk_group = serializers.CharField()
    weekly_summary = serializers.BooleanField()
    require_second_factor = serializers.BooleanField()

    send_windows = serializers.DictField(child=serializers.DictField(child=serializers.CharField()))
    working_week = serializers.ListField(child=serializers.CharField())
    holidays = serializers.CharField()
    closing_days = serializers.ListField(child=serializers.DateField())


class OrganisationViewSet(ApiViewSet):
    def find_object(self) -> Organisation:
        return load_organisation()

    @Operation(Scope.USER_READ, own=True, response=OrganisationOutput)
    def retrieve(self, request: Request) -> Any:
        """Get the organisation that runs this installation."""
        return self.get_object()

    @Operation(Scope.SYSTEM_ADMIN, body=OrganisationInput, response=OrganisationOutput)
    def partial_update(self, request: Request) -> Organisation:
        """Change the fields that are sent."""
        return update_organisation(self.body, actor=self.actor)
