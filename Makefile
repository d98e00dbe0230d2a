# Each target makes the virtual environment that it needs, from the versions in constraints.txt.
PYTHON ?= python3

.PHONY: demo lint pytest test test-quick test-lowest clean

demo: .venv/.demo
	@.venv/bin/tagsim demo

# Without cached bytecode, every process that a test starts compiles tagsim again.
unexport PYTHONDONTWRITEBYTECODE

# Many tests wait for Kafka, so there are more processes than cores.
PROCESSES = 4
TESTS =

lint: .venv/.test
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy

pytest: .venv/.test
	.venv/bin/pytest --numprocesses $(PROCESSES) --dist loadfile --no-loadscope-reorder $(TESTS)

# mypy takes the second core while the first compiles the kernels.
test: .venv/.test
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

# Some of every layer, from the mathematics to the command and the API, with no broker or browser.
test-quick:
	@$(MAKE) --no-print-directory test PROCESSES=2 TESTS="$(QUICK)"

QUICK = tests/service/test_worker.py tests/state/test_format.py tests/web/test_posts.py \
	$(patsubst %,tests/core/test_%.py,stories clusters curation corpus learner documents smoothing) \
	$(patsubst %,tests/inputs/test_%.py,same_clustering decoder exports sources times) \
	$(patsubst %,tests/search/test_%.py,clustering mathematics command) tagsim_core stream

# The main job from end to end, on the lower bounds in pyproject.toml. They have wheels for 3.11.
test-lowest: .venv-lowest/.test
	.venv-lowest/bin/pytest tests/search tests/inputs/test_same_clustering.py \
		tests/inputs/test_exports.py tests/inputs/test_times.py \
		tests/inputs/test_registry.py tests/core/test_kernel_cache.py tests/web/test_api.py \
		tests/service/test_cluster_command.py::test_a_second_run_goes_on_with_the_same_ids \
		tests/kafka/test_stream.py::test_a_clean_restart_keeps_the_model_and_repeats_nothing \
		tagsim_core

clean:
	rm -rf .venv .venv-lowest

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml constraints.txt | .venv/bin/pip
	.venv/bin/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.test: pyproject.toml constraints.txt | .venv/bin/pip
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[test]'
	@touch $@

.venv-lowest/.test: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '"[A-Za-z][^">]*>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > $(@D)/lowest.txt
	.venv-lowest/bin/pip install --quiet --constraint $(@D)/lowest.txt --editable '.[all]' \
		confluent-kafka hypothesis playwright pytest pytest-timeout
	@touch $@
