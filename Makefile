PYTHON ?= python3
BIN := .venv/bin
# The release that the local model's speed and agreement were measured on.
TORCH := 2.13.0
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test lint pytest docs lock sandbox tools

demo: .venv/installed sandbox
	$(BIN)/skillkeeper demo

test: .venv/installed sandbox tools
	@$(MAKE) --no-print-directory --keep-going --jobs 2 lint pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy bot action
	$(BIN)/lint-imports --no-logo

# Many tests start Python, which must not compile the package anew each time.
# Many also wait for a server, so three workers keep two cores busy.
pytest: .venv/installed
	PYTHONDONTWRITEBYTECODE= PATH="$$PATH:$(CURDIR)/.tools/bin" $(BIN)/pytest -n 3 --dist worksteal -q

docs: .venv/installed
	$(BIN)/python docs/reference/generate.py

# The Action's locks. Pins stay as they are unless UV_FLAGS includes --upgrade.
UV_FLAGS ?= --torch-backend cpu
lock: .venv/installed
	$(BIN)/python action/lock.py $(UV_FLAGS)

# torch comes first and by itself: as a dependency, pip would take a CUDA build of several gigabytes.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q 'torch==$(TORCH)+cpu' 2>/dev/null || \
		{ $(BIN)/pip install -q uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend cpu 'torch==$(TORCH)'; }
	$(BIN)/pip install -q -e '.[dev,local]'
	touch $@

# $(call apt,PROGRAMS,PACKAGES) installs the packages unless all the programs are there.
apt = for program in $(1); do command -v $$program >/dev/null || \
	{ $(SUDO) apt-get update -q && $(SUDO) apt-get install -qy $(2); exit; }; done

sandbox:
ifeq ($(shell uname),Darwin)
	@command -v srt >/dev/null || { echo "Install srt as docs/safety.md says, then run make again."; exit 1; }
else
	@($(call apt,bwrap,bubblewrap)) || \
		{ echo "Install bubblewrap with your system's package manager, then run make again."; exit 1; }
endif

# Without these programs their tests skip, except under CI, where they fail.
NPM_TOOLS := @anthropic-ai/sandbox-runtime@0.0.78 @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4
tools:
	@export PATH="$$PATH:$(CURDIR)/.tools/bin"; { command -v gitea && command -v actionlint; } >/dev/null || \
		$(if $(CONDA),$(CONDA) create -qy -p $(CURDIR)/.tools --override-channels -c conda-forge 'gitea>=1.25' 'actionlint>=1.7.12',false) || \
		echo "Gitea and actionlint are not installed: that takes micromamba, mamba or conda."
	@($(call apt,socat rg ps ip,socat ripgrep procps iproute2)) || echo "srt's helpers are not installed."
	@command -v google-chrome >/dev/null || ($(call apt,chromium,chromium)) || echo "Chromium is not installed."
	@test "$$(cat .tools/npm-tools 2>/dev/null)" = "$(NPM_TOOLS)" || \
		{ npm install --silent --prefix .tools --no-audit --no-fund $(NPM_TOOLS) && echo "$(NPM_TOOLS)" > .tools/npm-tools; } || \
		echo "srt and the agent CLIs are not installed: that takes npm."
