"""Form fields and widgets that every app's pages share."""

from core.admin.fields.durations import AmountField, DurationField
from core.admin.fields.files import FilesField
from core.admin.fields.locales import LocaleSelect
from core.admin.fields.metadata import MetadataField
from core.admin.fields.periods import PeriodField
from core.admin.fields.timezones import TimeZoneInput

__all__ = [
    "AmountField",
    "DurationField",
    "FilesField",
    "LocaleSelect",
    "MetadataField",
    "PeriodField",
    "TimeZoneInput",
]
