"""Pages from one template share a conversion, and each comes out as if it had been converted alone."""

from html import escape

import inscriptis
import pytest
from lxml.html import document_fromstring, tostring

from notifications.branding import inlining
from notifications.templating import plain_text
from notifications.templating.stencils import Converter

VALUES = [
    *("Ada", "Bo", "gold", "Cy van Dyk", "O'Neil & <Sons>", "a/b?c=d", "予約", "none", "copy;", "tel:1", "--", "b"),
    *("a&copy=1", "&lt;"),
    *("", "Di", " x ", "Ed", "a  b", "Flo", "a\nb", "Gus", '"', "Hal", "a\xa0b", "Ida", "a\u200bb", "Jo", "\0"),
]
STYLES = "<style>p { color: red } .gold, #gold, b { color: gold }</style>"
PAGES = [
    "VALUE<p>Dear VALUE,</p><table><tr><td>VALUE</td><td>&nbsp;VALUE  VALUE</td></tr></table>",
    '<a class="x" href="https://example.com/?a=VALUE&b=VALUE">VALUE</a><img alt="VALUE" src="VALUE">',
    "<pre> VALUE\n VALUE</pre><ol><li>VALUE<br>VALUE</li></ol><table>VALUE</table>",
    '<p class="VALUE">a</p>',
    "<p id='VALUE'>a</p>",
    '<p style="display:VALUE">a</p>',
    "<VALUE>a</VALUE>",
    "<p>&VALUE</p>",
    "<!-- <p> VALUE> a -->b",
    "<style>\ni > VALUE\n{ color: blue }</style><i><b>a</b></i>",
    '<style>a[href^="tel:"] { color: blue }</style><a href="VALUE">a</a>',
]


def filled(page, value):
    return page.replace("VALUE", escape(value))


@pytest.mark.parametrize("page", PAGES)
def test_a_page_comes_out_the_same_whichever_went_before_it(page, monkeypatch):
    def convert(html):
        return plain_text._text_of.__wrapped__(html), tostring(document_fromstring(inlining.inline.__wrapped__(html)))

    pages = [STYLES + filled(page, value) for value in VALUES]
    for html in pages:
        for earlier in pages[:2]:
            convert(earlier)
        shared = convert(html)
        with monkeypatch.context() as alone:
            alone.setattr(Converter, "_fill", lambda *args: None)
            assert shared == convert(html)


def test_a_template_is_made_into_text_only_a_few_times_for_a_whole_batch(api, sweep, mailbox, monkeypatch):
    calls, get_text = [], inscriptis.get_text
    monkeypatch.setattr(inscriptis, "get_text", lambda *args: calls.append(args) or get_text(*args))
    html = '<h2>Dear {{ user.name }},</h2><p><a href="{{ url }}">Your order</a></p>'
    api.post("/templates", {"name": "order", "subject": "Order", "html": html}, expect=201)
    people = [api.post("/users", {"name": f"O'Neil {n}", "email": f"{n}@example.com"}, expect=201) for n in range(8)]
    recipients = [
        {"user_id": each["id"], "template_variables": {"url": f"https://example.com/?a=1&n={n}"}}
        for n, each in enumerate(people)
    ]
    calls.clear()
    api.post(
        "/notifications/bulk", {"template_name": "order", "channels": ["email"], "recipients": recipients}, expect=202
    )
    sweep()
    assert sorted(each.text.partition("\n\nUnsubscribe")[0] for each in mailbox.wait_for(8)) == [
        f"Dear O'Neil {n},\n\n[Your order](https://example.com/?a=1&n={n})" for n in range(8)
    ]
    assert len(calls) <= 4


@pytest.mark.parametrize("ampersand", ["&amp;", "&#38;", "&"])
def test_a_links_address_stays_whole_in_the_text(api, sweep, mailbox, owner, ampersand):
    html = f'<a href="https://example.com/pay?id=7{ampersand}currency=EUR">Pay</a> &copy; A &amp; B'
    api.post("/notifications", {"user_id": owner.id, "channel": "email", "subject": "Bill", "html": html}, expect=201)
    sweep()
    (email,) = mailbox.wait_for(1)
    assert email.text.startswith("[Pay](https://example.com/pay?id=7&currency=EUR) © A & B")
