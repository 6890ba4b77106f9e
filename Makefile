PYTHON ?= python3
VENV ?= .venv
QUICK_PYTEST ?= -m pytest
WORKERS ?= auto
BIN := $(VENV)/bin
# The locks are complete, so there is nothing to resolve. Python compiles the modules that it needs as it loads them.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
# Workers take the tests in the order, and in the groups, that tests/conftest.py gives them.
OPTIONS := -q --numprocesses $(WORKERS) --dist loadgroup --no-loadscope-reorder
SLOW := acceptance or slow or public_data
TRANSLATED := $(dir $(wildcard */locale))

# Without bytecode, every start would compile Django again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run setup test test-quick test-slow test-sqlite test-postgresql lint lock translations

run: $(VENV)/.base
	@exec $(BIN)/duebell serve --demo $(ARGS)

setup: $(VENV)/.dev

test: test-quick test-slow test-postgresql

test-quick: setup
	TEST_DATABASE=sqlite $(BIN)/python $(QUICK_PYTEST) $(OPTIONS) -m "not ($(SLOW))" $(ARGS)

test-slow: setup
	TEST_DATABASE=sqlite $(BIN)/python -m pytest $(OPTIONS) -m "$(SLOW)" $(ARGS)

test-sqlite: setup
	TEST_DATABASE=sqlite $(BIN)/python -m pytest $(OPTIONS) $(ARGS)

test-postgresql: setup
	@if $(BIN)/python -m tests.support.servers; then \
		set -x; TEST_DATABASE=postgresql $(BIN)/python -m pytest $(OPTIONS) $(ARGS); \
	else \
		echo "SKIPPED: the run on PostgreSQL and Redis, and with it the tests of the cluster."; \
	fi

# Loading the settings makes a data folder, which must not be the developer's own.
lint: export DUEBELL_DATA_DIR := $(VENV)/lint-data
lint: export DATABASE_URL :=
lint: setup
	$(BIN)/python -m pip check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run
	$(BIN)/python manage.py spectacular --validate --fail-on-warn --file /dev/null
	$(BIN)/mypy

# Needs gettext. Sorted entries, without dates or line numbers, keep parallel changes from colliding.
translations: setup
	@for folder in $(TRANSLATED); do \
		(cd $$folder && $(abspath $(BIN))/django-admin makemessages -v0 --all --no-location --no-obsolete) || exit; \
	done
	@for file in */locale/*/LC_MESSAGES/django.po; do \
		grep -v '^"POT-Creation-Date' $$file | msgcat --sort-output --no-wrap -o $$file.new - && mv $$file.new $$file && \
		msgfmt -o $${file%.po}.mo $$file || exit; \
	done

# Needs uv. To move to newer releases: make lock ARGS=--upgrade
lock:
	$(LOCK) $(ARGS) -o requirements/base.txt
	$(LOCK) $(ARGS) --extra tracing --group dev -c requirements/base.txt -o requirements/dev.txt

$(VENV)/.base: requirements/base.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Duebell needs Python 3.11+. Try: make PYTHON=python3.11")'
	@echo "Installing into $(VENV) ..."
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(INSTALL) -r requirements/base.txt -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.base requirements/dev.txt
	@echo "Installing the test tools ..."
	@$(INSTALL) -r requirements/dev.txt
	@touch $@
