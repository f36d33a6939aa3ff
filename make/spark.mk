LONG_TESTS += test-java-spark

SPARK_OLDEST := 3.5.0
SPARK_NEWEST := 4.3.0

# $(call test-on-spark,VERSION,TESTS) runs those test classes of orcmeta-spark on that release of Spark.
test-on-spark = $(MAVEN) -pl orcmeta-spark -am -Dtest='$(2)' -Dsurefire.failIfNoSpecifiedTests=false \
  -Dtest.spark=$(1) -Dtest.scala=$(if $(filter 3.%,$(1)),2.12,2.13) package

test-java-spark: java-native debug-command
	$(call test-on-spark,$(SPARK_OLDEST),OrcMetadataTest)
	$(call test-on-spark,$(SPARK_NEWEST),OrcMetadataTest)
