# The benchmarks that cross topics: jobs a to d, and every feature through every interface.
LINTS += bench-driver features-driver features-driver-java planner-drivers
BENCHES += bench

BENCH := target/bench

.PHONY: bench-peers bench-jobs bench-corpus

# Our side of jobs a to d: target/bench/driver through C++, and driver-c through C.
bench-driver: library
	mkdir -p $(BENCH)
	$(COMPILE_CXX) benches/drivers/driver.cpp -o $(BENCH)/driver $(LINK_ORCMETA)
	$(COMPILE_CXX) benches/drivers/send.cpp -o $(BENCH)/send $(LINK_ORCMETA)
	$(CC) -std=c99 -O2 $(WARNINGS) -Iinclude -c benches/drivers/jobs.c -o $(BENCH)/jobs.o
	$(COMPILE_CXX) benches/drivers/driver_c.cpp $(BENCH)/jobs.o -o $(BENCH)/driver-c $(LINK_ORCMETA)
	$(CC) -O2 $(WARNINGS) -shared -fPIC benches/drivers/heap.c -o $(BENCH)/heap.so

# Naming the command too lets the peers share its build of orc-rust.
bench-peers:
	mkdir -p $(BENCH)
	cargo build $(SMALL) -p orcmeta-cli -p orcmeta-peers --bin peers
	orc=$$($(ORC_CPP)); \
	$(COMPILE_CXX) -isystem $$orc/include benches/peers/peer_orc.cpp -o $(BENCH)/peer-orc \
	  -L$$orc/lib -lorc -Wl,-rpath,$$orc/lib

# Jobs a to d, also on the public corpus if it is there, and then every feature through every
# interface. Each part takes ARGS of its own.
bench: bench-jobs $(if $(wildcard $(CORPUS)),bench-corpus) bench-features

# ARGS go to benches/views.py: `make bench-jobs ARGS="tuned --only 'big-*'"`.
bench-jobs: bench-peers bench-driver bench-driver-java
	python3 benches/views.py $(ARGS)

bench-corpus: bench-peers bench-driver
	python3 benches/corpus.py $(CORPUS) $(ARGS)

.PHONY: bench-features bench-planner features-peer chart

features-driver: library
	mkdir -p $(BENCH)
	$(COMPILE_CXX) -c benches/features/driver.cpp -o $(BENCH)/features.o
	$(CC) -O2 $(WARNINGS) -c benches/drivers/heap.c -o $(BENCH)/heap.o
	$(CXX) $(BENCH)/features.o -o $(BENCH)/features $(LINK_ORCMETA)
	$(CXX) $(BENCH)/features.o $(BENCH)/heap.o -o $(BENCH)/features-heap $(LINK_ORCMETA)
	$(CC) -std=c99 -O2 $(WARNINGS) -Iinclude -c benches/features/features.c -o $(BENCH)/features-c.o
	$(COMPILE_CXX) benches/drivers/driver_c.cpp $(BENCH)/features-c.o -o $(BENCH)/features-c $(LINK_ORCMETA)

features-peer:
	mkdir -p $(BENCH)
	orc=$$($(ORC_CPP)); \
	$(COMPILE_CXX) -isystem $$orc/include benches/features/peer_orc.cpp -o $(BENCH)/features-orc \
	  -L$$orc/lib -lorc -Wl,-rpath,$$orc/lib

features-driver-java: java
	javac -Xlint:all -Werror -cp $(JAVA_JAR) -d $(BENCH)/binding benches/features/Features.java \
	  $(JAVA_BENCH)/src/main/java/io/orcmeta/bench/Jobs.java
	printf '#!/bin/sh\nexec java -Xms512m -Xmx512m -XX:+AlwaysPreTouch -XX:+UseParallelGC -cp "%s" Features\n' \
	  '$(abspath $(JAVA_JAR)):$(abspath $(BENCH)/binding)' >$(BENCH)/features-java
	chmod +x $(BENCH)/features-java

planner-drivers: library java
	mkdir -p $(BENCH)
	$(COMPILE_CXX) benches/planner/planner.cpp -o $(BENCH)/planner $(LINK_ORCMETA)
	$(CC) -std=c99 -O2 $(WARNINGS) -Iinclude -c benches/planner/planner.c -o $(BENCH)/planner-c.o
	$(COMPILE_CXX) benches/drivers/driver_c.cpp $(BENCH)/planner-c.o -o $(BENCH)/planner-c $(LINK_ORCMETA)
	javac -Xlint:all -Werror -cp $(JAVA_JAR) -d $(BENCH)/binding benches/planner/Planner.java
	printf '#!/bin/sh\nexec java -Xms512m -Xmx512m -XX:+UseParallelGC -cp "%s" Planner\n' \
	  '$(abspath $(JAVA_JAR)):$(abspath $(BENCH)/binding)' >$(BENCH)/planner-java
	chmod +x $(BENCH)/planner-java

# The part of bench-features that times the planner and the index.
bench-planner: planner-drivers scan-drivers grpc-driver python-release
	python3 benches/features.py --python "$$($(PYORC))/bin/python" planner

# ARGS go to benches/features.py: `make bench-features ARGS="growth --only 'prune-*'"`.
bench-features: bench-peers bench-driver features-driver features-driver-java features-peer grpc-driver \
  planner-drivers scan-drivers python-release
	python3 benches/features.py --python "$$($(PYORC))/bin/python" --tools "$$($(ORC_CPP))/bin" \
	  $(if $(wildcard $(CORPUS)),--corpus $(CORPUS)) $(ARGS)

# Draws what `make bench-jobs` last measured.
chart:
	python3 benches/chart.py $(BENCH)/fresh-java.json docs/performance.svg
