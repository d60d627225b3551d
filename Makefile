PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

BASE ?= HuggingFaceTB/SmolLM2-135M
TARGET ?= HuggingFaceTB/SmolLM2-135M-Instruct

# Two workers of one thread each. tests/conftest.py groups the tests, and puts the longest first.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder
# These need no model and no browser.
QUICK_TESTS := \
	tests/contrastive/test_counted_claims.py \
	tests/core/test_answer_grading.py tests/core/test_cache.py tests/core/test_stats.py tests/core/test_upgrading.py \
	tests/hub/test_privacy.py tests/hub/test_publishing.py \
	tests/inputs/test_files.py tests/inputs/test_right_answers.py tests/inputs/test_saved_replies.py \
	tests/principal/test_principal_findings.py \
	tests/report/test_report_content.py tests/report/test_sentences.py

.PHONY: setup audit app test test-quick lint deploy

setup: $(READY)

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

audit: $(READY)
	@$(BIN)/sidelight audit $(BASE) $(TARGET)

app: $(READY)
	$(BIN)/python app.py

test: $(READY)
	@scripts/install-chromium.sh $(BIN)/playwright
	$(PYTEST)

test-quick: $(READY)
	$(PYTEST) $(QUICK_TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

deploy: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/deploy.sh $(SPACE) $(HARDWARE)
