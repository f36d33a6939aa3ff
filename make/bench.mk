BENCHES += bench
LINTS += bench-driver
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
	cargo build --release --locked -p orcmeta-cli -p orcmeta-peers --bin peers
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
