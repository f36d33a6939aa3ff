PEER_TESTS += test-lists
LONG_TESTS += test-spark-table
BENCHES += bench-stats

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
