# The command and the gRPC server (cli).
PEER_TESTS += test-lists test-service
LONG_TESTS += test-spark-table test-service-memory test-service-soak
BENCHES += bench-stats bench-service

SPARK_TABLE := cli/tests/command/spark

# pandas and DuckDB read the command's CSV and JSON Lines.
test-lists: debug-command
	$$(scripts/python-env lists pandas duckdb)/bin/python $(SPARK_TABLE)/read_lists.py target/debug/orcmeta

# Spark writes its table and its figures anew, and the manual's jobs must agree with those.
test-spark-table:
	rm -rf target/spark-table
	SPARK_LOCAL_IP=127.0.0.1 java @$(SPARK_TABLE)/jvm.options \
	  -cp $$(benches/peers/java/classpath $(SPARK_TABLE)) WriteOrders target/spark-table
	ORCMETA_SPARK_TABLE=$(CURDIR)/target/spark-table ORCMETA_PEERS=$$($(SERVICE_PEERS))/bin \
	  cargo test --locked --workspace --test command --test server sparks_figures -- --include-ignored

bench-stats: build
	python3 benches/stats.py

WITH_GRPC := $(CURDIR)/target/with_grpc
SERVICE_PEERS := scripts/conda-env services seaweedfs=4.18 grpcurl
GRPCIO := scripts/python-env grpc grpcio grpcio-tools

.PHONY: grpc-examples grpc-driver

grpc-examples: library
	scripts/debian-packages cmake openssl libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc
	cmake -S cpp_examples/with_grpc -B $(WITH_GRPC) --log-level=WARNING
	cmake --build $(WITH_GRPC) --parallel 2
	$$($(GRPCIO))/bin/python -m grpc_tools.protoc -Iproto --python_out=$(WITH_GRPC) \
	  --grpc_python_out=$(WITH_GRPC) proto/orcmeta/v1/*.proto

# The service against SeaweedFS, gRPC C++, grpcio and grpcurl, and with TLS.
test-service: grpc-examples
	ORCMETA_PEERS=$(WITH_GRPC):$$($(GRPCIO))/bin:$$($(SERVICE_PEERS))/bin \
	  cargo test --locked --workspace --test server -- --ignored --skip endurance --skip fuse::

# $(call endurance,NAME) runs a test of cli/tests/server/endurance.rs against the optimized server.
endurance = ORCMETA_COMMAND=$(RELEASE)/orcmeta \
  cargo test --locked --workspace --test server -- --ignored --nocapture endurance::$(1)

# A hundred clients ask a server with default settings for the worst files, for a minute.
test-service-memory: build
	$(call endurance,a_hundred_clients)

# Ten minutes of table plans, while files are replaced and S3 stalls.
test-service-soak: build
	$(call endurance,ten_minutes)

# The command and its load generator. The choice of packages is that of bench-peers, to share its build.
grpc-driver:
	mkdir -p $(BENCH)
	program=$$(cargo build $(SMALL) -p orcmeta-cli -p orcmeta-peers --bench service \
	  --message-format json-render-diagnostics | grep -o '[^"]*/deps/service-[0-9a-f]*' | tail -n 1); \
	ln -sf $$program $(BENCH)/grpc

bench-service: grpc-driver
	$(BENCH)/grpc $$(benches/inputs)
