"""django-post-office: 2 processes, 2 threads each, batches of 4,000, no log rows."""

import json
import os
import tempfile

import mail
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from post_office.mail import send_many, send_queued_mail_until_done
from post_office.models import Attachment, Email, EmailTemplate


def wording(letter):
    if template:  # It is compiled once, and filled in by the sending processes.
        return {"template": template, "context": letter["variables"], "render_on_delivery": True}
    return {"subject": letter["subject"], "message": letter["text"], "html_message": letter["html"]}


call_command("migrate", verbosity=0)
template = "TEMPLATE" in os.environ and EmailTemplate.objects.create(**json.loads(os.environ["TEMPLATE"]))
send_many(
    [
        {"recipients": [letter["to"]], "sender": mail.SENDER, "headers": letter["headers"], **wording(letter)}
        for letter in mail.letters()
    ]
)
if settings.ATTACHMENT:
    shared = Attachment.objects.create(file=settings.ATTACHMENT, name=settings.ATTACHMENT, mimetype="application/pdf")
    shared.emails.set(Email.objects.values_list("id", flat=True))
connection.cursor().execute("ANALYZE")
mail.announce_due_time(warm_up=0)  # It has no workers to start beforehand.
with tempfile.TemporaryDirectory() as folder:
    send_queued_mail_until_done(f"{folder}/lock", processes=2)
