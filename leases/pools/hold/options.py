"""The command line of `duebell hold`."""

import argparse
import os
import re
from collections.abc import Sequence

from core.values.durations import BY_LETTER

SUMMARY = "Run a command under a lease of any free resource of a type"
DEFAULT_RESERVE = 3600
DEFAULT_TERM, SHORTEST_TERM = 30, 3  # A dead job keeps its resource for one term, and a restart must fit into one.
EPILOG = """It calls the API at DUEBELL_URL with the key in DUEBELL_KEY. The command gets DUEBELL_RESOURCE (a name),
DUEBELL_RESOURCE_ID, DUEBELL_LEASE_ID and DUEBELL_FENCING_TOKEN. The exit code is the command's, or 75 if the lease was
lost or not granted, 69 if the server cannot be reached, and 2 if the request was refused. The key is a member's own, or
has the scopes lease:read and lease:write. One from create_api_key has no owner: give --holder, or the scope user:write
so that a user is made for your login on this machine."""


def seconds(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9})\s*([smhd]?)", text.strip().lower())
    if not found or not int(found[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a length of time, such as 90s, 30m, 4h or 2d")
    return int(found[1]) * BY_LETTER[found[2] or "s"]


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "duebell hold", "%(prog)s --type TYPE [OPTIONS] -- COMMAND...", f"{SUMMARY}.", EPILOG, allow_abbrev=False
    )
    add = parser.add_argument
    add("--type", required=True, help="the pool, such as gpu")
    add("--for", dest="reserve", type=seconds, metavar="TIME", help="how long to reserve it (default: 1h)")
    add("--holder", metavar="USER", help="an email address, an id or external:ID (default: the key's owner)")
    add("--location", default="", help="only a resource there")
    add("--with", dest="metadata", type=pair, action="append", metavar="NAME=VALUE", help="only one with this metadata")
    add("--wait", type=seconds, metavar="TIME", help="give up after waiting this long (default: never)")
    add("--term", type=seconds, default=DEFAULT_TERM, metavar="TIME", help="what a heartbeat grants (default: 30s)")
    add("--quiet", action="store_true", help="print only what goes wrong")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    options.command = options.command[1:] if options.command[:1] == ["--"] else options.command
    options.url, options.key = (os.environ.get(name, "").strip() for name in ("DUEBELL_URL", "DUEBELL_KEY"))
    if not options.command:
        parser.error("give the command to run, after --")
    if min(options.term, options.reserve or options.term) < SHORTEST_TERM:
        parser.error(f"--term and --for must be at least {SHORTEST_TERM}s")
    if not options.url.startswith(("http://", "https://")):
        parser.error("set DUEBELL_URL to the server's address, such as https://duebell.example.com")
    if not (options.key and options.key.isascii() and options.key.isprintable()):
        parser.error("set DUEBELL_KEY to an API key. You can make one on your self-service page")
    return options
