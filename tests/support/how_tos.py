"""Pastes a page's shell blocks into a shell, and compares the output that the page shows."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.installation import PATIENCE, ROOT, Installation
from tests.support.servers import free_port
from tests.support.smtp import MailServer

BLOCK_AND_OUTPUT = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)
DIVIDER = "--- end of block ---"


@contextmanager
def readers_installation(pages, program):
    """A running installation, set up as `setup.md` in the folder `pages` says, with its own `mail` server."""
    for name in ("bash", "curl", "jq"):
        program(name)
    with MailServer() as mail, Installation(EMAIL_URL=mail.url, ALLOWED_PRIVATE_NETWORKS="127.0.0.1") as installation:
        installation.start()
        installation.pages, installation.mail = pages, mail
        [[setup, _]] = blocks_of(f"{pages}/setup.md")
        # Run once for all pages, as a reader would.
        [installation.prelude] = paste(installation, [(f"{setup}declare -p KEY; declare -f api", "")])
        yield installation


def blocks_of(page):
    return BLOCK_AND_OUTPUT.findall((ROOT / page).read_text())


def paste(duebell, blocks, prelude="", complaint=""):
    """Run the blocks in one shell, with free ports in place of those on the page. Return what each printed."""
    script = "".join(f"{block}\necho '{DIVIDER}'\n" for block, _ in blocks)
    ports = {"8000": duebell.port, "9000": free_port()}
    script = re.sub(r'(?:(?<=127\.0\.0\.1:)|(?<=127\.0\.0\.1", ))\d+', lambda port: str(ports[port[0]]), script)
    script = f'duebell() {{ {shlex.join(duebell.program)} "$@"; }}\n{prelude}\n{script}'
    env = duebell.env | {"PATH": f"{Path(sys.executable).parent}:{duebell.env['PATH']}"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(["bash", "-c", script], cwd=duebell.folder, env=env, start_new_session=True, **pipes) as sh:
        try:
            out, errors = sh.communicate(timeout=PATIENCE)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(sh.pid, signal.SIGKILL)
    assert errors == complaint, out + errors
    assert '{"error":' not in out, out
    printed = out.split(f"{DIVIDER}\n")[:-1]
    for (block, shown), output in zip(blocks, printed, strict=True):
        assert not shown or output == shown, block
    return printed


def follow(duebell, how_to, complaint=""):
    return paste(duebell, blocks_of(f"{duebell.pages}/{how_to}.md"), duebell.prelude, complaint)


def only(duebell, path, **filters):
    [found] = duebell.api.get(path, params=filters, expect=200)["results"]
    return found
