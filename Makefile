PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/python train.py +experiment=demo overwrite=true

test: .venv/installed-dev
	$(BIN)/python -m pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Optional: PAIRS is a folder with color/ and thermal/, and CHECKPOINT a model trained on that rig.
# FILES is a folder of thermal cameras' own files, such as radiometric JPEGs.
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(if $(PAIRS),--pairs "$(PAIRS)") $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)") \
		$(if $(FILES),--files "$(FILES)")

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

# The reference CRF is built from source, so only this needs a C++ compiler.
.venv/installed-dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@ .venv/installed
