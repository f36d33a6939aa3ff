# The Spark module (java/orcmeta-spark).
PEER_TESTS += test-spark-scans
LONG_TESTS += test-java-spark test-spark-scans-long
BENCHES += bench-spark

SPARK_OLDEST := 3.5.0
SPARK_NEWEST := 4.3.0
# The jar calls into Spark's internals, which may change with each line of releases.
SPARK_BETWEEN := 3.5.10 4.0.0 4.1.4 4.2.1
SPARK_BUNDLE := java/orcmeta-spark/target/orcmeta-spark-$(VERSION)-bundle.jar

.PHONY: spark-jar

spark-jar: java-native
	$(MAVEN) -q -pl orcmeta-spark -am -Dmaven.test.skip package

# $(call test-on-spark,VERSION,TESTS) runs those test classes of orcmeta-spark on that release of Spark.
test-on-spark = $(MAVEN) -pl orcmeta-spark -am -Dtest='$(2)' -Dsurefire.failIfNoSpecifiedTests=false \
  -Dtest.spark=$(1) -Dtest.scala=$(if $(filter 3.%,$(1)),2.12,2.13) package

# The totals need a driver that has not loaded the native library, and so a JVM of their own.
test-java-spark: java-native debug-command
	$(call test-on-spark,$(SPARK_OLDEST),OrcMetadataTest)
	$(call test-on-spark,$(SPARK_NEWEST),OrcMetadataTest)

# These tests of the extension need no other process.
SPARK_SCANS := OrcMetaExtensionsTest,HiveScansTest,RandomScansTest
# These run each job once on executor processes.
SPARK_JOBS := OrcMetadataTest\#stripes*+theJob*,OrcIndexTest\#theCommand*+planned*
SPARK_QUICK := $(SPARK_SCANS),$(SPARK_JOBS)

test-spark-scans: java-native debug-command
	$(call test-on-spark,$(SPARK_OLDEST),$(SPARK_QUICK))
	$(call test-on-spark,$(SPARK_NEWEST),$(SPARK_QUICK))

# The long run has 500 random queries in each of two zones. SPARK_SEED chooses others.
SPARK_SCANS_LONG := RandomScansTest,ClusterScansTest
SPARK_SEED ?= 1
SPARK_RANDOM = -Dspark.queries=500 -Dspark.seed=$(SPARK_SEED) -Dorcmeta.bundle=$(abspath $(SPARK_BUNDLE))

test-spark-scans-long: spark-jar
	$(call test-on-spark,$(SPARK_OLDEST),$(SPARK_SCANS_LONG)) $(SPARK_RANDOM)
	$(call test-on-spark,$(SPARK_NEWEST),$(SPARK_SCANS_LONG)) $(SPARK_RANDOM)
	$(foreach version,$(SPARK_BETWEEN),$(call test-on-spark,$(version),$(SPARK_SCANS)) &&) true

# The benchmark times its filters for about six times this many seconds in all.
SPARK_SECONDS ?= 30
SPARK_INDEXES = $(abspath $(BENCH)/spark-indexes)

bench-spark: build spark-jar scan-drivers
	rm -rf $(SPARK_INDEXES)
	for table in lake events; do \
	  $(RELEASE)/orcmeta index $$(benches/inputs $$table) --index $(SPARK_INDEXES)/$$table >/dev/null; \
	done
	SPARK_LOCAL_IP=127.0.0.1 java -Xms2g -Xmx2g -XX:+UseParallelGC \
	  $(foreach package,sun.nio.ch java.nio java.net java.lang.invoke,--add-opens=java.base/$(package)=ALL-UNNAMED) \
	  -cp $(SPARK_BUNDLE):$$(benches/peers/java/classpath benches/spark) SparkScans \
	  $$(benches/inputs lake) $$(benches/inputs events) $(SPARK_INDEXES) $(SPARK_SECONDS)
