# The table planner and the index (src/table).
TESTS += test-table-abi
LINTS += lint-orc-header scan-drivers table-driver
PEER_TESTS += test-index-vectors test-planned-rows test-scan-example
LONG_TESTS += test-index-long test-planned-rows-long
BENCHES += bench-scan bench-table

test-table-abi: library
	$(call test_abi,table)

# The committed vectors are what the independent encoder writes.
test-index-vectors:
	rm -rf target/index/golden
	$$($(PROTOBUF_PYTHON))/bin/python -B tests/table/index/golden/write.py target/index/golden
	diff -r tests/table/index/vectors target/index/golden

# A million files under a cap on memory, and every flipped bit of an index.
test-index-long:
	cargo test --locked --workspace --test table index:: -- --ignored

SCAN := target/scan
.PHONY: planned-rows-reader

# $(call with_orc,ARGUMENTS) compiles and links a program with ORC C++.
with_orc = orc=$$($(ORC_CPP)); \
  $(COMPILE_CXX) -isystem $$orc/include $(1) -L$$orc/lib -lorc -Wl,-rpath,$$orc/lib
ORC_ZONES = TZDIR=$$($(ORC_CPP))/share/zoneinfo

planned-rows-reader: library
	mkdir -p $(SCAN)
	$(call with_orc,-O1 tests/table/peers/orc_cpp.cpp -o $(SCAN)/orc_cpp $(LINK_ORCMETA))

# ORC C++ reads random plans from their bytes alone, in real files and in 20 made to be awkward.
test-planned-rows: planned-rows-reader
	$(ORC_ZONES) $(SCAN)/orc_cpp $(SCAN) 20 \
	  $$(find tests/data $(CORPUS)/ -name faults -prune -o -name '*.orc' -print | sort)

test-planned-rows-long: planned-rows-reader
	$(ORC_ZONES) $(SCAN)/orc_cpp $(SCAN) 500

# Row 200 + r of this file has id 2000 + r.
test-scan-example: orc-examples
	$(ORC_ZONES) $(SPLITS)/example/scan tests/data/block_padding.orc id 2010 2020 \
	  | sed 's/, .*//' | diff - <(for r in {10..20}; do echo "row $$((200 + r)): {\"id\": $$((2000 + r))"; done)

lint-orc-header:
	$(CXX) -std=c++17 -pedantic $(WARNINGS) -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast \
	  -isystem $$($(ORC_CPP))/include -fsyntax-only -xc++ include/orcmeta/orc.hpp

scan-drivers: library
	mkdir -p $(BENCH)
	$(call with_orc,benches/scan/make_events.cpp -o $(BENCH)/make_events)
	$(call with_orc,benches/scan/choose.cpp -o $(BENCH)/choose $(LINK_ORCMETA) -lzstd)
	$(call with_orc,$(addprefix benches/scan/,main.cpp orc_engine.cpp orcmeta_engine.cpp) -o $(BENCH)/scan $(LINK_ORCMETA))

table-driver: library
	mkdir -p $(BENCH)
	$(COMPILE_CXX) benches/table/plan_lake.cpp -o $(BENCH)/plan_lake $(LINK_ORCMETA)

# Eleven queries on three forms of the table `events`, and then the choosing of row groups.
bench-scan: scan-drivers
	rm -rf $(BENCH)/indexes
	export $(ORC_ZONES); \
	for set in events events-java events-compacted; do \
	  table=$$(benches/inputs $$set); \
	  printf '\n### %s\n\n' $$set; \
	  $(BENCH)/scan $$table $(BENCH)/indexes/$$set 3; \
	done; \
	python3 benches/row_groups.py

bench-table: build table-driver
	python3 benches/lake.py
