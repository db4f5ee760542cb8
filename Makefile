# Every target sets up what it needs. The machine must have Python 3.11+ and Rust.
PYTHON ?= python3
VENV ?= .venv
# `quick` optimises lightly: slower code, much faster builds. Never time anything with it.
PROFILE ?= release
BIN := $(abspath $(VENV))/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
ACTIONLINT ?= $(or $(shell command -v actionlint),$(VENV)/actionlint/bin/actionlint)

export VIRTUAL_ENV := $(abspath $(VENV))

.PHONY: help develop demo test lint format bench dist-check

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

$(VENV)/.package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) $$(grep ^maturin== requirements-dev.txt)
	@touch $@

$(VENV)/.tools: requirements-dev.txt $(VENV)/.package
	$(BIN)/python scripts/extras.py > $(VENV)/extras.txt
	$(INSTALL) --requirement requirements-dev.txt --requirement $(VENV)/extras.txt
	@touch $@

$(VENV)/actionlint/bin/actionlint: | $(VENV)/.package
	@command -v micromamba > /dev/null || { echo "Install actionlint, or micromamba to fetch it."; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(VENV))/actionlint \
		--override-channels --channel conda-forge actionlint=1.7.12

develop: $(VENV)/.package ## Build the core and install the package into .venv
	$(BIN)/maturin develop --profile $(PROFILE) --locked

demo: develop ## Analyse a simulated archive, and write its report
	@mkdir -p target
	$(BIN)/markov-fast demo --html target/demo.html

test: $(VENV)/.tools develop ## Run all Rust and Python tests, and build the fuzz targets
	cargo test --profile $(PROFILE) --locked --workspace
	cargo build --profile $(PROFILE) --locked --workspace --bins
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile

lint: $(VENV)/.tools $(ACTIONLINT) develop ## Check style, types, the stub of the core and the workflow
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(BIN)/mypy --strict
	$(BIN)/python -m mypy.stubtest markov_fast._core
	$(ACTIONLINT)

format: $(VENV)/.tools ## Format all code
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	cargo fmt --all

bench: $(VENV)/.tools develop ## Time markov_fast and its peers; ARGS='-k w1' picks workloads
	$(INSTALL) --requirement benches/requirements.txt
	$(BIN)/python -m pytest benches $(ARGS)

dist-check: $(VENV)/.package ## Install a wheel, an sdist and the Git repository afresh, and use each
	$(BIN)/python scripts/dist_check.py
