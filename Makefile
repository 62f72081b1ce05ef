PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := example_data/example

.PHONY: example test format bench example-data clean

example: .venv/installed
	$(BIN)/pathway artp --bfile $(EXAMPLE) --covar $(EXAMPLE).covar \
		--genes $(EXAMPLE).genes --window 0 --sets $(EXAMPLE).gmt --out results/example
	@head -n 6 results/example.pathways.tsv | cut -f 1,3,5,6,8,10

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

format: .venv/installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: .venv/installed
	$(BIN)/python -m benchmarks.run $(BENCH)

example-data: .venv/installed
	$(BIN)/python -m tests.cohort $(EXAMPLE)

clean:
	find pathwaycli -name __pycache__ -prune -exec rm -r {} +

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
