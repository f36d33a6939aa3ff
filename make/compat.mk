TESTS += test-compat-abi
PEER_TESTS += test-compat-flink
LONG_TESTS += test-compat-readers

test-compat-abi: library
	$(call test_abi,compat)

COMPAT_PEERS := cargo test --locked --workspace --test compat -- --ignored --nocapture

# Flink writes a file, Hive 2.1 throws on it, and reads the downgraded copy.
test-compat-flink:
	$(COMPAT_PEERS) what_flink_writes

# Every reader in the table, on every corpus file and on every copy that `downgrade` agrees to make.
test-compat-readers:
	ORCMETA_CORPUS=$(CORPUS) $(COMPAT_PEERS) every_reader_does
