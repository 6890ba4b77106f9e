"""Recognising rent that was typed in before its lease got a payment period, so that it is not written again."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from itertools import takewhile
from uuid import UUID

from django.db.models import F

from core.db import bulk
from core.db.locks import BY_ID
from leases.models import Payment
from leases.payments.charges import ONE_DAY, Charge, Rent

MAX_SLACK = timedelta(days=7)  # People type a due date a few days outside its period, such as the 28th for the 1st.
# What a reference calls them, in the languages that Duebell speaks. A "direct deposit" is a bank transfer.
DEPOSIT = re.compile("(?<!direct )dep[oó]sit|dépôt|[ck]aution|caução|fianza|敷金|保証金|تأمين", re.IGNORECASE)
RENT = re.compile(r"\b(rent|rental|loyer|alquiler|renta|aluguel|renda)\b|miete|家賃|إيجار", re.IGNORECASE)


def adopt_payments(beginning: Mapping[UUID, tuple[Rent, date]]) -> None:
    """Give each period from the lease's first unbilled day the typed payment that has its amount and falls in it."""
    if not beginning:
        return
    since, typed = min(day for _, day in beginning.values()) - MAX_SLACK, defaultdict(list)
    rows = Payment.objects.filter(lease__any=beginning, period_start=None, deleted_at=None, due_date__gte=since)
    rows = rows.filter(currency=F("lease__currency")).exclude(status=Payment.Status.REFUNDED)
    for payment in rows.order_by(BY_ID).select_for_update(no_key=True, of=["self"]):
        if not DEPOSIT.search(payment.reference):
            typed[payment.lease_id].append(payment)
    adopted = [each for key, payments in typed.items() for each in _match(payments, *beginning[key])]
    bulk.update(adopted, ["period_start", "period_end", "edited", "revision", "updated_at"])


def _match(payments: list[Payment], rent: Rent, since: date) -> Iterator[Payment]:
    last = max(each.due_date for each in payments) + MAX_SLACK
    charges = list(takewhile(lambda charge: charge.start <= last, rent.charges(since)))
    payments = [each for each in payments if any(_fits(each, charge) for charge in charges)]
    if len(payments) == 1 and _may_be_deposit(payments[0], rent):
        return
    for charge in charges:
        if fitting := [each for each in payments if not each.period_start and _fits(each, charge)]:
            payment = min(fitting, key=lambda each: abs(each.due_date - charge.due_date))
            payment.period_start, payment.period_end, payment.edited = charge.start, charge.stop - ONE_DAY, True
            payment.revise()
            yield payment


def _may_be_deposit(payment: Payment, rent: Rent) -> bool:
    """A deposit is often one period's rent, due at the start. Taken for the rent, it would leave a period unbilled."""
    return payment.due_date <= rent.first_day + MAX_SLACK and not RENT.search(payment.reference)


def _fits(payment: Payment, charge: Charge) -> bool:
    slack = timedelta(min(MAX_SLACK, (charge.stop - charge.start) / 4).days)
    day = payment.due_date + (slack if charge.due_date == charge.start else -slack)
    return payment.amount_minor == charge.amount and charge.start <= day < charge.stop
