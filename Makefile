# `make demo` and `make test` do all their own set-up. They need Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PYTHON36 := .tools/python36/bin/python
# Many tests wait for servers and sleeping trials, so more workers than cores pay off.
WORKERS ?= 4

# Each is PROGRAM:PACKAGE.
DEMO_PROGRAMS := xz:xz-utils x264:x264 gcc:gcc libc6-dev perf:linux-perf
TEST_PROGRAMS := $(DEMO_PROGRAMS) sshd:openssh-server ssh:openssh-client tcsh:tcsh fish:fish \
	ip:iproute2 g++:g++ hyperfine:hyperfine redis-server:redis-server zstd:zstd \
	chromium:chromium firefox-esr:firefox-esr cmake:cmake cargo:cargo \
	pdftotext:poppler-utils \
	slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge

# Tests start hundreds of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test installs venv test-venv demo-programs test-programs python36 sqlite326 \
	lint types imports pytest agent-tests

demo: $(BIN)/python
	@$(MAKE) --no-print-directory -j2 venv demo-programs
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh scripts/demo.sh

# The downloads overlap, and each check starts as soon as it has what it needs.
test: $(BIN)/python
	@$(MAKE) --no-print-directory --keep-going -j4 pytest agent-tests types lint imports

# It downloads every dependency twice, so it is no part of `make test`.
installs: $(BIN)/python demo-programs
	$(BIN)/python scripts/check_installs.py .

lint: test-venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: test-venv
	$(BIN)/mypy

imports: $(BIN)/python
	$(BIN)/python scripts/check_imports.py .

pytest: .venv/.compiled test-programs sqlite326
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n $(WORKERS) --dist worksteal

agent-tests: python36
	if test -x $(PYTHON36); then $(PYTHON36) -B -m unittest discover -s tests/agent -t .; fi

venv: .venv/.installed
test-venv: .venv/.installed-for-tests

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or newer is needed; name one, as in: make PYTHON=python3.12"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		sh scripts/install-programs.sh python3-venv
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

# Python compiles what is imported, which is a small part of what pip would.
.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --editable .
	@touch $@

.venv/.installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --editable '.[test]'
	@touch .venv/.installed $@

# Compiles just what the tests import, once and beside mypy. pip would compile three times as much
# while all else waits. An import that fails here is reported when the tests run.
.venv/.compiled: .venv/.installed-for-tests
	@$(BIN)/pytest --collect-only >/dev/null 2>&1; touch $@

demo-programs:
	@sh scripts/install-programs.sh $(DEMO_PROGRAMS)

test-programs:
	@sh scripts/install-programs.sh $(TEST_PROGRAMS)

python36:
	@sh scripts/set-up-python36.sh .tools/python36

# The oldest SQLite that a store supports. It follows python36, since they share a package cache.
sqlite326: python36
	@test -e .tools/sqlite326/lib/libsqlite3.so.0 || ! command -v micromamba >/dev/null || \
		micromamba create --yes --quiet --no-deps --prefix "$(CURDIR)/.tools/sqlite326" \
			--channel conda-forge sqlite=3.26
