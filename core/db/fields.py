"""Model fields: time-ordered ids, and values that are encrypted at rest."""

import zlib
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

import orjson
from django import forms
from django.db import models
from uuid_utils.compat import uuid7

from core.crypto.cipher import data_keys, keyring

# Bytes of JSON. The database cannot compress ciphertext, and writing an email's HTML whole is most of its work.
COMPRESS_ABOVE = 4096
ZLIB_START = 0x78  # No JSON begins with it.


def new_id() -> UUID:
    """Ids rise with time, so ordering by id is ordering by age, and inserts stay at the end of each index."""
    return uuid7()


def as_id(text: object) -> UUID | None:
    with suppress(ValueError):
        return UUID(str(text))
    return None


def first_id_at(moment: datetime) -> UUID:
    """No id that is made from this moment on is lower."""
    return UUID(int=max(0, int(moment.timestamp() * 1000)) << 80)


class CacheVersionField(models.BigIntegerField[int, int]):
    """Only `update()` changes it. `save()` on an object that was read earlier would bring back a stale cache entry."""

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        return super().pre_save(model_instance, add) if add else models.F(self.attname)


class EncryptedField(models.Field[Any, Any]):
    """Stored as sealed bytes, so it cannot be searched or sorted. An empty value is stored as no bytes."""

    def get_internal_type(self) -> str:
        return "BinaryField"

    def encode(self, value: Any) -> bytes:
        raise NotImplementedError

    def decode(self, plain: bytes) -> Any:
        raise NotImplementedError

    def seal(self, plain: bytes) -> bytes:
        return data_keys.seal(plain)

    def get_prep_value(self, value: Any) -> bytes:
        return self.seal(self.encode(value)) if value else b""

    def from_db_value(self, value: bytes | None, expression: Any, connection: Any) -> Any:
        return self.decode(data_keys.open(value)) if value else self.get_default()

    def get_lookup(self, lookup_name: str) -> None:
        return None  # A comparison with ciphertext would quietly match nothing.


class EncryptedTextField(EncryptedField):
    if TYPE_CHECKING:

        def __get__(self, instance: Any, owner: Any) -> str: ...  # type: ignore[override]

    def get_default(self) -> str:
        return ""

    def encode(self, value: str) -> bytes:
        return value.encode()

    def decode(self, plain: bytes) -> str:
        return plain.decode()

    def formfield(self, *args: Any, **kwargs: Any) -> forms.Field | None:
        long = self.max_length is None or self.max_length > 500
        widget = forms.Textarea(attrs={"rows": 4}) if long else forms.TextInput(attrs={"class": "vTextField"})
        return super().formfield(**{"max_length": self.max_length, "widget": widget, **kwargs})


class EncryptedBytesField(EncryptedField):
    def get_default(self) -> bytes:
        return b""

    def encode(self, value: bytes) -> bytes:
        return value

    def decode(self, plain: bytes) -> bytes:
        return plain


class WrappedKeyField(EncryptedBytesField):
    """Always sealed under the master key."""

    def seal(self, plain: bytes) -> bytes:
        return keyring().seal(plain)


class EncryptedJSONField(EncryptedField):
    """Takes `default=dict` or `default=list`, which is also what an empty value reads back as."""

    def encode(self, value: Any) -> bytes:
        text = orjson.dumps(value, option=orjson.OPT_UTC_Z)
        return zlib.compress(text, 1) if len(text) > COMPRESS_ABOVE else text

    def decode(self, plain: bytes) -> Any:
        return orjson.loads(zlib.decompress(plain) if plain[0] == ZLIB_START else plain)

    def formfield(self, *args: Any, **kwargs: Any) -> forms.Field | None:
        widget = forms.Textarea(attrs={"rows": 3})
        return super().formfield(**{"form_class": forms.JSONField, "widget": widget, **kwargs})
