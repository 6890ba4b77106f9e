"""The term, renewal, notice and rent that a row of an imported file gives its lease."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from core.errors import Invalid
from core.transfer.imports import Item
from core.transfer.imports.results import row_list
from core.transfer.tables.cells import name_key, quoted
from core.transfer.tables.values import BOOLEANS
from core.values.localtime import YEARS
from core.values.periods import parse_period
from leases.integrations.imports import cells
from leases.integrations.imports.columns import BREAK_DATES, CONTRACT_FIELDS, LABELS
from leases.integrations.imports.settings_form import BY_POLICY, QUESTIONS
from leases.models.leases import PaymentTiming

T = TypeVar("T")

UNIT_SETTINGS = {
    "term": "term_unit",
    "auto_renew": "renewal_unit",
    "renewal_term": "renewal_unit",
    "notice_period": "notice_unit",
    "break_notice": "notice_unit",
    "payment_period": "billing_unit",
    "increase_percent": "increase_unit",
}
REMARKS = {
    "end": "The term does not lead to the end in {rows}. The end stands.",
    "amount": "No payments are planned for {rows}, which has billing but no amount.",
    "start": "No payments are planned for {rows}, which has billing but no start to count it from.",
    "increase": "The increase in {rows} is no fixed percentage, so it is not applied. Add a step once it is known.",
}


class Unsettled(Invalid):
    """The file does not say something that one of the import's settings can."""

    def __init__(self, setting: str, doubt: str) -> None:
        super().__init__(doubt)
        self.setting = setting


class ContractCells:
    """Serves one import. It sees every row first, so that nothing is written while a question is open."""

    def __init__(self, mapping: Mapping[str, str], settings: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self._settings, self._given = settings, given
        self._headings = {name: column for name, column in mapping.items() if column}
        self._is_used = any(field.name in self._headings for field in CONTRACT_FIELDS)
        self._units = {
            name: self._choose(setting, cells.heading_unit(mapping.get(name, "")))
            for name, setting in UNIT_SETTINGS.items()
        } | {"increase_percent": self._choose("increase_unit", "")}  # Its heading's "per year" is no unit.
        self._amount_per = self._choose("amount_per", cells.heading_amount_period(mapping.get("amount", "")))
        self._doubts: dict[str, str] = {}  # The first for each setting.
        self._remarks: dict[str, set[int]] = {name: set() for name in REMARKS}
        self._renewed_by_term: set[int] = set()
        self._left_out = [field for field in CONTRACT_FIELDS if mapping.get(field.name) == ""]

    def see(self, items: Sequence[Item]) -> None:
        for item in items if self._is_used else ():
            if not item.error:
                self._note_doubts(item)

    def _note_doubts(self, item: Item) -> None:
        lengths = (self._term, self._renewal, self._notice_period, self._breaks, self._billing)
        for read in (*lengths, self._amount_period, self._percent):
            try:
                read(item)
            except Unsettled as doubt:
                self._doubts.setdefault(doubt.setting, doubt.message)
            except Invalid:
                pass  # That rejects only its row, when its turn comes.

    def ask(self) -> None:
        """Raise what the whole file leaves open."""
        if self._doubts:
            raise Invalid(
                " ".join(f"{doubt} {_option(setting)}" for setting, doubt in self._doubts.items()),
                code="choice_needed",
                details=[{"field": setting, "message": doubt} for setting, doubt in self._doubts.items()],
            )

    def add_end(self, item: Item) -> None:
        """Give a row the end that its term leads to, by which it is then compared with stored leases."""
        if "term" in item.values and not item.values.get("ends_at"):
            with suppress(Invalid):
                if end := _end_of(item.values.get("starts_at"), self._term(item)):
                    item.values["ends_at"] = end

    def values(self, item: Item) -> dict[str, Any]:
        values: dict[str, Any] = {}
        if self._is_used:
            values = self._term_values(item) | self._renewal(item) | self._notice_period(item) | self._breaks(item)
            values |= self._payments(item) | self._increases(item)
        return values | self._amount_period(item)

    def mentioned(self) -> list[Collection[int]]:
        """The numbers of the rows that the summary speaks of."""
        return [self._renewed_by_term, *self._remarks.values()]

    def notes(self, unmapped: Collection[str]) -> list[str]:
        notes = [
            f'The column "{column}" is only kept as text. To use it, choose it as "{LABELS[field.name]}" '
            f'(--map "{field.name}={column}").'
            for field in self._left_out
            for column in sorted(unmapped)
            if name_key(column) in field.keys
        ]
        if rows := self._renewed_by_term:
            notes.append(f"No renewal term is given in {row_list(rows)}, so each renewal lasts as long as the term.")
        return notes

    def warnings(self) -> list[str]:
        return [REMARKS[name].format(rows=row_list(rows)) for name, rows in self._remarks.items() if rows]

    def _choose(self, setting: str, from_heading: str) -> str:
        return str(self._given.get(setting) or from_heading or self._settings.get(setting) or "")

    def _read(self, item: Item, name: str, read: Callable[[str, str], T], text: str | None = None) -> T:
        text = (item.values.get(name) or "") if text is None else text
        try:
            return read(text, self._units.get(name, ""))
        except Invalid as problem:
            cell = f'In the column "{self._headings[name]}", {quoted(text)}'
            if problem.code == "unit_needed" and name in UNIT_SETTINGS:
                raise Unsettled(UNIT_SETTINGS[name], f"{cell} in row {item.number} has no unit.") from None
            raise Invalid(f"{cell} cannot be read. {problem.message}") from None

    def _term(self, item: Item) -> str:
        return self._read(item, "term", cells.read_term)

    def _term_values(self, item: Item) -> dict[str, Any]:
        if "term" not in item.values:
            return {}
        term, end = self._term(item), item.values.get("ends_at")
        if not (term and end) or end == _end_of(item.values.get("starts_at"), term):
            return {"term": term}
        if item.values.get("starts_at") and not (item.stored and item.stored.term == term):
            self._remarks["end"].add(item.number)
        return {}

    def _renewal(self, item: Item) -> dict[str, Any]:
        """Either column may hold a length, and a blank one leaves renewal to the lease's policy."""
        row = item.values
        if "auto_renew" not in row and "renewal_term" not in row:
            return {}
        text = row.get("auto_renew") or ""
        if (renews := BOOLEANS.get(text.lower())) is False or (text and cells.is_nothing(text)):
            return {"auto_renew": False, "renewal_term": ""}
        length = self._read(item, "renewal_term", cells.read_length)
        if text and not renews:
            length = length or self._read(item, "auto_renew", _read_renewal)
        if renews and not length:
            length = self._unstated_renewal(item)
        has_end = (
            row.get("ends_at") or self._term(item) or ("ends_at" not in row and item.stored and item.stored.ends_at)
        )
        return {"auto_renew": True, "renewal_term": length if has_end else ""}

    def _unstated_renewal(self, item: Item) -> str:
        kept = item.stored and "renewal_term" not in item.values and "renews_by" not in self._given
        if kept and item.stored.renewal_term not in ("", item.stored.term):
            return str(item.stored.renewal_term)  # The file does not say, so what was set here stands.
        if term := self._term(item):
            self._renewed_by_term.add(item.number)
            return term
        if choice := self._settings.get("renews_by"):
            return "" if choice == BY_POLICY else cells.read_length(choice, "")
        if item.values.get("ends_at"):
            raise Unsettled("renews_by", f"Row {item.number} renews by itself, but has no term or renewal term.")
        return ""

    def _notice_period(self, item: Item) -> dict[str, Any]:
        if "notice_period" not in item.values:
            return {}
        return {"notice_period": self._read(item, "notice_period", cells.read_length)}

    def _breaks(self, item: Item) -> dict[str, Any]:
        row = item.values
        if row.keys().isdisjoint(BREAK_DATES):
            return {}
        days = [str(_day(day)) for name in BREAK_DATES for day in row.get(name) or ()]
        if "break_notice" in row:
            texts = (row["break_notice"] or "").split(";")
            periods = [self._read(item, "break_notice", cells.read_length, text.strip()) for text in texts]
            if days and len(periods) not in (1, len(days)):
                raise Invalid("Give one notice period for all the break dates, or one for each, between semicolons.")
        else:
            stored = {each["date"]: each["notice_period"] for each in item.stored.breaks} if item.stored else {}
            periods = [stored.get(day, "") for day in days]
        by_day = dict(zip(days, periods * len(days), strict=False))
        return {"breaks": [{"date": day, "notice_period": period} for day, period in by_day.items()]}

    def _billing(self, item: Item) -> str:
        return self._read(item, "payment_period", cells.read_billing)

    def _payments(self, item: Item) -> dict[str, Any]:
        row = item.values
        values: dict[str, Any] = {}
        if "payment_period" in row:
            values["payment_period"] = self._billing(item)
        if "periods_from" in row:
            values["periods_from"] = _day(row["periods_from"])
        if values.get("payment_period"):
            amount, start, anchor = (
                row.get(name, item.stored and getattr(item.stored, name))
                for name in ("amount", "starts_at", "periods_from")
            )
            if amount is None or not (start or anchor):
                self._remarks["amount" if amount is None else "start"].add(item.number)
                values["payment_period"] = ""
        timing = cells.read_timing(text := row.get("payment_timing") or "")
        if text and not timing:
            raise Invalid(f'In the column "{self._headings["payment_timing"]}", write advance or arrears.')
        if (timing := timing or cells.read_timing(row.get("payment_period") or "")) or "payment_timing" in row:
            values["payment_timing"] = timing or PaymentTiming.ADVANCE.value
        return values

    def _amount_period(self, item: Item) -> dict[str, Any]:
        """Without billing, a heading speaks only for new leases, so that it changes none that is being paid."""
        row = item.values
        if text := row.get("amount_period"):
            period = self._read(item, "amount_period", lambda *_: cells.read_amount_period(text))
        elif "amount" not in row or (item.stored and not ("payment_period" in row or self._given.get("amount_per"))):
            return {}
        elif not (period := self._amount_per) and row["amount"] is not None and self._billing(item):
            heading, billing = self._headings["amount"], quoted(row["payment_period"])
            doubt = f'Row {item.number} is billed {billing}, but the column "{heading}" does not say for what time.'
            raise Unsettled("amount_per", doubt)
        if not period and "amount_period" not in row:
            return {}
        return {"amount_period": "" if period == cells.EACH_PAYMENT else cells.read_length(period, "")}

    def _percent(self, item: Item) -> Decimal | None:
        heading = self._headings.get("increase_percent", "")
        return self._read(item, "increase_percent", lambda text, unit: cells.read_percent(text, heading, unit))

    def _increases(self, item: Item) -> dict[str, Any]:
        row = item.values
        values: dict[str, Any] = {}
        if "increase_percent" in self._headings:
            values["increase_percent"] = percent = self._percent(item)
            if percent is None:
                self._remarks["increase"].add(item.number)
        if values.get("increase_percent"):
            values["first_increase_on"] = _day(row.get("first_increase_on"))
        if "step_date" in row and "step_amount" in row:
            days, amounts = row["step_date"] or (), row["step_amount"] or ()
            if len(days) != len(amounts):
                raise Invalid("Each step of the rent needs both a date and an amount.")
            steps = zip(days, amounts, strict=True)
            values["rent_steps"] = [{"date": _day(day), "amount": amount} for day, amount in steps]
        return values


def _read_renewal(text: str, unit: str) -> str:
    try:
        return cells.read_length(text, unit)
    except Invalid as problem:
        raise problem if problem.code == "unit_needed" else Invalid("Write yes, no or a length of time.") from None


def _option(setting: str) -> str:
    values = ", ".join(QUESTIONS[setting].choices)
    return f"Give --{setting.replace('_', '-')} with one of: {values}."


def _end_of(start: date | None, term: str) -> date | None:
    if not (start and term) or start.year not in YEARS:  # Such a start rejects its row, and has no end to compute.
        return None
    return parse_period(term).after(start) - timedelta(days=0 if isinstance(start, datetime) else 1)


def _day(value: date | None) -> date | None:
    return value.date() if isinstance(value, datetime) else value
