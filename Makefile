# Every target builds the environment that it needs, at the versions in requirements.txt.
PYTHON ?= python3
BIN = .venv/bin
PIP = -m pip install --quiet --disable-pip-version-check
# Each test process gets one core, so numpy's own threads would only contend. Many
# tests start Python again, which is quicker if it may keep its bytecode.
PYTEST = OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n auto
COMPILE = uv pip compile pyproject.toml --universal --python-version 3.11 $(ARGS) \
	--quiet --no-header --no-annotate --output-file
# The newest pre-release, which is tested ahead of its release.
PLOTNINE_NEXT = 0.16.0a15
PANDAS_OLDEST = 2.2.3

.PHONY: demo test test-pandas2 test-plotnine-next test-settings test-trackers lint baselines seal docs bench studies pins

demo: .venv/runtime
	$(BIN)/python examples/seeds.py
	@echo "Drew out/seeds.png from the simulated logs in examples/data/runs."

test: .venv/dev
	$(PYTEST)

# The tests that handle frames, on the oldest pandas that rlgg takes.
test-pandas2: .venv/dev .venv-pandas-$(PANDAS_OLDEST)/installed
	PYTHONPATH=$(CURDIR)/.venv-pandas-$(PANDAS_OLDEST) $(PYTEST) -m "not figure" \
		tests/frame tests/logs tests/summaries tests/charts tests/grammar \
		--ignore tests/grammar/test_settings.py

# The tests that draw, without their images. Look at the gallery in out/plotnine-next.
test-plotnine-next: .venv/dev .venv-plotnine-$(PLOTNINE_NEXT)/installed
	PYTHONPATH=$(CURDIR)/.venv-plotnine-$(PLOTNINE_NEXT) $(PYTEST) \
		-m "not figure" --disable-warnings tests/grammar tests/charts tests/output

# Every setting of plotnine's on every kind of figure. `make test` tries a tenth.
test-settings: .venv/dev
	ALL_SETTINGS=1 $(PYTEST) tests/grammar/test_settings.py

# The real W&B, MLflow and trackio, on loopback. One process, since it starts a server.
test-trackers: .venv-trackers/dev
	OPENBLAS_NUM_THREADS=1 .venv-trackers/bin/python -m pytest tests/clients

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Look at every image that this changes before you commit it.
baselines: .venv/dev
	$(PYTEST) -m figure --rlgg-update
	test ! -f baseline_images/seal.json || $(BIN)/python -m tests.seal
	@git status --short baseline_images

# Ties the baseline images to the drawing revision, for a release.
seal: .venv/dev
	$(BIN)/python -m tests.seal

# The site has the repository's layout, so that one link works there and in plain Markdown.
docs: .venv/dev
	$(BIN)/python -m docs.gallery
	$(BIN)/python -m docs.flags
	$(BIN)/python -m docs.tables
	$(BIN)/python -m docs.pages $(ARGS)
	mkdir -p build/manual
	ln -sfn $(addprefix ../../,README.md CHANGELOG.md LICENSE docs examples rlgg themes baseline_images) build/manual
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict
	@echo "Open build/site/index.html."

# Idle threads of numpy would add to the CPU time.
bench: export OPENBLAS_NUM_THREADS = 1
bench: .venv/bench .venv-rliable/peer .venv-trackers/dev
	$(BIN)/python -m benchmarks.reading $(ARGS)
	$(BIN)/python -m benchmarks.long_lines
	$(BIN)/python -m benchmarks.drawing $(ARGS)
	$(BIN)/python -m benchmarks.figures
	$(BIN)/python -m benchmarks.command
	$(BIN)/python -m benchmarks.report
	$(BIN)/python -m benchmarks.samples
	$(BIN)/python -m benchmarks.groups
	$(BIN)/python -m benchmarks.scores .venv-rliable/bin/python
	.venv-trackers/bin/python -m benchmarks.trackers
	$(BIN)/python -m benchmarks.watching

studies: .venv/dev
	$(BIN)/python -m benchmarks.divergence_study
	$(BIN)/python -m benchmarks.diagnose_study
	$(BIN)/python -m benchmarks.scores_coverage
	$(BIN)/python -m benchmarks.checkpoint_study

# Needs uv. Versions that are pinned already stay, unless ARGS=--upgrade.
pins:
	$(COMPILE) requirements.txt --group dev $(addprefix --extra ,parquet remote xlsx testing)
	$(COMPILE) tests/clients/requirements.txt --group clients \
		$(addprefix --extra ,mlflow testing wandb)

.venv/runtime: pyproject.toml requirements.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) --constraint requirements.txt --editable .
	touch $@

.venv/dev: .venv/runtime
	$(BIN)/python $(PIP) --no-deps --requirement requirements.txt
	touch $@

.venv/bench: .venv/dev benchmarks/requirements.txt
	$(BIN)/python $(PIP) --constraint requirements.txt --requirement benchmarks/requirements.txt
	touch $@

# Other versions go in folders that PYTHONPATH puts before the environment.
.venv-pandas-$(PANDAS_OLDEST)/installed: | .venv/dev
	$(BIN)/python $(PIP) --no-deps --upgrade --target $(@D) pandas==$(PANDAS_OLDEST) pytz tzdata
	touch $@

.venv-plotnine-$(PLOTNINE_NEXT)/installed: | .venv/dev
	$(BIN)/python $(PIP) --no-deps --upgrade --target $(@D) plotnine==$(PLOTNINE_NEXT)
	touch $@

.venv-trackers/dev: pyproject.toml tests/clients/requirements.txt
	test -d $(@D) || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) --no-deps --no-compile \
		--requirement tests/clients/requirements.txt --editable .
	touch $@

.venv-rliable/peer: benchmarks/rliable-requirements.txt
	test -d $(@D) || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) --requirement $<
	touch $@
