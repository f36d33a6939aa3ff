# Old readers, downgrading and recovery (src/compat).
TESTS += test-compat-abi
PEER_TESTS += test-compat-flink
LONG_TESTS += test-compat-readers test-compat-recover

test-compat-abi: library
	$(call test_abi,compat)

COMPAT_PEERS := cargo test --locked --workspace --test compat -- --ignored --nocapture

# Flink writes files, Hive 2.1 throws on them, and reads the downgraded copies in three time zones.
test-compat-flink:
	$(COMPAT_PEERS) what_flink_writes

# Every reader in the table, on every corpus file and on every copy that `downgrade` agrees to make.
test-compat-readers:
	ORCMETA_CORPUS=$(CORPUS) $(COMPAT_PEERS) every_reader_does

# Files of every codec, cut at many places, through `recover` and through orc-tools.
test-compat-recover:
	$(COMPAT_PEERS) as_orc_tools_recovers
