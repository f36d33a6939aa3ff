# Tails, their cache and their Arrow export (src/tail).
TESTS += test-tail-abi
PEER_TESTS += test-arrow test-arrow-cpp
BENCHES += bench-cache

test-tail-abi: library
	$(call test_abi,tail)

test-arrow: library
	$$($(PYORC))/bin/python tests/tail/peers/arrow_schemas.py $(RELEASE)/$(SONAME) $(CORPUS)

# Arrow C++, as pyarrow ships it, imports the schema and the statistics.
test-arrow-cpp: library
	mkdir -p target/python
	arrow=$$(echo $$($(PYTHON_ENV))/lib/python*/site-packages/pyarrow); \
	$(COMPILE_CXX) -std=c++20 -O0 -isystem $$arrow/include tests/tail/peers/arrow_cpp.cpp \
	  -o target/python/arrow_cpp $(LINK_ORCMETA) $$arrow/libarrow.so.* -Wl,-rpath,$$arrow
	target/python/arrow_cpp tests/data/codec_zstd.orc

bench-cache: library
	mkdir -p $(BENCH)
	$(COMPILE_CXX) -pthread benches/cache/hits.cpp -o $(BENCH)/hits $(LINK_ORCMETA)
	$(BENCH)/hits $(CURDIR)/tests/data/codec_zstd.orc $(CURDIR)/tests/data/codec_zlib.orc
