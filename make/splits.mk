TESTS += test-splits-abi
PEER_TESTS += test-splits-orc test-splits-example test-arrow
LONG_TESTS += test-split-bytes test-fuse
BENCHES += bench-cache

SPLITS := target/splits
.PHONY: splits-reader orc-examples

test-splits-abi: library
	$(call test_abi,splits)

splits-reader: library
	mkdir -p $(SPLITS)
	$(call with_orc,-O1 tests/splits/peers/orc_cpp.cpp -o $(SPLITS)/orc_cpp $(LINK_ORCMETA))

# ORC C++ reads every file of the corpus through its splits, and by an ordinary open.
test-splits-orc: splits-reader
	$(ORC_ZONES) $(SPLITS)/orc_cpp rows $$(find $(CORPUS)/ -name '*.orc.json.gz' | sed 's/.json.gz$$//' | sort)

orc-examples: library
	cmake -S cpp_examples/with_orc -B $(SPLITS)/example -DCMAKE_CXX_FLAGS="$(WARNINGS)" \
	  -DCMAKE_PREFIX_PATH="$$($(ORC_CPP));$(CURDIR);$(RELEASE)" >/dev/null
	cmake --build $(SPLITS)/example >/dev/null

# Row 200 + r of this file has id 2000 + r.
test-splits-example: orc-examples
	$(ORC_ZONES) $(SPLITS)/example/read_splits tests/data/block_padding.orc id 2010 2020 \
	  | sed 's/, .*//' | diff - <(for r in {0..99}; do echo "row $$((200 + r)): {\"id\": $$((2000 + r))"; done)
	$(ORC_ZONES) $(SPLITS)/example/read_splits cpp_examples/orders id 22600 22700 \
	  | sed 's/.*"id": //; s/,.*//' | diff - <(seq 22500 22999)

test-arrow: library
	$$($(PYORC))/bin/python tests/splits/peers/arrow_schemas.py $(RELEASE)/$(SONAME) $(CORPUS)

$(SPLITS)/big-zstd.orc:
	$$($(PYORC))/bin/python benches/make_tails.py --out $(SPLITS) --only big-zstd --stride 4

# What a worker reads for one filtered stripe of `big`, with its small tail and with the standard one.
test-split-bytes: splits-reader $(SPLITS)/big-zstd.orc
	$(ORC_ZONES) $(SPLITS)/orc_cpp bytes $(SPLITS)/big-zstd.orc

# The cache, splits and the server on a real FUSE mount, which needs access to /dev/fuse.
test-fuse:
	scripts/debian-packages bindfs fuse3
	cargo test --locked --workspace --test splits --test server fuse:: -- --ignored

bench-cache: library
	mkdir -p $(SPLITS)
	$(COMPILE_CXX) -pthread benches/cache/hits.cpp -o $(SPLITS)/hits $(LINK_ORCMETA)
	$(SPLITS)/hits $(CURDIR)/tests/data/codec_zstd.orc $(CURDIR)/tests/data/codec_zlib.orc
