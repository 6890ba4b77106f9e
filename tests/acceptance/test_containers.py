"""What can be checked of the container files without a Docker engine."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.support.installation import ROOT, WAYS, Installation

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def make_passwords(folder):
    service = SERVICES["passwords"]
    command = [*service["entrypoint"], *(part.replace("$$", "$") for part in service["command"])]
    subprocess.run(command, cwd=folder, env={"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}, check=True)
    return {path.name: path.read_text().strip() for path in folder.iterdir()}


def test_the_containers_run_the_commands_that_the_acceptance_tests_run():
    assert 'ENTRYPOINT ["duebell"]' in DOCKERFILE
    for name in ("migrate", *WAYS["cluster"]):
        assert SERVICES[name]["command"] in ([name], [name, "--host", "0.0.0.0"])
        assert "data:/data" in SERVICES[name]["volumes"]
    for name in WAYS["cluster"]:
        assert SERVICES[name]["depends_on"]["migrate"] == {"condition": "service_completed_successfully"}


def test_whatever_keeps_running_has_a_health_check_and_nothing_is_root():
    assert re.findall(r"^USER (\S+)", DOCKERFILE, re.MULTILINE) == ["10001"]
    for service in SERVICES.values():
        assert service.get("user", "10001" if "build" in service else "root") not in ("root", "0")
        assert service.get("restart", "no") == "no" or service["healthcheck"]["test"]


def test_only_pages_are_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {
        "web": ["${DUEBELL_LISTEN:-127.0.0.1:8000}:8000"],
        "prometheus": ["127.0.0.1:9090:9090"],
        "grafana": ["127.0.0.1:3000:3000"],
    }


def test_the_build_context_holds_every_package_of_the_wheel():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert {f"!{package}" for package in wheel["packages"]} <= set((ROOT / ".dockerignore").read_text().split())


def test_each_installation_makes_its_own_passwords_and_keeps_them(tmp_path, tmp_path_factory):
    first, other = make_passwords(tmp_path), make_passwords(tmp_path_factory.mktemp("other"))
    assert make_passwords(tmp_path) == first
    assert len({first["postgres"], first["redis"], other["postgres"], other["redis"]}) == 4
    assert first["redis.conf"] == f"requirepass {first['redis']}"


@pytest.mark.acceptance
def test_duebell_reads_the_passwords_from_the_files_that_compose_names(tmp_path):
    passwords = make_passwords(tmp_path)
    environment = SERVICES["web"]["environment"]
    files = {name: value.replace("/passwords", str(tmp_path)) for name, value in environment.items()}
    with Installation(**files) as duebell:
        settings = duebell.run("diffsettings").stdout
    assert f"'PASSWORD': '{passwords['postgres']}', 'HOST': 'postgres'" in settings
    assert f"REDIS_URL = 'redis://:{passwords['redis']}@redis/0'" in settings
