# Each target makes the virtual environment that it needs, from the versions in constraints.txt.
PYTHON ?= python3

.PHONY: demo lint test test-quick test-lowest clean

demo: .venv/.demo
	@.venv/bin/tagsim demo

# Many tests wait for Kafka, so there are more processes than cores.
PYTEST = .venv/bin/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: .venv/.test
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy

test: lint
	$(PYTEST)

# The mathematics, the readers and search. It starts no broker or browser.
test-quick: lint
	$(PYTEST) tagsim_core stream tests/core tests/inputs tests/search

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
