"""Pulling templates and categories into a folder, and pushing them back. Files hold what the API takes and gives."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import unified_diff
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction

from accounts.api.categories import CategoryInput, CategoryOutput
from accounts.models import Category
from accounts.services import categories
from core.actors import Actor
from core.api.serializers import Input, Output, shared
from core.errors import Conflict, Invalid, Problem
from notifications.api.templates import TemplateInput, TemplateOutput
from notifications.templating import editing, folder
from notifications.templating.built_in import built_in_templates
from notifications.templating.folder import Values

Key = tuple[str, ...]


class Kind(NamedTuple):
    name: str  # Of its subfolder.
    key_fields: tuple[str, ...]
    takes: type[Input]
    gives: type[Output]
    rows: Callable[[], Iterable[Any]]
    put: Callable[..., Any]
    delete: Callable[[Any, Actor], None]
    is_built_in: Callable[[Any], bool]

    def key_of(self, values: Values) -> Key:
        return tuple(values.get(field, "") for field in self.key_fields)

    def stored(self) -> dict[Key, Any]:
        return {tuple(getattr(row, field) for field in self.key_fields): row for row in self.rows()}

    def written(self, row: Any) -> Values:
        """What the row's file holds."""
        shown = self.gives().to_representation(row) if row else {}
        names = (name for name in shared(self.takes).fields if name in shown)
        return folder.essentials({name: shown[name] for name in names if (name, shown[name]) != ("channel", "any")})

    def matches(self, row: Any, values: Values) -> bool:
        """Whether the row is what these parsed values describe."""
        try:
            return folder.essentials(self.takes.parse(self.written(row))) == folder.essentials(values)
        except Invalid:  # There is no row, or it was stored under older limits.
            return False


KINDS = (
    Kind(
        "categories",
        ("key",),
        CategoryInput,
        CategoryOutput,
        lambda: Category.objects.order_by("key"),
        categories.put_category,
        lambda row, actor: categories.delete_category(row.key, actor=actor),
        categories.is_built_in,
    ),
    Kind(
        "templates",
        ("name", "channel", "locale"),
        TemplateInput,
        TemplateOutput,
        lambda: editing.live_templates().order_by("name", "channel", "locale"),
        editing.put_template,
        lambda row, actor: editing.delete_template(row.id, actor=actor),
        lambda row: row.is_stock or (row.name in built_in_templates() and not row.channel and not row.locale),
    ),
)


class Changes(NamedTuple):
    texts: dict[Path, tuple[str, str]]  # Each file before and after. One that does not exist is empty.
    kept: list[Path]  # What only the receiving side has, and `delete` would remove.

    def add(self, before: dict[Path, str], after: dict[Path, str]) -> None:
        self.texts.update({path: (before[path], text) for path, text in after.items() if before[path] != text})

    def diff(self) -> Iterator[str]:
        for path, (old, new) in self.texts.items():
            source, target = (path.as_posix() if text else "/dev/null" for text in (old, new))
            yield from unified_diff(old.splitlines(), new.splitlines(), source, target, lineterm="")


def plan_pull(root: Path, *, delete: bool, built_in: bool) -> Changes:
    """A file that already says the same is left alone, with its comments."""
    changes = Changes({}, [])
    for kind in KINDS:
        files, stored = _read(root, kind), kind.stored()
        names = folder.Names(kind.name, (path for path, _ in files.values()))
        for key in stored | files:
            row = stored.get(key)
            if key in files:
                path, values = files[key]
                if kind.matches(row, values):
                    continue
            elif getattr(row, "is_stock", False) and not built_in:
                continue  # Left out of the folder, it goes on following each release's wording.
            else:
                path = names.new_path(key)
            if row or delete:
                after = folder.as_files(path, kind.written(row))
                changes.add({each: folder.read_text(root, each) for each in after}, after)
            else:
                changes.kept.append(path)
    return changes


@transaction.atomic
def push(root: Path, *, delete: bool, actor: Actor, agreed: Changes | None) -> Changes:
    """Store the folder, whole or not at all. Without `agreed`, it is tried and undone, to learn what would change."""
    if not any((root / kind.name).is_dir() for kind in KINDS):
        raise Invalid(f"{root} has no `templates` or `categories` in it. `duebell pull_templates` makes them.")
    changes = Changes({}, [])
    for kind in KINDS:
        files, stored = _read(root, kind), kind.stored()
        for key, (path, values) in files.items():
            if not kind.matches(stored.get(key), values):
                with _blame(path):
                    row, _ = kind.put(values, actor=actor)
                changes.add(*(folder.as_files(path, kind.written(each)) for each in (stored.get(key), row)))
        names = folder.Names(kind.name, (path for path, _ in files.values()))
        # Versions go before the template that stands in for them.
        for key, row in reversed(stored.items()) if (root / kind.name).is_dir() else ():
            if key not in files and not kind.is_built_in(row):
                path = names.new_path(key)
                if delete:
                    changes.add(folder.as_files(path, kind.written(row)), folder.as_files(path, {}))
                    with _blame(path):
                        kind.delete(row, actor)
                else:
                    changes.kept.append(path)
    if agreed and agreed.texts != changes.texts:
        raise Conflict("Something has changed since the differences were shown, so nothing was pushed. Run it again.")
    transaction.set_rollback(agreed is None)
    return changes


def _read(root: Path, kind: Kind) -> dict[Key, tuple[Path, Values]]:
    files: dict[Key, tuple[Path, Values]] = {}
    for path in folder.list_files(root, kind.name):
        written = folder.read_values(root, path)
        with _blame(path):
            values = kind.takes.parse(written)
        if (key := kind.key_of(values)) in files:
            raise Invalid(f"{path} and {files[key][0]} have the same {', '.join(kind.key_fields)}. Change one.")
        files[key] = path, values
    return files


@contextmanager
def _blame(path: Path) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise Invalid(f"{path}: {problem.message}", code=problem.code) from None
