<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.orcmeta</groupId>
    <artifactId>orcmeta-parent</artifactId>
    <version>1.1.0</version>
  </parent>

  <artifactId>orcmeta-core</artifactId>
  <description>The orcmeta library for Java, with its native code and no dependencies</description>

  <properties>
    <!-- Arrow, which the tests import into, reads the addresses of direct buffers. -->
    <test.options>-Xcheck:jni --add-opens=java.base/java.nio=ALL-UNNAMED</test.options>
    <arrow.version>18.3.0</arrow.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-c-data</artifactId>
      <version>${arrow.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-memory-unsafe</artifactId>
      <version>${arrow.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <!-- Arrow's classes carry these annotations, and javac warns unless it can read them. -->
      <groupId>org.checkerframework</groupId>
      <artifactId>checker-qual</artifactId>
      <version>3.49.3</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
      <version>2.15.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <!-- `make java-native` fills this. -->
        <directory>${orcmeta.root}/target/java/native</directory>
        <targetPath>io/orcmeta/native</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifestEntries>
              <Automatic-Module-Name>io.orcmeta</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
