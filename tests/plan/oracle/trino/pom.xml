<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars that WriteTrino.java needs; nothing is built from it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.orcmeta</groupId>
  <artifactId>prune-oracle-trino</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>io.trino</groupId>
      <artifactId>trino-orc</artifactId>
      <version>411</version>
    </dependency>
  </dependencies>
</project>
