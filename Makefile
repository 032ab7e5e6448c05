# `make demo` and `make test` do all their own set-up. They need Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PYTHON36 := .tools/python36/bin/python
DEMO := inventories/local.yaml
# Many tests wait for servers and sleeping trials, so more workers than cores pay off.
WORKERS ?= 4

# Each is PROGRAM:PACKAGE.
DEMO_PROGRAMS := xz:xz-utils x264:x264
TEST_PROGRAMS := $(DEMO_PROGRAMS) sshd:openssh-server ssh:openssh-client tcsh:tcsh fish:fish \
	ip:iproute2 gcc:gcc g++:g++ hyperfine:hyperfine chromium:chromium \
	slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge

# Tests start hundreds of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test venv test-venv demo-programs test-programs python36 \
	lint types imports pytest agent-tests

# Exit status 1 means that something was skipped, such as x264; the rest is there to use.
demo: $(BIN)/python
	@$(MAKE) --no-print-directory -j2 venv demo-programs
	$(BIN)/harness run $(DEMO) || test $$? = 1
	$(BIN)/harness predict $(DEMO) --target here --top 10 \
		-b $$(command -v xz >/dev/null && echo xz || echo sqlite)
	$(BIN)/harness report $(DEMO) -o report.html

# The downloads overlap, and each check starts as soon as it has what it needs.
test: $(BIN)/python
	@$(MAKE) --no-print-directory --keep-going -j4 pytest agent-tests types lint imports

lint: test-venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: test-venv
	$(BIN)/mypy

imports: $(BIN)/python
	$(BIN)/python scripts/check_imports.py .

pytest: test-venv test-programs python36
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

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	@touch .venv/.installed $@

demo-programs:
	@sh scripts/install-programs.sh $(DEMO_PROGRAMS)

test-programs:
	@sh scripts/install-programs.sh $(TEST_PROGRAMS)

python36:
	@sh scripts/set-up-python36.sh .tools/python36
