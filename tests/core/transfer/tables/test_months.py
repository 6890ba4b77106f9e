"""Run as a module, this writes the table of CLDR's month names from the installed Babel."""

import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from datetime import date, datetime
from itertools import product

import pytest
from babel import localedata
from django.conf import global_settings

from core.transfer.tables.dates import date_readings, month_doubt
from core.transfer.tables.months import CLDR_MONTHS, calendar_key


def names_in_babel():
    """In the languages that Django speaks."""
    languages = {code.partition("-")[0] for code, _ in global_settings.LANGUAGES} | {"de_AT", "sr_Latn"}
    found = {"months": {month: set() for month in range(1, 13)}, "days": {day: set() for day in range(7)}}
    for code in filter(localedata.exists, sorted(languages)):
        # A copy, because Babel resolves aliases in place, in data that languages share.
        locale = localedata.LocaleDataDict({kind: deepcopy(localedata.load(code)[kind]) for kind in found})
        for kind, context, width in product(found, ("format", "stand-alone"), ("wide", "abbreviated")):
            for number, name in locale[kind][context][width].items():
                found[kind][number].add(calendar_key(name))
    months, weekdays = ([" ".join(sorted(names - {""})) for names in each.values()] for each in found.values())
    return {"months": months, "weekdays": weekdays}


def test_the_table_of_names_is_that_of_cldr():
    # Away from what other tests left in Babel's cache.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        expected = pool.submit(names_in_babel).result()
    assert json.loads(CLDR_MONTHS.read_bytes()) == expected, f"Run: python -m {__name__}"


@pytest.mark.parametrize(
    "text",
    [
        *("3 März 2027", "Mittwoch, 3. März 2027", "03-Mrz-27", "3 MARZ 2027", "3 mars 2027", "3 mrt. 2027"),
        *("3 de marzo de 2027", "3 de março de 2027", "2027. március 3.", "3 марта 2027", "2027年3月3日"),
    ],
)
def test_a_month_can_be_named_in_another_language(text):
    assert date_readings(text) == (date(2027, 3, 3), date(2027, 3, 3))


def test_a_weekday_is_not_taken_for_a_month():
    assert date_readings("mar. 4 janv. 2028 14:30")[0] == datetime(2028, 1, 4, 14, 30)


@pytest.mark.parametrize("text", ["3 foo 2027", "31 févr. 2027", "3 jui 2027", "vor 3 März 2027", "3 März 2027 ?"])
def test_what_is_not_plainly_a_date_is_none(text):
    assert date_readings(text) == (None, None)


def test_a_name_that_languages_disagree_on_is_never_guessed():
    assert date_readings("3 listopada 2027") == (None, None)
    assert "October or November" in month_doubt("3 listopada 2027")


if __name__ == "__main__":
    CLDR_MONTHS.write_text(json.dumps(names_in_babel(), ensure_ascii=False, indent=0) + "\n", encoding="utf-8")
