PYTHON ?= python3
PROFILE ?= sample
WORKSPACE := $(if $(filter sample,$(PROFILE)),.,workspaces/$(PROFILE))

# Activated, because DVC starts each stage with the `python3` on PATH.
ACTIVE := . .venv/bin/activate &&

# Stages run inside the workspace, where a relative path would mean another folder.
ifneq ($(filter-out /% ~%,$(firstword $(HEADTOHEAD_MIRROR))),)
override export HEADTOHEAD_MIRROR := $(CURDIR)/$(HEADTOHEAD_MIRROR)
endif

# Or each of the many short processes would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

# pip would compile the packages on one core. A few of their files are templates, which don't compile.
INSTALL := .venv/bin/pip install --no-compile --constraint constraints.txt --editable
COMPILE := .venv/bin/python -m compileall -qq -j 0 .venv/lib 2>/dev/null || true

.PHONY: run test trials results release types pytest

run: .venv/installed
	@test -e "$(WORKSPACE)/params.yaml" || .venv/bin/headtohead init "$(WORKSPACE)" --profile "$(PROFILE)"
	@$(ACTIVE) cd "$(WORKSPACE)" && python -m headtohead.orchestration.terminal
	@echo
	@$(ACTIVE) cd "$(WORKSPACE)" && headtohead precomputed
	@echo "Or see it all, with MLflow and Prefect: . .venv/bin/activate && headtohead ui $(WORKSPACE)"

test: .venv/installed-dev
	$(ACTIVE) ruff check . && ruff format --check . && lint-imports --no-cache
	@$(MAKE) --no-print-directory --jobs 2 types pytest

# The slow tests, such as kills at random moments, a full disk and installs from nothing.
trials: .venv/installed-dev
	$(ACTIVE) pytest -m trial

results: .venv/installed
	$(ACTIVE) python -m headtohead.precomputed pages README.md docs/results.md

# Vouch that the code computes what its revisions say, so that users who upgrade keep their results.
release: .venv/installed-dev
	$(ACTIVE) HEADTOHEAD_RECORD=1 pytest tests/upgrade/test_losses.py && python -m headtohead.experiment.code

types: .venv/installed-dev
	$(ACTIVE) mypy

pytest: .venv/installed-dev
	$(ACTIVE) pytest --numprocesses 2 --dist loadgroup

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "headtohead needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) .
	@$(COMPILE)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) '.[dev]'
	@$(COMPILE)
	@touch .venv/installed $@
