# The Python package (python).
TESTS += test-python
LINTS += lint-python-stubs
LONG_TESTS += test-python-install
BENCHES += bench-python

PYTHON_ENV := scripts/python-env package maturin pyarrow pandas duckdb polars pytest pyorc mypy
PYTHON_DEV := $(CURDIR)/target/python/dev
PYTHON_TARGET := $(CURDIR)/target/python/cargo
PYTHON_WHEELS := $(CURDIR)/target/python/wheels
# The oldest that python/pyproject.toml allows.
OLDEST_PYARROW := pyarrow==$(shell sed -n 's/.*"pyarrow>=\([0-9]*\)".*/\1/p' python/pyproject.toml).*

.PHONY: python-dev python-release wheel

# The package, unoptimized, in a folder for PYTHONPATH. Naming a test gives the dependencies the
# features that they have in `cargo test`, so none is compiled anew.
python-dev:
	cargo build --locked --workspace --lib --test docs
	rm -rf $(PYTHON_DEV)
	install -Dt $(PYTHON_DEV)/orcmeta python/orcmeta/*.*
	cp target/debug/liborcmeta_python.so $(PYTHON_DEV)/orcmeta/_native.abi3.so

# ARGS go to pytest: `make test-python ARGS="python/tests -k random"`.
test-python: python-dev
	PYTHONPATH=$(PYTHON_DEV) $$($(PYTHON_ENV))/bin/pytest -q $(or $(ARGS),python/tests)

lint-python-stubs: python-dev
	tools=$$($(PYTHON_ENV))/bin; cd $(PYTHON_DEV); \
	$$tools/python -m mypy.stubtest --mypy-config-file $(CURDIR)/mypy.ini orcmeta._native

wheel:
	rm -rf $(PYTHON_WHEELS)
	$$($(PYTHON_ENV))/bin/maturin build --release -m python/Cargo.toml --target-dir $(PYTHON_TARGET) -o $(PYTHON_WHEELS)

# $(call in_new_environment,REQUIREMENT...,TEST) installs and tests outside the checkout.
in_new_environment = folder=$$(mktemp -d); trap 'rm -rf $$folder' EXIT; cd $$folder; \
  python3 -m venv env; \
  CARGO_TARGET_DIR=$(PYTHON_TARGET) env/bin/pip install -q --disable-pip-version-check --no-compile \
    $(1) pandas duckdb polars pytest pyorc; \
  env/bin/pytest -q -p no:cacheprovider $(CURDIR)/python/tests/$(2)

# The wheel passes all tests with the oldest pyarrow. The last commit, installed by its git URL, runs
# the manual's examples.
test-python-install: wheel
	$(call in_new_environment,$(PYTHON_WHEELS)/*.whl '$(OLDEST_PYARROW)')
	$(call in_new_environment,"git+file://$(CURDIR)@$$(git -C $(CURDIR) rev-parse HEAD)#subdirectory=python",test_manual.py)

# The optimized package, in a folder for PYTHONPATH.
python-release: wheel
	rm -rf target/python/release
	python3 -m zipfile -e $(PYTHON_WHEELS)/*.whl target/python/release

bench-python: python-release scan-drivers
	rm -rf target/python/indexes
	PYTHONPATH=target/python/release $$($(PYTHON_ENV))/bin/python benches/python_reads.py \
	  $$(benches/inputs lake) $$(benches/inputs events) target/python/indexes $(ARGS)
