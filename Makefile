# Every command target is phony, so no output from a previous DATA value is reused.
DATA ?= datasets
PYTHON ?= python3
OPTIONS ?=
VENV ?= .venv

BIN := $(VENV)/bin
# zsh does not expand the ~ in DATA=~/42, so expand it here.
DATA_DIRECTORY := $(if $(filter ~ ~/%,$(firstword $(DATA))),$(HOME)$(shell printf %s "$(DATA)" | cut -c2-),$(DATA))
TRAIN_CSV := "$(DATA_DIRECTORY)/dataset_train.csv"
CHECK_PYTHON_VERSION := -c 'import sys; sys.exit(sys.version_info < (3, 15))'
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: all describe plots train predict evaluate test lint bench compare clean help
.NOTPARALLEL:

all: evaluate ## Set up .venv, train, predict and check the 98% target

describe: $(VENV)/run.done ## Print each course's statistics
	$(BIN)/python describe.py $(TRAIN_CSV)

plots: $(VENV)/run.done ## Save the three plots as PNG files
	$(BIN)/python histogram.py $(TRAIN_CSV) -o histogram.png
	$(BIN)/python scatter_plot.py $(TRAIN_CSV) -o scatter_plot.png
	$(BIN)/python pair_plot.py $(TRAIN_CSV) -o pair_plot.png

train: $(VENV)/run.done ## Write weights.json; OPTIONS go to logreg_train.py
	$(BIN)/python logreg_train.py $(TRAIN_CSV) $(OPTIONS)

predict: train ## Train, then write houses.csv
	$(BIN)/python logreg_predict.py "$(DATA_DIRECTORY)/dataset_test.csv" weights.json -o houses.csv

evaluate: predict ## Score houses.csv or, without a truth file, estimate by cross-validation
	@if $(BIN)/python -m datasets.check_truth "$(DATA_DIRECTORY)" 2>&1; then \
		$(BIN)/python logreg_evaluate.py houses.csv "$(DATA_DIRECTORY)/dataset_truth.csv" --min-accuracy 0.98; \
	else \
		$(BIN)/python logreg_train.py $(TRAIN_CSV) $(OPTIONS) -o /dev/null --cv 5 --min-accuracy 0.98 --quiet; \
	fi

test: $(VENV)/dev.done ## Run the tests
	$(BIN)/python -m pytest -n auto

lint: $(VENV)/dev.done ## Check style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/bench.done ## Time the commands against peer scripts
	@# glum has no build for Python 3.15 yet, so that one peer runs on 3.14.
	-python3.14 -m venv benchmarks/output/glum && benchmarks/output/glum/bin/pip install --quiet glum
	$(BIN)/python -m benchmarks.bench $(OPTIONS)

compare: $(VENV)/bench.done ## Compare the log loss with scikit-learn, XGBoost and the EBM
	$(BIN)/python -m benchmarks.compare "$(DATA_DIRECTORY)" $(OPTIONS)

clean: ## Remove outputs and caches; keep weights.json and .venv
	rm -rf houses.csv predictions.csv histogram.png scatter_plot.png pair_plot.png
	rm -rf build dist *.egg-info benchmarks/output .*_cache
	find . -name __pycache__ -not -path "./$(VENV)/*" -prune -exec rm -rf {} +

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  %-9s %s\n", $$1, $$2}' Makefile
	@echo "  DATA=DIRECTORY sets the directory that contains dataset_train.csv and dataset_test.csv"

$(VENV)/run.done: pyproject.toml
	@$(PYTHON) $(CHECK_PYTHON_VERSION) || { \
		echo "DSLR needs Python 3.15 or newer, and $(PYTHON) is $$($(PYTHON) -V 2>&1)." >&2; \
		echo "Set PYTHON to a newer interpreter, as in: make PYTHON=python3.15" >&2; exit 1; }
	@# Clear a virtual environment from a failed run or an older Python: it would keep its interpreter.
	@if [ -f $(VENV)/pyvenv.cfg ] && ! { [ -f $@ ] && $(BIN)/python $(CHECK_PYTHON_VERSION); }; then \
		$(PYTHON) -m venv --clear $(VENV); fi
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	@$(BIN)/python -m compileall -q lib
	@touch $@

$(VENV)/dev.done $(VENV)/bench.done $(VENV)/spark.done: $(VENV)/%.done: $(VENV)/run.done
	$(INSTALL) ".[$*]"
	@touch $@
