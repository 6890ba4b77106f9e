"""The amount and currency that a row of an imported file gives its lease."""

from collections.abc import Collection
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from typing import Any

from babel.numbers import get_territory_currencies

from accounts.services.organisation import load_organisation
from core.errors import Invalid
from core.transfer.imports import Item
from core.transfer.tables.amounts import WorkbookNumber
from core.values.money.currencies import DECIMAL_PLACES
from core.values.money.signs import currencies_of, usual_currency
from leases.payments import money

MAX_EXAMPLES = 5


class AmountCells:
    """Serves one import. `currency` is its setting; unless it `is_given` this time, a lease keeps its own."""

    def __init__(self, currency: str, *, is_given: bool) -> None:
        self._setting, self._is_given = money.clean_currency(currency.strip()), is_given
        self._rounded: dict[int, tuple[Decimal, Decimal]] = {}  # Before and after, by row number.

    def values(self, item: Item) -> dict[str, Any]:
        """`amount` and `currency`, as far as the row says them. Raises where its currency is in doubt."""
        row = item.values
        values: dict[str, Any] = {}
        if currency := self._currency(item):
            values["currency"] = currency
        elif "currency" in row:
            values["currency"] = ""
        if "amount" in row:
            values["amount"] = amount = row["amount"]
            if isinstance(amount, WorkbookNumber):
                currency = values.get("currency", item.stored.currency if item.stored else "")
                values["amount"] = self._round(item.number, amount, currency)
        return values

    def mentioned(self) -> list[Collection[int]]:
        """The numbers of the rows that the summary speaks of."""
        return [self._rounded]

    def notes(self) -> list[str]:
        if not self._rounded:
            return []
        shown = sorted(self._rounded.items())[:MAX_EXAMPLES]
        examples = ", ".join(f"{before:f} to {after:f} in row {number}" for number, (before, after) in shown)
        more = f", and {rest:,} more" if (rest := len(self._rounded) - len(shown)) else ""
        return [f"Amounts with more decimal places than their currency has were rounded: {examples}{more}."]

    def _currency(self, item: Item) -> str:
        sign, named = item.values.get("amount_sign"), item.values.get("currency")
        if named and named.upper() in DECIMAL_PLACES:
            named = named.upper()
        elif named:  # The column may hold signs too.
            codes = currencies_of(named)
            if not codes:
                return money.clean_currency(named)
            if sign and not codes.isdisjoint(currencies_of(sign)):
                return self._choose(min(sign, named, key=lambda each: len(currencies_of(each))), item)
            named = self._choose(named, item)
        if sign and named and named not in currencies_of(sign):
            raise Invalid(f'The amount is in "{sign}", but the row\'s currency is {named}.', field="currency")
        if named or sign:
            return str(named or self._choose(sign or "", item))
        if not self._setting or item.values.get("amount") is None:
            return ""
        return item.stored.currency if item.stored and item.stored.currency and not self._is_given else self._setting

    def _choose(self, sign: str, item: Item) -> str:
        codes, stored = currencies_of(sign), item.stored.currency if item.stored else ""
        for code in (self._setting, stored) if self._is_given else (stored, self._setting):
            if code in codes:
                return code
        if len(local := codes & self._local_currencies) == 1:
            return min(local)
        if usual := usual_currency(sign):
            return usual
        if item.stored and not stored and item.stored.amount == item.values.get("amount"):
            return ""  # Nothing changes, so there is nothing to ask.
        likely = sorted(codes, key=lambda code: (code not in ("USD", "CAD", "AUD"), code))
        listed = ", ".join(likely[:MAX_EXAMPLES]) + (" or another" if len(likely) > MAX_EXAMPLES else "")
        raise Invalid(
            f'Which currency is "{sign}"? It could be {listed}. Fill in Currency among the import\'s choices '
            "(--currency for the command), add a currency column, or set the organisation's country.",
            field="currency",
        )

    @cached_property
    def _local_currencies(self) -> frozenset[str]:
        country = load_organisation().country
        return frozenset(get_territory_currencies(country) if country else ())

    def _round(self, number: int, amount: Decimal, currency: str) -> Decimal:
        if not 0 <= amount < money.MAX_AMOUNT:
            return amount  # Saving refuses it, and says why.
        rounded = amount.quantize(Decimal(1).scaleb(-money.places(currency)), ROUND_HALF_UP)  # As a spreadsheet does.
        if rounded != amount:
            self._rounded[number] = amount, rounded
        return rounded
