"""20 KB of HTML that a template fills in for each recipient, until the last email has been accepted."""

import json
from functools import partial

from benchmarks.burst import fire_at_once, letter, peer_rate
from benchmarks.harness import Figure, benchmark, create_users, installation, interleaved
from benchmarks.sink import Sink

SIZE = 10_000
ROW = '<tr><td style="padding:8px">Item {0} &amp; what it is for</td><td class="price">{0}.50</td></tr>\n'
# Both template languages read these. The lines are short, which spares Django's mail classes their slowest encoding.
SUBJECT = "News for customer {{ number }}"
TEXT = "Dear {{ name }},\n\nThis month's prices are at https://example.com/offers/{{ code }}"
HTML = f"""<h1>Dear {{{{ name }}}},</h1>
<table>
{"".join(map(ROW.format, range(210)))}</table>
<p><a href="https://example.com/offers/{{{{ code }}}}">Offers for customer {{{{ number }}}}</a></p>"""
STYLES = "<style>h1 { font-size: 22px } .price { text-align: right }</style>\n"


def variables(number):
    return {"name": f"Customer {number}", "number": number, "code": f"{number * 7919:08x}"}


def subject(number):
    return SUBJECT.replace("{{ number }}", str(number))


def duebell_rate(size, **bodies):
    def fields(number):
        return {"title": subject(number), "template_name": "news", "template_variables": variables(number)}

    with Sink() as sink, installation("cluster", EMAIL_URL=sink.url) as duebell:
        duebell.start()
        duebell.api.post("/templates", {"name": "news", "subject": SUBJECT, **bodies}, expect=201)
        return fire_at_once(duebell, sink, create_users(duebell.api, size), fields)


def post_office_rate(size):
    def write(number):
        full = letter(number)
        return {
            "to": full["to"],
            "headers": full["headers"],
            "subject": subject(number),
            "variables": variables(number),
        }

    template = {"name": "news", "subject": SUBJECT, "content": TEXT, "html_content": HTML}
    return peer_rate("with_post_office", size, write, TEMPLATE=json.dumps(template))


@benchmark
def html_against_peer(scale):
    """10,000 emails of 20 KB from a template, beside django-post-office. Both fill it in after the due time."""
    size = int(SIZE * scale)
    rates = interleaved(
        {
            "django-post-office": partial(post_office_rate, size),
            "Duebell, cluster": partial(duebell_rate, size, content=TEXT, html=HTML),
        }
    )
    rates["Duebell, also inlining styles and making the text part, one run"] = duebell_rate(size, html=STYLES + HTML)
    for name, rate in rates.items():
        yield Figure(name, rate, "emails/s")
    ratio = rates["Duebell, cluster"] / rates["django-post-office"]
    yield Figure("Duebell against django-post-office", ratio, "times", at_least=3)
