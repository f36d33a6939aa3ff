# Pruning and splits (src/plan).
TESTS += test-prune-abi test-splits-abi
PEER_TESTS += test-prune test-splits-orc test-splits-example
LONG_TESTS += test-prune-long test-split-bytes test-fuse

# Chooses the generated rows and the predicates.
PRUNE_SEED ?= 1

ORACLE := tests/plan/oracle
PRUNE := $(CURDIR)/target/prune
# $(call oracle_java,RELEASE) runs the oracle's classes on an old ORC Java, or with no release on the
# current one.
oracle_java = java -XX:+UseSerialGC -Dslf4j.internal.verbosity=ERROR \
  -cp $(PRUNE)/classes:$$(cat $(PRUNE)/classpath$(if $(1),-$(1)))
# $(call old_python,WHEEL) is a Python for which PACKAGE-VERSION, a wheel of years ago, was built.
old_python = $$(PATH=$$(scripts/conda-env python38 python=3.8 pip)/bin:$$PATH \
  scripts/python-env $(1) --only-binary=:all: $(subst -,==,$(1)))/bin/python

# The old writers and the writers' zones, for `test-prune` and for `test-prune-long`. The pyorc wheels
# hold ORC C++ 1.6.3, 1.6.6, 1.7.0, 1.7.3, 1.7.5 and 1.9.1, and the pyarrow wheels 1.7.2 and 1.8.3.
OLD_JAVA_short := 1.5.13
OLD_JAVA_long := 1.4.4 1.5.5 1.5.6 1.5.13 1.6.0 1.6.14 1.7.0 1.7.10 1.8.7 1.9.4
OLD_WHEELS_short :=
OLD_WHEELS_long := pyorc-0.3.0 pyorc-0.4.0 pyorc-0.5.0 pyorc-0.6.0 pyorc-0.7.0 pyorc-0.9.0 \
  pyarrow-7.0.0 pyarrow-12.0.1
ZONES_short := America/Los_Angeles Europe/Amsterdam Asia/Manila
ZONES_long := $(ZONES_short) Asia/Shanghai Asia/Tokyo Pacific/Apia Australia/Lord_Howe Africa/Monrovia
FAULTS := $(wildcard $(addprefix tests/data/faults/,cpp-* java-* trino-*))

$(PRUNE)/classpath: $(ORACLE)/pom.xml $(wildcard $(ORACLE)/*.java)
	mvn -q -B -f $< dependency:build-classpath -Dmdep.outputFile=$@.new
	javac -Xlint:all,-path -Werror -cp $$(cat $@.new) -d $(PRUNE)/classes $(ORACLE)/*.java
	mv $@.new $@

.PRECIOUS: $(PRUNE)/classpath-%
$(PRUNE)/classpath-%: $(ORACLE)/pom.xml
	mvn -q -B -f $< dependency:build-classpath -Dmdep.outputFile=$@ -Dorc.version=$* \
	  $(if $(filter 1.4.% 1.5.% 1.6.% 1.7.%,$*),-Dprotobuf.version=2.5.0)

$(PRUNE)/trino/classpath: $(wildcard $(ORACLE)/trino/*)
	mvn -q -B -f $(ORACLE)/trino/pom.xml dependency:build-classpath -Dmdep.outputFile=$@.new
	javac -Xlint:all,-path,-classfile -Werror -proc:none -cp $$(cat $@.new) -d $(@D) $(ORACLE)/trino/*.java
	mv $@.new $@

$(PRUNE)/scan: $(ORACLE)/scan.cpp
	mkdir -p $(@D)
	orc=$$($(ORC_CPP)); \
	$(CXX) -std=c++17 $(WARNINGS) -isystem $$orc/include $< -o $@ -L$$orc/lib -Wl,-rpath,$$orc/lib -lorc

# Files from every writer, merges of those, and then every row of them all and of the corpus.
$(PRUNE)/short-$(PRUNE_SEED)/scanned: $(OLD_JAVA_short:%=$(PRUNE)/classpath-%)
$(PRUNE)/long-$(PRUNE_SEED)/scanned: $(OLD_JAVA_long:%=$(PRUNE)/classpath-%) $(PRUNE)/trino/classpath
$(PRUNE)/%-$(PRUNE_SEED)/scanned: $(PRUNE)/classpath $(PRUNE)/scan $(wildcard $(ORACLE)/*.py)
	rm -rf $(@D)
	python3 $(ORACLE)/generate.py $(@D)/generated $(PRUNE_SEED)
	$$($(PYORC))/bin/python $(ORACLE)/write.py $(@D)/generated cpp $(ZONES_$*)
	$$($(PYORC))/bin/python $(ORACLE)/write.py $(@D)/generated pyarrow
	$(foreach wheel,$(OLD_WHEELS_$*),\
	  $(call old_python,$(wheel)) $(ORACLE)/write.py $(@D)/generated $(wheel) $(ZONES_$*);)
	$(call oracle_java) Write $(@D)/generated java $(ZONES_$*)
	$(foreach release,$(OLD_JAVA_$*),\
	  $(call oracle_java,$(release)) Write $(@D)/generated java-$(release) $(ZONES_$*);)
	$(if $(filter long,$*),java -cp $(PRUNE)/trino:$$(cat $(PRUNE)/trino/classpath) WriteTrino $(@D)/generated)
	$(call oracle_java) Merge $(@D)/generated current
	$(foreach release,$(filter 1.5.6 1.5.13 1.6.0,$(OLD_JAVA_$*)),\
	  $(call oracle_java,$(release)) Merge $(@D)/generated $(release);)
	cp $(FAULTS) $(@D)/generated
	$(call oracle_java) Scan $(@D)/scans $(@D)/generated tests/data/indexed $(CORPUS)
	$(PRUNE)/scan $(@D)/scans $(@D)/generated
	touch $@

test-prune: PREDICATES := 10000
test-prune: $(PRUNE)/short-$(PRUNE_SEED)/scanned
test-prune-long: PREDICATES := 100000
test-prune-long: $(PRUNE)/long-$(PRUNE_SEED)/scanned
test-prune test-prune-long:
	ORCMETA_SCANS=$(<D)/scans ORCMETA_SEED=$(PRUNE_SEED) ORCMETA_PREDICATES=$(PREDICATES) \
		cargo test --locked --workspace --test plan -- --ignored --nocapture --skip fuse::

test-prune-abi: library
	$(call test_abi,plan) tests/data/codec_none.orc

SPLITS := target/splits
.PHONY: splits-reader orc-examples

test-splits-abi: library
	$(call test_abi,plan/splits)

splits-reader: library
	mkdir -p $(SPLITS)
	$(call with_orc,-O1 tests/plan/splits/orc_cpp.cpp -o $(SPLITS)/orc_cpp $(LINK_ORCMETA))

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

$(SPLITS)/big-zstd.orc:
	$$($(PYORC))/bin/python benches/make_tails.py --out $(SPLITS) --only big-zstd --stride 4

# What a worker reads for one filtered stripe of `big`, with its small tail and with the standard one.
test-split-bytes: splits-reader $(SPLITS)/big-zstd.orc
	$(ORC_ZONES) $(SPLITS)/orc_cpp bytes $(SPLITS)/big-zstd.orc

# The cache, splits and the server on a real FUSE mount, which needs access to /dev/fuse.
test-fuse:
	scripts/debian-packages bindfs fuse3
	cargo test --locked --workspace --test plan --test server fuse:: -- --ignored
