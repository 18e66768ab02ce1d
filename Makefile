# Needs Python 3.11 or newer. Each target installs what it needs into VENV, at the locked versions.
# `make VENV= TARGET` installs nothing and uses the active environment, such as conda's.
PYTHON ?= python3
VENV ?= .venv
PROFILE ?= quick
JOBS ?= 2

BIN := $(if $(VENV),$(VENV)/bin/)
RUN := $(BIN)python
BUILD := _build/$(PROFILE)
SITE := $(BUILD)/_build/html
PARTS := $(wildcard book/[0-9]-*)
CHAPTERS := book/index.py $(wildcard $(PARTS:=/*.py))
NOTEBOOKS := $(patsubst %.py,$(BUILD)/executed/%.ipynb,$(notdir $(CHAPTERS)))
INPUTS := $(shell find mmdlib book/mmdbook -type f ! -path '*/__pycache__/*' ! -name '.*') \
	book/_ext/execute.py book/_ext/phone.py book/_ext/watch.py
PAGES := $(wildcard _config.yml _toc.yml $(PARTS:=/*.md) book/*.bib book/_ext/*.py book/_static/*)
ONE_BLAS_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
ONE_THREAD := $(ONE_BLAS_THREAD) NUMBA_NUM_THREADS=1
extra = $(if $(VENV),$(VENV)/.installed-$(1))
# Passes a variable to the shell as it was typed, quotes and dollar signs included.
typed = $(if $(value $(1)),$(2)'$(subst ','\'',$(value $(1)))')

export JUPYTER_PREFER_ENV_PATH := 1
MAKEFLAGS += --no-print-directory

.DELETE_ON_ERROR:
.PRECIOUS: $(VENV)/.installed-%
.PHONY: help book notebooks test test-newest check lint types check-site lab data verify reproduce \
	compare bench figure report lock clean always

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile

book: $(call extra,book) ## Execute the chapters that changed and build the site [PROFILE=full]
	@$(MAKE) --jobs=$(JOBS) --keep-going $(BUILD)/built
	@echo "The book is at $(CURDIR)/$(SITE)/index.html"

$(BUILD)/built: $(NOTEBOOKS) $(PAGES) _build/repository
	@rm -rf $@ $(BUILD)/_build $(BUILD)/notebooks
	$(BIN)jupyter-book build . --path-output $(BUILD) --all --quiet --nitpick -W --keep-going
	@touch $@

notebooks: $(NOTEBOOKS)
	@:

vpath %.py book $(PARTS)
$(BUILD)/executed/%.ipynb: %.py $(INPUTS) requirements.lock _build/data-folder
	@$(ONE_THREAD) $(RUN) book/_ext/execute.py $< $@ profile=$(PROFILE)

# Chapters use the data at hand, so they rerun when MMDLIB_DATA changes and after `make data`.
# They run in a folder of their own, so a relative folder is resolved here.
ifneq ($(filter-out /%,$(firstword $(MMDLIB_DATA))),)
override MMDLIB_DATA := $(CURDIR)/$(MMDLIB_DATA)
export MMDLIB_DATA
endif
remember = mkdir -p $(@D); echo "$(1)" | cmp -s - $@ || echo "$(1)" > $@
_build/data-folder: always
	@$(call remember,$$MMDLIB_DATA)
# The notebooks install the commit that built them.
_build/repository: always
	@$(call remember,$$BOOK_REPOSITORY $$BOOK_BRANCH $$(git rev-parse HEAD 2> /dev/null))

test: $(call extra,bench) ## Run the test suite, on all cores [ARGS="-k simplex"]
	$(ONE_BLAS_THREAD) $(RUN) -m pytest --numprocesses=auto --dist=loadfile $(ARGS)

# No lock here: users get the newest releases, and a deprecation is tomorrow's failure.
NEWEST := _build/newest
NEWEST_TESTS := tests/toolkit/command/files tests/toolkit/tables tests/toolkit/estimators \
	tests/toolkit/scorers tests/test_baselines.py
test-newest: $(if $(VENV),$(BIN)uv) ## Test readers and estimators on the newest releases [PYTHON=python3.13]
	$(BIN)uv venv --quiet --clear --python $(PYTHON) $(NEWEST)
	$(BIN)uv pip install --quiet --upgrade --python $(NEWEST) ".[test]" beautifulsoup4 quapy
	$(ONE_BLAS_THREAD) $(NEWEST)/bin/python -m pytest --numprocesses=auto --dist=loadfile \
		-W error::DeprecationWarning -W error::PendingDeprecationWarning -W error::FutureWarning \
		$(NEWEST_TESTS) $(ARGS)

check: lint types check-site ## Run the three checks below

lint: $(call extra,dev) ## Lint the code, the layers, the docstrings and the library's size
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(BIN)lint-imports --no-cache
	$(RUN) tests/conventions.py

types: $(call extra,dev) ## Check the library's types
	$(RUN) -m mypy

check-site: $(call extra,dev) $(call extra,lab) book ## Build the site, open it in Chromium, and try other settings
	MMDLIB_SITE=$(SITE) $(ONE_THREAD) $(RUN) -m pytest tests/site --numprocesses=$(JOBS) $(ARGS)

# The reader's copies lie outside _build, so that `make clean` spares their edits.
lab: $(call extra,lab) book ## Build the book, and open its notebooks in JupyterLab
	$(ONE_THREAD) $(RUN) book/_ext/lab.py $(BUILD)/notebooks notebooks $(ARGS)

# A failed download is listed and costs only that data set, so `make data reproduce` goes on.
data: $(call extra,dev) ## Download the data sets from their publishers and verify them
	@rm -f _build/data-folder
	-$(RUN) -m mmdlib.datasets
	-$(RUN) -m mmdbook.comparison.multiclass.sets

STUDIES = $(RUN) -m mmdbook
PART = $(call typed,DATASETS,--dataset=) $(call typed,METHODS,--method=) $(call typed,SEEDS,--seed=)
CLUSTER = $(call typed,SCHEDULER,--scheduler=)

verify: $(call extra,bench) ## Check the stored results against the code [ONLY= DATASETS= METHODS= SEEDS=]
	@$(ONE_THREAD) $(STUDIES) verify $(ONLY) $(PART) $(ARGS)

reproduce: $(call extra,dev) ## Rerun the paper's experiments [DATASETS= METHODS= SCHEDULER=]
	$(STUDIES) run paper $(PART) $(CLUSTER)
	@$(MAKE) book PROFILE=full

# Only `semeval` needs the sentence encoder, which is large.
ENCODER = $(if $(filter semeval,$(or $(ONLY),semeval)),$(call extra,embed))
compare: $(call extra,bench) $(ENCODER) ## Rerun the other studies [ONLY= DATASETS= METHODS= SEEDS= ARGS=--ours]
	$(STUDIES) run $(or $(ONLY),studies) $(PART) $(CLUSTER) $(ARGS)

bench: $(call extra,bench) ## Rerun the speed comparisons [ONLY=kernel_sums]
	$(STUDIES) run $(or $(addprefix bench_,$(ONLY)),bench)

figure: $(call extra,book) ## Draw the front page's figure for the README
	$(RUN) book/_ext/front_figure.py book/_static/front.png

REPORT = $(or $(call typed,OUT),report.html)
AS_REPORT = --format=html --output=$(REPORT) $(ARGS)
# UNLABELLED is one file if it names one, and otherwise a list of files or patterns.
report: $(call extra,book) ## Write an HTML report [LABELLED= UNLABELLED= LABEL= BY= OUT= ARGS=]
ifeq ($(value LABELLED)$(value UNLABELLED)$(value LABEL),)
	@$(RUN) -m mmdbook.example _build/example
	@$(RUN) -m mmdlib estimate _build/example/known.csv _build/example/others.csv \
		--label=diagnosis --by=clinic $(AS_REPORT)
else
	@set -- $(call typed,UNLABELLED); [ -e "$$1" ] || [ -e "$${1%:*}" ] || set -- $$1; \
	$(RUN) -m mmdlib estimate $(call typed,LABELLED) "$$@" \
		$(call typed,LABEL,--label=) $(call typed,BY,--by=) $(AS_REPORT)
endif
	@echo The report is at $(REPORT)

lock: $(if $(VENV),$(BIN)uv) ## Rewrite requirements.lock from pyproject.toml [ARGS=--upgrade]
	$(BIN)uv pip compile pyproject.toml book/pyproject.toml --extra lab --extra bench \
		--universal --python-version 3.11 --no-emit-package mmdlib \
		--no-header --no-annotate --quiet --output-file requirements.lock $(ARGS)

clean: ## Remove the executed notebooks and the site
	rm -rf _build

$(VENV)/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Set PYTHON= to Python 3.11 or newer.")'
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --quiet uv

# uv is much faster than pip, but does not read pip's settings, such as a local mirror.
INSTALL = --quiet --constraint requirements.lock --editable ".[$*]" --editable book
$(VENV)/.installed-%: pyproject.toml book/pyproject.toml requirements.lock | $(VENV)/bin/uv
	$(BIN)uv pip install --python $(RUN) $(INSTALL) || $(RUN) -m pip install $(INSTALL)
	@touch $@
