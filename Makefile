PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BABI ?= data/babi/10k
BABI_1K ?= data/babi/1k
PROSE ?= data/prose
LOGS ?= data/log-questions
STEPGAME ?= data/stepgame
BUILDER ?= $(if $(shell docker info >/dev/null 2>&1 && echo up),docker build,buildah bud --layers)
REGISTRY ?= localhost
TAG ?= 0.2.0
# That of the cluster and of the pins, and not of the machine that builds.
PLATFORM ?= linux/amd64
COMPILED := relnet/networks/recurrent/compiled
# What installing compiles.
KERNEL := $(wildcard $(COMPILED)/kernel/*.py) $(COMPILED)/build.py $(COMPILED)/layout.py \
	relnet/networks/recurrent/constants.py
MONITORING := infra/components/monitoring

.PHONY: demo test test-all test-cuda cuda lint install tools bench logs soak accuracy text messy teaching encoder joint long-stories stepgame images reference rules venv

demo: $(VENV)/.installed
	@$(BIN)/relnet demo

install: $(VENV)/.installed

# One thread each: torch's threads spin while they wait, and would starve the other process.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

test: lint tools
	$(PYTEST) -m 'not slow'

test-all: lint tools
	$(PYTEST)

test-cuda: $(VENV)/.installed-dev
	$(BIN)/pytest -m cuda

cuda: test-cuda
	$(BIN)/python -m benchmarks.cuda_speed --data $(BABI) $(if $(ENCODER),--encoder $(ENCODER))

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A missed target fails the whole, but only after every table is printed.
bench: $(VENV)/.installed
	@status=0; for name in speed replica time_profile step_speed; do \
		$(BIN)/python -m benchmarks.$$name --data $(BABI) || status=1; \
	done; exit $$status

logs: $(VENV)/.installed
	$(BIN)/python -m benchmarks.log_questions $(LOGS)
	$(BIN)/python -m benchmarks.log_speed $(LOGS)/openssh/system.log

accuracy: $(VENV)/.installed
	$(BIN)/python -m benchmarks.accuracy --data-10k $(BABI) --data-1k $(BABI_1K)

# Without bAbI or INFLECTED, their rows are left out.
text: $(VENV)/.installed
	$(BIN)/python -m benchmarks.text $(if $(wildcard $(BABI)),--babi $(BABI)) \
		$(if $(INFLECTED),--inflected $(INFLECTED))

# Without bAbI or WOZ, the files for their models are left out.
messy: $(VENV)/.installed
	$(BIN)/python -m benchmarks.messy $(if $(wildcard $(BABI)),--babi $(BABI)) $(if $(WOZ),--woz $(WOZ))

teaching: $(VENV)/.installed
	$(BIN)/python -m benchmarks.teaching

joint: $(VENV)/.installed
	$(BIN)/python -m benchmarks.joint --data-10k $(BABI) --data-1k $(BABI_1K) \
		$(if $(DYNA_BABI),--dyna-babi $(DYNA_BABI))

encoder: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.encoder

long-stories: $(VENV)/.installed
	$(BIN)/python -m benchmarks.long_stories --babi $(BABI) --prose $(PROSE)

stepgame: $(VENV)/.installed
	$(BIN)/python -m benchmarks.stepgame --data $(STEPGAME)

soak: $(VENV)/.installed tools
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.history_soak
	$(BIN)/python -m benchmarks.fairness
	$(BIN)/python -m benchmarks.trainer_kills

images:
	$(BUILDER) --platform $(PLATFORM) $(BUILD_FLAGS) $(if $(BASE),--build-arg BASE=$(BASE)) \
		-f Dockerfile.serve -t $(REGISTRY)/relnet-serve:$(TAG) .
	$(BUILDER) --platform $(PLATFORM) $(BUILD_FLAGS) $(if $(BASE),--build-arg BASE=$(BASE)) \
		-f Dockerfile.gpu -t $(REGISTRY)/relnet-train:$(TAG) .

reference: $(VENV)/.installed
	$(BIN)/python scripts/reference.py > docs/reference.md

rules:
	{ printf '%s\n' '# Made from alerts.yaml by `make rules`.' 'apiVersion: monitoring.coreos.com/v1' \
		'kind: PrometheusRule' 'metadata: {name: relnet}' 'spec:'; \
		sed '/^ *#/d; /^$$/d; s/^/  /' $(MONITORING)/alerts.yaml; } > $(MONITORING)/prometheus-rule.yaml

tools:
	@tests/install_tools.sh

# An environment whose Python is unsupported, or that has no pip, is made again.
venv:
	@test -x $(BIN)/pip && $(BIN)/python scripts/check_python.py 2>/dev/null || { \
		$(PYTHON) scripts/check_python.py && \
		$(PYTHON) -m venv $(if $(wildcard $(VENV)/pyvenv.cfg),--clear) $(VENV); }

$(VENV)/.installed: pyproject.toml $(KERNEL) | venv
	@echo "Installing relnet and torch into $(VENV). This can take a few minutes."
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml $(KERNEL) | venv
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ $(VENV)/.installed
