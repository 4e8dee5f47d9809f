PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal --durations 10

.PHONY: run install test test-slow test-cluster lint

run: .venv/installed  ## The sine sweep, which needs no download
	$(BIN)/python -m sweeps.run search_spaces/sine.yaml

install: .venv/installed

test: .venv/installed-dev
	$(PYTEST)

test-slow: .venv/installed-dev  ## Twenty kills, the wheel, the autoscaler, and the examples
	$(PYTEST) -m slow

test-cluster: .venv/installed-dev  ## `ray up` in network namespaces. Needs root, sshd, rsync, ip and tmux
	$(BIN)/pytest -m cluster

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
