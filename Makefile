# The pinned Python where it runs, and otherwise python3. That is looked up away from
# .python-version, because pyenv's python3 fails beside a version that it lacks.
WHERE := -c 'import sys; print(sys.executable)'
PYTHON ?= $(shell python$$(cat .python-version) $(WHERE) 2>/dev/null || (cd / && python3 $(WHERE)))
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick lint notebooks wheel bench

demo: $(VENV)/installed
	$(BIN)/python train.py +experiment=demo

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest

quick: $(VENV)/installed-dev
	$(BIN)/python -m pytest -m "not slow"

lint: $(VENV)/installed-dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent lint

# Executed copies go to build/notebooks. They share runs/demo with `make demo`.
notebooks: $(VENV)/installed-dev
	$(BIN)/python .ci/run_notebooks.py build/notebooks

# Needs 7 GB of temporary space, for a second copy of the dependencies.
wheel: $(VENV)/installed-dev
	.ci/wheel $(BIN)/python

# Optional: PAIRS is a folder with color/ and thermal/, and CHECKPOINT a model trained on that rig.
# FILES is a folder of thermal cameras' own files, such as radiometric JPEGs. VIDEOS is like PAIRS,
# with videos. YOLO is the Python of an environment that has ultralytics.
bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.speed $(if $(PAIRS),--pairs "$(PAIRS)") $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)") \
		$(if $(FILES),--files "$(FILES)") $(if $(VIDEOS),--videos "$(VIDEOS)") $(if $(YOLO),--yolo "$(YOLO)")

$(BIN)/python:
	@"$(PYTHON)" -c 'import sys; sys.version_info >= (3, 14) or sys.exit("cosegnet needs Python 3.14 or later; name one with PYTHON=")'
	"$(PYTHON)" -m venv $(VENV)

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

$(VENV)/installed: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

# Only the reference CRF needs a C++ compiler. The Cython that it pins fails on Python 3.14, so it
# is built with the latest.
$(VENV)/installed-dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[all,dev]" Cython setuptools
	$(BIN)/python -m pip install --quiet --no-build-isolation pydensecrf2
	touch $@ $(VENV)/installed
