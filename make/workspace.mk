# What covers every topic at once: the Rust tests, the linters and the formatters.
TESTS += test-rust
LINTS += lint-rust lint-python lint-cpp
PEER_TESTS += test-corpus

test-rust:
	cargo test --locked --workspace

# The same tests, over the public corpus as well as tests/data.
test-corpus:
	ORCMETA_CORPUS=$(CORPUS) cargo test --locked --workspace corpus

lint-rust:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

LINTERS := scripts/python-env lint ruff mypy numpy clang-format==21.1.2
PYTHON_FILES = $(shell git ls-files '*.py')
CPP_FILES = $(shell git ls-files '*.c' '*.cpp' '*.hpp')

lint-python:
	tools=$$($(LINTERS))/bin; \
	$$tools/ruff check; \
	$$tools/ruff format --check $(PYTHON_FILES); \
	$$tools/mypy $(foreach file,$(PYTHON_FILES),$(if $(findstring tests/,$(file)),,$(file)))

lint-cpp:
	$$($(LINTERS))/bin/clang-format --dry-run -Werror $(CPP_FILES)

.PHONY: format
format:
	cargo fmt --all
	tools=$$($(LINTERS))/bin; \
	$$tools/clang-format -i $(CPP_FILES); \
	$(if $(PYTHON_FILES),$$tools/ruff format -q $(PYTHON_FILES))
