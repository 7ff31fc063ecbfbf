PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/pathtracker demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
bench: .venv/installed-dev
	for name in generate formats int_speed trackers harness experiment_load analysis_speed mot; do \
		$(BIN)/python benchmarks/$$name.py || exit; \
	done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

.venv/installed-dev: setup.cfg pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[dev]"
	@# trackeval's OpenCV installs the same files as the one that has CSRT, and the last one wins.
	$(BIN)/python -c "from cv2 import TrackerCSRT" 2>/dev/null \
		|| $(BIN)/python -m pip install --force-reinstall --no-deps opencv-contrib-python-headless
	touch $@ .venv/installed
