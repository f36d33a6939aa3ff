# The demo and the C++ examples (cpp_examples).
TESTS += test-examples

FILE ?= tests/data/codec_zstd.orc

.PHONY: demo

# Plans a query on a small table, shows the views of FILE, and sends its tail to another process.
demo: library
	mkdir -p target/demo
	for name in savings views transfer; do \
	  $(CXX) -std=c++17 -Iinclude cpp_examples/$$name.cpp -o target/demo/$$name $(LINK_ORCMETA); \
	done
	@echo; target/demo/savings cpp_examples/orders
	@echo; target/demo/views "$(FILE)"; echo; target/demo/transfer "$(FILE)"

# Every example, under AddressSanitizer and LeakSanitizer.
test-examples: library
	command -v cmake >/dev/null || scripts/debian-packages cmake
	cmake -S cpp_examples -B target/examples -DORCMETA_LIBRARY=$(RELEASE)/$(SONAME) \
	  -DCMAKE_CXX_FLAGS="$(WARNINGS) $(SANITIZE)"
	cmake --build target/examples --parallel 2 -- --no-print-directory -s
	cd target/examples && ASAN_OPTIONS=detect_leaks=1 ctest --output-on-failure
