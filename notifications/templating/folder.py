"""Templates and categories as files that people read, edit and keep in git. Nothing here touches the database.

Each is a YAML file with the API's fields. A template's HTML lies beside it, under the same name.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from core.errors import Invalid

Values = dict[str, Any]

MAX_FILE_BYTES = 2 * 1024 * 1024
ENDINGS = (".yaml", ".yml")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


class _Dumper(yaml.SafeDumper):
    """Writes text of several lines as a block, so that a diff shows the line that changed."""


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _represent_text)


def essentials(values: Mapping[str, Any]) -> Values:
    """The values without those that are blank, and without what editors change unasked: line ends and outer space."""
    tidy = {key: re.sub("\r\n?", "\n", each).strip() if type(each) is str else each for key, each in values.items()}
    return {key: each for key, each in tidy.items() if each}


def as_files(path: Path, values: Values) -> dict[Path, str]:
    """The text of the YAML file at `path` and of the HTML beside it. A file that should not exist is empty."""
    fields = {key: each for key, each in values.items() if key != "html"}
    text = yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000) if values else ""
    return {path: text, path.with_suffix(".html"): f"{values['html']}\n" if "html" in values else ""}


class Names:
    """The file names that are taken in one kind's subfolder."""

    def __init__(self, kind: str, paths: Iterable[Path]) -> None:
        self._kind = kind
        self._taken = {str(path.with_suffix(".yaml")).casefold() for path in paths}

    def new_path(self, words: Collection[str]) -> Path:
        """Take a name that every system allows, and that differs from the others in more than case."""
        stem = re.sub(r"[^\w.-]", "_", ".".join(filter(None, words))).encode()[:200].decode(errors="ignore").lower()
        if stem.startswith((".", "-")) or _WINDOWS_DEVICE.match(stem):
            stem = f"_{stem}"
        paths = (Path(self._kind, f"{stem}{f'-{number}' if number > 1 else ''}.yaml") for number in count(1))
        path = next(each for each in paths if str(each).casefold() not in self._taken)
        self._taken.add(str(path).casefold())
        return path


def list_files(folder: Path, kind: str) -> list[Path]:
    """The YAML files of one kind, at any depth. Hidden files are editors' own."""
    found = [path.relative_to(folder) for path in sorted((folder / kind).rglob("*"))]
    found = [path for path in found if not any(part.startswith(".") for part in path.parts)]
    for path in (Path(kind), *found):
        if (folder / path).is_symlink():  # A checkout could use one to read or overwrite any file.
            raise Invalid(f"{path} is a symbolic link. Put the file itself there.")
    listed = [path for path in found if path.suffix in ENDINGS]
    beside = {path.with_suffix(".html") for path in listed}
    if lone := [path for path in found if path.suffix == ".html" and path not in beside]:
        raise Invalid(f"{lone[0]} has no {lone[0].stem}.yaml beside it, to say which template it belongs to.")
    return listed


def read_values(folder: Path, path: Path) -> Values:
    try:
        values = yaml.safe_load(read_text(folder, path))
    except yaml.YAMLError as error:
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        advice = "Put text in quotes if it begins with {{ or has a colon in it."
        raise Invalid(f"{path}{line}: This is not valid YAML. {advice}") from None
    if not isinstance(values, dict) or not all(type(key) is str for key in values):
        raise Invalid(f"{path}: Expected fields, one on each line, as in `name: welcome`.")
    if html := read_text(folder, path.with_suffix(".html")):
        if "html" in values:
            raise Invalid(f"{path}: The HTML is both here and in {path.stem}.html. Keep one.")
        values["html"] = html
    return values


def read_text(folder: Path, path: Path) -> str:
    """A file that does not exist is empty."""
    try:
        if (folder / path).stat().st_size > MAX_FILE_BYTES:
            raise Invalid(f"{path} is larger than 2 MB, which no template can be.")
        return (folder / path).read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not in UTF-8. Save it again with that encoding.") from None


def write_files(folder: Path, texts: Mapping[Path, str]) -> None:
    """Write them all, and delete the empty ones. No file is replaced until every new one is on the disk."""
    drafts = {path: folder / path.with_name(f".{path.name}.new") for path, text in texts.items() if text}
    try:
        for path, draft in drafts.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
            draft.write_text(texts[path], "utf-8", newline="\n")
        for path in texts:
            if path in drafts:
                drafts.pop(path).replace(folder / path)
            else:
                (folder / path).unlink(missing_ok=True)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
