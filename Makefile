PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal --durations 10

.PHONY: run results install docs test test-slow test-cluster test-long test-kills test-installs test-oldest lint

run: .venv/installed  ## The sine sweep, which needs no download
	$(BIN)/python -m sweeps.run search_spaces/sine.yaml

results: .venv/installed  ## The shipped reproductions as reports and in MLflow, with no training
	$(BIN)/python -m reproduction.records unpack --output shipped-results
	$(BIN)/python -m sweeps ui --output shipped-results

install: .venv/installed

docs: .venv/installed-dev  ## The manual and the API reference, in build/site/
	rm -rf build/pages && mkdir -p build/pages
	ln -sr README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff LICENSE docs examples .github build/pages
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build  # It formats signatures with the ruff on the PATH.

test: .venv/installed-dev
	$(PYTEST)

test-slow: .venv/installed-dev  ## The tutorial, kills, an install, logical GPUs, and the release's programs
	$(PYTEST) -m slow

test-cluster: .venv/installed-dev  ## `ray up` and Slurm in network namespaces. Needs root, sshd, rsync, ip, tmux and slurm-wlm
	$(PYTEST) -m cluster

test-long: .venv/installed-dev  ## Most faults, the autoscaler, the daily loop, and the examples
	$(PYTEST) -m long --ignore tests/sweeps/test_kills.py --ignore tests/cluster/test_installs.py

test-kills: .venv/installed-dev  ## 200 kills, where `make test-slow` has three
	$(PYTEST) -m long tests/sweeps/test_kills.py

test-installs: .venv/installed-dev  ## Four installs into empty environments, of 6 GB each
	$(PYTEST) -m long tests/cluster/test_installs.py

test-oldest:  ## `make test` in another 6 GB environment, with the lowest version that pyproject.toml allows of each dependency
	$(PYTHON) -m venv --clear .venv-oldest
	sed -nE '/^dependencies/,/^]/s/^ *"([^>]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml >.venv-oldest/pins.txt
	.venv-oldest/bin/pip install --quiet --constraint .venv-oldest/pins.txt --editable '.[test]'
	.venv-oldest/bin/pytest --numprocesses 2 --dist worksteal --ignore tests/benchmarks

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
