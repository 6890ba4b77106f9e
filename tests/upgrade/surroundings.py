"""The clock and the network of a process that works on a release's data. It imports nothing of Duebell's."""

import itertools
import secrets
import socket
import time
from datetime import datetime
from uuid import UUID

import time_machine
import uuid_utils.compat

# The loopback ports in the stored providers and webhooks. Nothing connects to them: see `redirect_ports`.
SMTP_PORT, HTTP_PORT = 1, 2


def set_clock(moment, *, tick=False):
    """Call this before Duebell is imported. Ids hold the time, and their own generator does not see this clock."""
    count = itertools.count()

    def uuid7():
        return UUID(int=int(time.time() * 1000) << 80 | 7 << 76 | 2 << 62 | next(count) << 32 | secrets.randbits(32))

    uuid_utils.compat.uuid7 = uuid7
    return time_machine.travel(datetime.fromisoformat(moment), tick=tick).start()


def redirect_ports(smtp, http):
    """Stored addresses are encrypted, so connections to them are led to the stand-ins' free ports."""
    ports, connect = {SMTP_PORT: smtp, HTTP_PORT: http}, socket.socket.connect

    def redirected(self, address):
        if address[0] == "127.0.0.1":
            address = (address[0], ports.get(address[1], address[1]))
        return connect(self, address)

    socket.socket.connect = redirected


def redirect_libcurl(http):
    """The same for libcurl, which opens its own sockets. Release 0.1.0 does not have it."""
    import pycurl

    class Redirected(pycurl.Curl):
        def setopt(self, option, value):
            if option == pycurl.CONNECT_TO:
                value = [f"127.0.0.1:{HTTP_PORT}:127.0.0.1:{http}", *value]
            super().setopt(option, value)

    pycurl.Curl = Redirected
