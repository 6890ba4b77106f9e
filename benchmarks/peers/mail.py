"""The emails that every peer sends: those that Duebell sent, ready-made, so a peer has nothing to render."""

import json
import os
import sys
import time
from functools import cache
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()

from django.core.mail import EmailMultiAlternatives, get_connection  # noqa: E402

SENDER = "Duebell <duebell@localhost>"
WARM_UP = 2  # Seconds between queueing and the due time, in which the workers start.


def letters():
    return json.loads(Path(sys.argv[1]).read_text())


def announce_due_time(warm_up=WARM_UP):
    due = time.time() + warm_up
    print(due, flush=True)
    return due


def sleep_until(moment):
    time.sleep(max(0, moment - time.time()))


@cache
def kept_connection():
    connection = get_connection()
    connection.open()
    return connection


def send(letter):
    message = EmailMultiAlternatives(
        letter["subject"], letter["text"], SENDER, [letter["to"]], headers=letter["headers"]
    )
    if letter["html"]:
        message.attach_alternative(letter["html"], "text/html")
    kept_connection().send_messages([message])
