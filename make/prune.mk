TESTS += test-prune-abi
PEER_TESTS += test-prune
LONG_TESTS += test-prune-long

# Chooses the generated rows and the predicates.
PRUNE_SEED ?= 1

ORACLE := tests/prune/oracle
PRUNE := $(CURDIR)/target/prune
PRUNE_RUN := $(PRUNE)/seed-$(PRUNE_SEED)
ORACLE_JAVA = java -Dslf4j.internal.verbosity=ERROR -cp $(PRUNE)/classes:$$(cat $(PRUNE)/classpath)

$(PRUNE)/classpath: $(ORACLE)/pom.xml $(wildcard $(ORACLE)/*.java)
	mvn -q -B -f $< dependency:build-classpath -Dmdep.outputFile=$@.new
	javac -Xlint:all,-path -Werror -cp $$(cat $@.new) -d $(PRUNE)/classes $(ORACLE)/*.java
	mv $@.new $@

$(PRUNE)/scan: $(ORACLE)/scan.cpp
	mkdir -p $(@D)
	orc=$$($(ORC_CPP)); \
	$(CXX) -std=c++17 $(WARNINGS) -isystem $$orc/include $< -o $@ -L$$orc/lib -Wl,-rpath,$$orc/lib -lorc

# Files from both reference writers, then every row of those and of the corpus.
$(PRUNE_RUN)/scanned: $(PRUNE)/classpath $(PRUNE)/scan $(ORACLE)/generate.py
	rm -rf $(@D)
	$$($(PYORC))/bin/python $(ORACLE)/generate.py $(@D)/generated $(PRUNE_SEED)
	$(ORACLE_JAVA) Write $(@D)/generated
	$(ORACLE_JAVA) Scan $(@D)/scans $(@D)/generated $(CORPUS)
	$(PRUNE)/scan $(@D)/scans $(@D)/generated
	touch $@

test-prune: PREDICATES := 10000
test-prune-long: PREDICATES := 100000
test-prune test-prune-long: $(PRUNE_RUN)/scanned
	ORCMETA_SCANS=$(PRUNE_RUN)/scans ORCMETA_SEED=$(PRUNE_SEED) ORCMETA_PREDICATES=$(PREDICATES) \
		cargo test --locked --workspace --test prune -- --ignored --nocapture

test-prune-abi: library
	$(call test_abi,prune) tests/data/codec_none.orc
