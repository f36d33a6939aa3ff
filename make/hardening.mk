# Damaged input, data races and fuzzing.
LINTS += lint-fuzz
LONG_TESTS += test-damage test-races fuzz

HOST = $(shell rustc --print host-tuple)
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs)))
FUZZ_SECONDS ?= 600
CARGO_FUZZ = RUSTC_BOOTSTRAP=1 $$(scripts/cache-dir)/cargo-fuzz/bin/cargo-fuzz

.PHONY: fuzz-build

# Every truncation and every single-bit flip of the tails in tests/data.
test-damage:
	cargo test --release --locked --target-dir $(PLAIN_TARGET) -p orcmeta --test hardening every_cut \
	  -- --ignored --nocapture

test-races:
	RUSTFLAGS=-Zsanitizer=thread scripts/rust-with-source cargo test --locked -Zbuild-std \
	  --target $(HOST) --target-dir target/cross -p orcmeta --test hardening sixteen_threads

fuzz-build:
	cargo install -q --locked --debug cargo-fuzz@0.13.2 --root $$(scripts/cache-dir)/cargo-fuzz
	ORCMETA_FUZZ_CORPUS=fuzz/corpus cargo test --locked --workspace --test hardening replay
	$(CARGO_FUZZ) build --codegen-units 8 --debug-assertions

# Under AddressSanitizer. Copy what lands in fuzz/artifacts to tests/hardening/found.
fuzz: fuzz-build
	for target in $(FUZZ_TARGETS); do \
	  $(CARGO_FUZZ) run --codegen-units 8 --debug-assertions $$target -- -max_total_time=$(FUZZ_SECONDS) \
	    -max_len=24000 -malloc_limit_mb=128 -timeout=20 -verbosity=0 -print_final_stats=1; \
	done

lint-fuzz:
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
