"""PgQueuer: 2 processes on asyncpg and uvloop, batches of 200, the message in the payload, a kept connection."""

import json
import multiprocessing
import os

import asyncpg
import mail
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager
from pgqueuer.types import QueueExecutionMode


async def connect():
    connection = await asyncpg.connect(os.environ["DATABASE_URL"])
    return connection, Queries(AsyncpgDriver(connection))


async def enqueue():
    connection, queries = await connect()
    await queries.install()
    payloads = [json.dumps(letter).encode() for letter in mail.letters()]
    await queries.enqueue(["email"] * len(payloads), payloads, [0] * len(payloads))
    await connection.execute("ANALYZE")
    await connection.close()


async def work(due):
    manager = QueueManager((await connect())[1])

    @manager.entrypoint("email")
    async def send(job):
        mail.send(json.loads(job.payload))

    mail.sleep_until(due)
    await manager.run(batch_size=200, mode=QueueExecutionMode.drain)


uvloop.run(enqueue())
due = mail.announce_due_time()
for _ in range(2):
    multiprocessing.get_context("fork").Process(target=lambda: uvloop.run(work(due))).start()
