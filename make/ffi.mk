# The C ABI and the headers (src/ffi, include).
LINTS += lint-headers
PEER_TESTS += test-abi test-released

BUF := scripts/conda-env buf buf

.PHONY: abi-baseline

test-abi: library
	scripts/debian-packages abigail-tools
	PATH=$$($(BUF))/bin:$$PATH tests/ffi/baseline/check

# Records today's ABI and messages as what every later release must keep.
abi-baseline: library
	scripts/debian-packages abigail-tools
	PATH=$$($(BUF))/bin:$$PATH tests/ffi/baseline/check --record

# Programs built against 1.0, and what 1.0 stored, on today's library and jar.
test-released: library java
	tests/ffi/released/check $(RELEASE) $(JAVA_JAR)

lint-headers:
	$(CC) -std=c99 -pedantic $(WARNINGS) -fsyntax-only include/orcmeta.h
	for flags in -std=c++17 "-std=c++17 -fno-exceptions -fno-rtti" -std=c++20; do \
	  $(CXX) $$flags -pedantic $(WARNINGS) -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast \
	    -fsyntax-only -xc++ include/orcmeta.hpp; \
	done
