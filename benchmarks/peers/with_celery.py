"""A Celery task for each message: 2 solo workers on Redis, kept connections, no results, no database."""

import multiprocessing
import os

import mail
from celery import Celery, signals

app = Celery(broker=os.environ["REDIS_URL"], fixups=[])
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=100, broker_connection_retry_on_startup=True)
send = app.task(name="send")(mail.send)


def work(due):
    signals.worker_ready.connect(lambda **kwargs: mail.sleep_until(due), weak=False)
    app.Worker(pool_cls="solo", quiet=True, without_gossip=True, without_mingle=True, without_heartbeat=True).start()


for letter in mail.letters():
    send.delay(letter)
due = mail.announce_due_time()
for _ in range(2):
    multiprocessing.get_context("fork").Process(target=work, args=[due]).start()
