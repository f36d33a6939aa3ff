# Messages and pages (src/wire).
TESTS += test-wire-abi
PEER_TESTS += test-byte-order
LONG_TESTS += test-wire-long

WIRE := $(CURDIR)/target/wire
VECTORS := tests/wire/vectors
WIRE_PROTOS := $(patsubst proto/%,%,$(wildcard proto/orcmeta/v1/*.proto))
# The runtimes of the protoc that comes with ORC C++.
PROTOBUF_PYTHON := scripts/python-env protobuf protobuf==7.35.1 xxhash
PROTOBUF_JAVA := 4.35.1
PROTOBUF_JAR := $(WIRE)/protobuf-java-$(PROTOBUF_JAVA).jar

test-wire-abi: library
	$(call test_abi,wire) $(VECTORS) tests/data/codec_zstd.orc

$(PROTOBUF_JAR):
	mvn -q -B dependency:copy -Dartifact=com.google.protobuf:protobuf-java:$(PROTOBUF_JAVA) \
	  -DoutputDirectory=$(WIRE)

# The committed vectors are what the independent encoder writes. Each language decodes them and
# encodes its own, and the library must then match and read those.
test-byte-order: $(PROTOBUF_JAR)
	rm -rf $(addprefix $(WIRE)/,golden generated cpp java python)
	mkdir -p $(addprefix $(WIRE)/,generated cpp java python)
	python="$$($(PROTOBUF_PYTHON))/bin/python -B"; orc=$$($(ORC_CPP)); out=$(WIRE)/generated; \
	$$python tests/wire/golden/write.py $(WIRE)/golden; \
	diff -r $(VECTORS) $(WIRE)/golden; \
	$$orc/bin/protoc -Iproto --cpp_out=$$out --java_out=$$out --python_out=$$out $(WIRE_PROTOS); \
	PYTHONPATH=$$out $$python tests/wire/peers/peer.py $(VECTORS) $(WIRE)/python; \
	javac -cp $(PROTOBUF_JAR) -d $$out $$out/io/orcmeta/v1/*.java; \
	javac -Xlint:all -Werror -cp $(PROTOBUF_JAR):$$out -d $$out tests/wire/peers/Peer.java; \
	java -cp $(PROTOBUF_JAR):$$out Peer $(VECTORS) $(WIRE)/java; \
	libraries=$$(PKG_CONFIG_PATH=$$orc/lib/pkgconfig pkg-config --libs protobuf); \
	$(CXX) -std=c++17 $(WARNINGS) -isystem $$orc/include -isystem $$out tests/wire/peers/peer.cpp \
	  $$out/orcmeta/v1/*.pb.cc -o $$out/peer $$libraries -Wl,-rpath,$$orc/lib; \
	$$out/peer $(VECTORS) $(WIRE)/cpp
	for peer in cpp java python; do \
	  ORCMETA_VECTORS=$(WIRE)/$$peer cargo test -q --locked --workspace --test wire golden; \
	done

# A million columns, through pages and back.
test-wire-long:
	cargo test --locked --workspace --test wire -- --ignored --skip exchange
