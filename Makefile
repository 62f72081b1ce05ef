PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := example_data/example
PATHWAY_DATA ?= ../shared/data
PANEL ?= --bfile $(PATHWAY_DATA)/genotypes/1000g_eur_chr13-22 \
	--genes $(PATHWAY_DATA)/genes/refseq_grch37.genes.gz \
	--sets $(PATHWAY_DATA)/genesets/go_bp.symbols.gmt.gz

.PHONY: example report-picture test format bench verify verify-enrich verify-tails \
	verify-install example-data lock clean

example: .venv/installed
	$(BIN)/pathway artp --bfile $(EXAMPLE) --genes $(EXAMPLE).genes --sets $(EXAMPLE).gmt \
		--max-perms 10000 --out results/example --force
	@head -n 6 results/example.pathways.tsv | cut -f 1,3,5,6,8,10
	$(BIN)/pathway enrich --sets $(EXAMPLE).gmt --out results/example
	$(BIN)/pathway report --out results/example

# Chromium does not start as root with its sandbox on.
report-picture: example
	chromium --headless --disable-background-networking --hide-scrollbars \
		$(if $(filter 0,$(shell id -u)),--no-sandbox) --window-size=1200,1036 \
		--screenshot=docs/report.png results/example.html

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2

format: .venv/installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: .venv/installed
	PATHWAY_DATA=$(PATHWAY_DATA) $(BIN)/python -m benchmarks.run $(BENCH)
	$(BIN)/python -m benchmarks.kernel

verify: .venv/installed
	$(BIN)/python -m verification.papers $(if $(wildcard $(PATHWAY_DATA)),$(PANEL))

verify-enrich: .venv/installed
	$(BIN)/python -m verification.enrichment $(PANEL)

verify-tails: .venv/installed
	$(BIN)/python -m verification.tails

verify-install:
	verification/install.sh

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --quiet --output-file requirements-dev.txt

example-data: .venv/installed
	$(BIN)/pathway simulate --out $(EXAMPLE) --force
	rm $(EXAMPLE).simulate.log $(EXAMPLE).sha256

clean:
	find pathwaycli -name __pycache__ -prune -exec rm -r {} +

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable '.[dev]'
	touch $@ .venv/installed
