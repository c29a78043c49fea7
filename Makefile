PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint eval messages

demo: .venv/.installed
	$(BIN)/python -m demo $(ARGS)

eval: .venv/.installed
	$(BIN)/python -m eval.run $(ARGS)

messages: .venv/.installed
	$(BIN)/python -m demo.i18n

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("rnnkit needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(BIN)/python -m pip install -r requirements-dev.txt
	touch $@
