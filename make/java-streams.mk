# The gRPC client and the Kafka module (java/orcmeta-grpc, java/orcmeta-kafka).
PEER_TESTS += test-java-grpc test-java-kafka
LONG_TESTS += test-java-kafka-long
BENCHES += bench-kafka

# The shaded module's test runs both jars beside old and new protobuf, Guava, Gson and Netty.
test-java-grpc: java-native debug-command
	$(MAVEN) -pl orcmeta-grpc-shaded -am -Dtest='io/orcmeta/grpc/*Test' \
	  -Dsurefire.failIfNoSpecifiedTests=false verify

# The tests tagged every-client, which reach each call into Kafka, run again on the oldest client.
test-java-kafka: java-native debug-command
	$(call test-java-module,kafka)
	$(call test-java-module,kafka) -Poldest-kafka -Dgroups=every-client

# 1,000 messages and 2 GB through killed clients and a killed broker, 48 messages of 40 MiB at once
# and one value of 2.2 GB. Then all of the shorter tests on the oldest client, and some on the
# clients on either side of Kafka 4.
test-java-kafka-long: java-native debug-command
	$(call test-java-module,kafka) -Dgroups=long -DexcludedGroups=
	$(call test-java-module,kafka) -Poldest-kafka
	for version in 3.9.1 4.0.0; do \
	  $(call test-java-module,kafka) -Poldest-kafka -Dkafka.oldest=$$version -Dgroups=every-client || exit; \
	done

KAFKA_TARGET := java/orcmeta-kafka/target

bench-kafka: java-native
	$(MAVEN) -q -pl orcmeta-kafka -am -DskipTests package dependency:build-classpath \
	  -Dmdep.outputFile=target/classpath
	java -Xms1g -Xmx1g -Dchild.options=-XX:+UseG1GC \
	  -cp $(KAFKA_TARGET)/test-classes:$(KAFKA_TARGET)/classes:$$(cat $(KAFKA_TARGET)/classpath) \
	  io.orcmeta.kafka.Throughput
