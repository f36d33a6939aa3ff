# Chunked transfer (src/transfer).
TESTS += test-transfer-abi
LONG_TESTS += test-transfer-long
BENCHES += bench-transfer

test-transfer-abi: library
	$(call test_abi,transfer)

# A million simulated transfers, and 4 GiB from file to file in 512 MiB of address space.
test-transfer-long:
	cargo test --locked --workspace --test transfer -- --ignored --nocapture

# Chunking and assembling beside the reference xxHash and zstd. ARGS are payload sizes in bytes.
bench-transfer: library
	mkdir -p target/transfer
	floor=$$(scripts/conda-env floor zstd xxhash); \
	$(COMPILE_CXX) -O3 -march=native -isystem $$floor/include benches/transfer/chunks.cpp \
	  -o target/transfer/chunks $(LINK_ORCMETA) $$floor/lib/libzstd.so -Wl,-rpath,$$floor/lib
	target/transfer/chunks $(ARGS)
