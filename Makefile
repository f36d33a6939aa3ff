# Each topic keeps its rules in make/*.mk and adds its targets to these lists:
#   TESTS       run by `make test`; they need Rust, a C++ compiler, a JDK and Maven, and no corpus
#   LINTS       run by `make lint`
#   PEER_TESTS  run by `make test-peers`, against the corpus and real peers
#   LONG_TESTS  run by `make test-long`
#   BENCHES     run by `make bench-all`
.DEFAULT_GOAL := build
.NOTPARALLEL:
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SONAME := liborcmeta.so.$(firstword $(subst ., ,$(VERSION)))
RELEASE := $(CURDIR)/target/release
# Builds of the crate with other flags or features overwrite each other, so they have separate folders.
LIBRARY_TARGET := target/library
PLAIN_TARGET := target/plain
SMALL := --release --locked --config scripts/small.toml
WARNINGS := -Wall -Wextra -Werror
COMPILE_CXX = $(CXX) -std=c++17 -O2 $(WARNINGS) -Iinclude
LINK_ORCMETA := -L$(RELEASE) -lorcmeta -Wl,-rpath,$(RELEASE)
SANITIZE := -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

# $(call test_abi,TOPIC) builds tests/TOPIC/abi.cpp with sanitizers, and runs it.
test_abi = mkdir -p target/$(1) && \
  $(COMPILE_CXX) -O0 $(SANITIZE) tests/$(1)/abi.cpp -o target/$(1)/abi $(LINK_ORCMETA) && \
  target/$(1)/abi

# Each of these fetches a peer on first use and prints its folder.
ORC_CPP := scripts/conda-env orc orc=2.3.1
PYORC := scripts/python-env pyorc numpy pyorc pyarrow

# The public corpus. `make test` reads tests/data alone; `make test-peers` needs this too.
CORPUS ?= $(abspath ../shared/corpus)

include $(sort $(wildcard make/*.mk))

.PHONY: build library debug-command header test lint test-peers test-long bench-all clean
.PHONY: $(TESTS) $(LINTS) $(PEER_TESTS) $(LONG_TESTS) $(BENCHES)

build: library
	cargo build $(SMALL) -p orcmeta-cli

# The library alone, which builds several times faster than the command. It has a folder of its own,
# because the command's dependencies switch on features, such as old zstd formats, that it must not have.
library:
	scripts/library $(LIBRARY_TARGET)
	mkdir -p $(RELEASE)
	cp -p --remove-destination $(LIBRARY_TARGET)/release/liborcmeta.{so,a} $(RELEASE)
	ln -sf liborcmeta.so $(RELEASE)/$(SONAME)

# target/debug/orcmeta as the tests build it. Another choice of packages would compile it anew.
debug-command:
	cargo test --locked --workspace --no-run --test command

header:
	scripts/header

test: $(TESTS)
lint: $(LINTS)
test-peers: $(PEER_TESTS)
test-long: $(LONG_TESTS)
bench-all: $(BENCHES)

clean:
	cargo clean
