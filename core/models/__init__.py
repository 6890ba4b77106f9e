from core.models import archive as archive_models  # noqa: F401  Django looks for models only here.
from core.models.bases import Record, Scheduled
from core.models.files import File, FileContent, FileUse
from core.models.imports import ImportFingerprints, ImportSource, Upload, UploadPart
from core.models.keys import DataKey, KnownKey, WrappedKey
from core.models.monitoring import Heartbeat, MetricHour, MetricTotal
from core.models.writes import AuditEntry, IdempotencyRecord

__all__ = [
    "AuditEntry",
    "DataKey",
    "File",
    "FileContent",
    "FileUse",
    "Heartbeat",
    "IdempotencyRecord",
    "ImportFingerprints",
    "ImportSource",
    "KnownKey",
    "MetricHour",
    "MetricTotal",
    "Record",
    "Scheduled",
    "Upload",
    "UploadPart",
    "WrappedKey",
]
