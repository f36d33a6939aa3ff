# The JNI library, and the core and Hadoop modules (java).
TESTS += test-java
LINTS += lint-java bench-driver-java
PEER_TESTS += test-java-corpus test-java-hadoop
LONG_TESTS += test-java-s3a test-java-hdfs test-java-spark-index
BENCHES += bench-java

MAVEN = mvn --batch-mode --no-transfer-progress -f java/pom.xml $(MAVEN_FLAGS)

# Everything under JAVA_NATIVE goes into the core jar as io/orcmeta/native/linux-ARCH/.
JAVA_NATIVE := $(CURDIR)/target/java/native
JAVA_JAR := java/orcmeta-core/target/orcmeta-core-$(VERSION).jar
JNI_LIBRARY := liborcmeta_jni.so
# `release` or `dev`.
JNI_PROFILE ?= release
# Builds of the crate orcmeta-jni to put in the jar, in place of or beside this machine's own.
JNI_X86_64 ?=
JNI_AARCH64 ?=

.PHONY: java-native java-describe java demo-java format-java

# $(call set_java_native,FOLDER) makes the library in that folder the only one of the next jar.
set_java_native = rm -rf $(JAVA_NATIVE) java/orcmeta-core/target/classes/io/orcmeta/native && \
  install -Dp -t $(JAVA_NATIVE)/linux-$(MACHINE) $(1)/$(JNI_LIBRARY)

java-native:
	cargo build --profile $(JNI_PROFILE) --locked --target-dir $(PLAIN_TARGET) -p orcmeta-jni
	$(call set_java_native,$(PLAIN_TARGET)/$(subst dev,debug,$(JNI_PROFILE)))
	strip $(JAVA_NATIVE)/*/$(JNI_LIBRARY)
	$(if $(JNI_X86_64),install -Dp $(JNI_X86_64) $(JAVA_NATIVE)/linux-x86_64/$(JNI_LIBRARY))
	$(if $(JNI_AARCH64),install -Dp $(JNI_AARCH64) $(JAVA_NATIVE)/linux-aarch64/$(JNI_LIBRARY))

# The core jar.
java: java-native
	$(MAVEN) -q -pl orcmeta-core -Dmaven.test.skip package

# What the C ABI says of a file, for comparison.
java-describe: library
	mkdir -p target/java
	$(COMPILE_CXX) java/orcmeta-core/src/test/cpp/describe.cpp -o target/java/describe $(LINK_ORCMETA)

# -Xcheck:jni reports some faults only as warnings, which Surefire keeps in files. The native code
# of Arrow, which a test loads, draws some for how it spells its classes.
define test-java-core
rm -rf java/orcmeta-core/target/surefire-reports
$(1) $(MAVEN) -pl orcmeta-core $(2) package
! grep -rs -e 'WARNING in native method' -e 'WARNING: JNI' java/orcmeta-core/target/surefire-reports \
  | grep -vE 'bad class descriptor "L(org/apache/arrow/|java/lang/(Object|RuntimeException);)'
endef

DEMO_JAVA := javac -Xlint:all -Werror -cp $(JAVA_JAR) -d target/java/demo java/examples/PlanAndShip.java && \
  java -cp $(JAVA_JAR):target/java/demo PlanAndShip tests/data/stripes_1000.orc id 5000 5199

demo-java: java
	$(DEMO_JAVA)

test-java: java-native java-describe
	$(call test-java-core)
	($(DEMO_JAVA)) | grep -x '20 of 1000 stripes stay'

test-java-corpus: java-native java-describe
	$(call test-java-core,ORCMETA_CORPUS=$(CORPUS),-Dtest=CorpusTest)

# $(call test-java-module,NAME) runs the tests of orcmeta-NAME alone.
test-java-module = $(MAVEN) -pl orcmeta-$(1) -am -Dtest='io/orcmeta/$(1)/*Test' \
  -Dsurefire.failIfNoSpecifiedTests=false package

WITH_WEED = ORCMETA_WEED=$$($(SERVICE_PEERS))/bin/weed

# The newest Hadoop and ORC, and then the same classes beside the oldest, with its S3A on SeaweedFS.
test-java-hadoop: java-native
	ORCMETA_CORPUS=$(CORPUS) $(call test-java-module,hadoop)
	$(WITH_WEED) $(call test-java-module,hadoop) -Dhadoop.oldest -Ps3a

# The newest S3A, whose AWS SDK is too large a download for every change.
test-java-s3a: java-native
	$(WITH_WEED) $(call test-java-module,hadoop) -Ps3a -Dtest=S3aTest

test-java-hdfs: java-native
	$(call test-java-module,hadoop) -Phdfs

HADOOP_BUILD := java/orcmeta-hadoop/target
# The command that follows this runs while ORCMETA_HDFS names a name node and a data node on loopback.
WITH_HDFS = java -cp $(HADOOP_BUILD)/hdfs-classes:$$(cat $(HADOOP_BUILD)/classpath) \
  io.orcmeta.hadoop.HdfsTest $(abspath $(HADOOP_BUILD))/hdfs

# Spark's index job on executor processes: on HDFS, and beside the command.
test-java-spark-index: java-native debug-command
	$(MAVEN) -q -pl orcmeta-hadoop -am -Phdfs -DskipTests package dependency:build-classpath \
	  -Dmdep.outputFile=target/classpath
	rm -rf $(HADOOP_BUILD)/hdfs-classes
	cp -r $(HADOOP_BUILD)/test-classes $(HADOOP_BUILD)/hdfs-classes
	$(WITH_HDFS) $(call test-on-spark,$(SPARK_OLDEST),OrcIndexTest)
	$(WITH_HDFS) $(call test-on-spark,$(SPARK_NEWEST),OrcIndexTest)

JAVA_BENCH := java/orcmeta-benchmarks

# Jobs a to d through the binding, as one more driver for benches/drivers.py.
bench-driver-java: java
	javac -Xlint:all -Werror -cp $(JAVA_JAR) -d target/bench/binding \
	  $(JAVA_BENCH)/src/main/java/io/orcmeta/bench/{Driver,Jobs}.java
	printf '#!/bin/sh\nexec java -Xms512m -Xmx512m -XX:+AlwaysPreTouch -XX:+UseParallelGC -cp "%s" io.orcmeta.bench.Driver\n' \
	  '$(abspath $(JAVA_JAR)):$(abspath target/bench/binding)' >target/bench/driver-java
	chmod +x target/bench/driver-java

# ARGS go to JMH: `make bench-java ARGS="-p file=big-zlib -p job=c"`.
bench-java: java-native
	$(MAVEN) -q -pl orcmeta-benchmarks -am -Dmaven.test.skip package dependency:build-classpath \
	  -DincludeScope=runtime -Dmdep.outputFile=target/classpath
	java -Dinputs=$$(benches/inputs) \
	  -cp $(JAVA_BENCH)/target/classes:$$(cat $(JAVA_BENCH)/target/classpath):$$(benches/peers/java/classpath) \
	  io.orcmeta.bench.TailBenchmark $(ARGS)

JAVA_FILES = $(shell git ls-files 'java/*.java' 'benches/features/*.java' 'benches/planner/*.java' 'benches/spark/*.java')
JAVA_FORMAT := target/java/google-java-format-1.28.0-all-deps.jar

$(JAVA_FORMAT):
	$(MAVEN) -q -N dependency:copy -DoutputDirectory=$(abspath $(@D)) \
	  -Dartifact=com.google.googlejavaformat:google-java-format:1.28.0:jar:all-deps

# The compiler's own lints are errors in every build.
lint-java: $(JAVA_FORMAT)
	java -jar $(JAVA_FORMAT) --dry-run --set-exit-if-changed $(JAVA_FILES)

format-java: $(JAVA_FORMAT)
	java -jar $(JAVA_FORMAT) --replace $(JAVA_FILES)
