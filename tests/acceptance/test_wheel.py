import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.acceptance.steps import printed, submit
from tests.support.installation import ROOT, Installation

pytestmark = pytest.mark.acceptance


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def repository(program, tmp_path_factory):
    """The working tree as one commit, so that changes are tested before they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    options = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=no"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Everything"]):
        call(program("git"), "-C", folder, *options, *arguments)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new environment that borrows this one's libraries, but not its link to the checkout."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True, symlinks=True)
    libraries = folder / sysconfig.get_path("purelib", "venv", {"base": "."})
    (libraries / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return folder


@pytest.fixture(params=["file", "git"])
def source(request, repository, tmp_path):
    if request.param == "git":
        return f"git+{repository.as_uri()}"
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, repository)
    return next(tmp_path.glob("*.whl"))


def test_the_installed_command_serves_its_pages_from_an_empty_folder(environment, source):
    pip = [environment / "bin/python", "-m", "pip", "--quiet"]
    call(*pip, "install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", source)
    try:
        with Installation(program=[environment / "bin/duebell"]) as duebell:
            assert re.fullmatch(r"\d+\.\d+\.\d+\n", duebell.run("--version").stdout)
            duebell.start()
            browser = duebell.browser()
            link = printed(duebell, "serve", r"works once\): (\S+)").removeprefix(duebell.url)
            pages = [browser.get(link), submit(browser, link, username="root", password="a long enough password")]
            pages += [browser.get("/admin/accounts/user/"), browser.get("/api/docs")]
            assert [page.status_code for page in pages] == [200] * 4
            files = set(re.findall(r'"(/static/[^"]+)"', "".join(page.text for page in pages)))
            assert {"/static/duebell/public.css", "/static/duebell/css/base.css"} <= files
            assert {browser.get(file).status_code for file in files} == {200}
    finally:
        call(*pip, "uninstall", "--yes", "duebell")
