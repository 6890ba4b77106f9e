"""PgQueuer: 2 processes on asyncpg and uvloop, each with a pooled aiohttp session. A job is a ready-made body."""

import asyncio
import hmac
import json
import multiprocessing
import os
import sys
import time
import uuid
from base64 import b64encode
from pathlib import Path

import aiohttp
import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager
from pgqueuer.types import QueueExecutionMode
from yarl import URL

PROCESSES = 2
BATCH_SIZE = 500  # The fastest of 100, 200, 500 and 1,000.
WARM_UP = 2  # Seconds between queueing and the due time, in which the workers start.
ACCOUNT = "AC" + "0" * 32
HOOK_URL = URL(os.environ["SINK_URL"])
SMS_URL = HOOK_URL / f"2010-04-01/Accounts/{ACCOUNT}/Messages.json"
SMS_HEADERS = {
    "Content-Type": "application/x-www-form-urlencoded",
    "Authorization": f"Basic {b64encode(f'{ACCOUNT}:secret'.encode()).decode()}",
}
KEY = os.urandom(32)


async def connect():
    connection = await asyncpg.connect(os.environ["DATABASE_URL"])
    return connection, Queries(AsyncpgDriver(connection))


async def enqueue(kind, path):
    connection, queries = await connect()
    await queries.install()
    payloads = [body.encode() for body in json.loads(Path(path).read_text())]
    await queries.enqueue([kind] * len(payloads), payloads, [0] * len(payloads))
    await connection.execute("ANALYZE")
    await connection.close()


async def work(due):
    manager = QueueManager((await connect())[1])
    connector = aiohttp.TCPConnector(limit=int(os.environ["CONNECTIONS"]) // PROCESSES)
    session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
    turns = asyncio.Semaphore(connector.limit)  # It costs less than waiting in the connector.

    async def post(url, body, headers):
        async with turns, session.post(url, data=body, headers=headers, allow_redirects=False) as response:
            response.raise_for_status()
            return await response.read()

    @manager.entrypoint("sms")
    async def sms(job):
        assert json.loads(await post(SMS_URL, job.payload, SMS_HEADERS))["sid"]

    @manager.entrypoint("webhook")
    async def webhook(job):
        key, now = str(uuid.UUID(int=job.id)), str(int(time.time()))
        signature = b64encode(hmac.digest(KEY, f"{key}.{now}.".encode() + job.payload, "sha256")).decode()
        signed = {"webhook-id": key, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
        await post(HOOK_URL, job.payload, {"Content-Type": "application/json", **signed})

    await asyncio.sleep(due - time.time())
    async with session:
        await manager.run(
            batch_size=BATCH_SIZE,
            max_concurrent_tasks=2 * BATCH_SIZE,
            mode=QueueExecutionMode.drain,
        )


uvloop.run(enqueue(*sys.argv[1:]))
due = time.time() + WARM_UP
print(due, flush=True)
for _ in range(PROCESSES):
    multiprocessing.get_context("fork").Process(target=lambda: uvloop.run(work(due))).start()
