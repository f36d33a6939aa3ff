<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.orcmeta</groupId>
  <artifactId>orcmeta-parent</artifactId>
  <version>1.1.0</version>
  <packaging>pom</packaging>
  <description>Read, plan on and ship Apache ORC file metadata</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
    </license>
  </licenses>

  <modules>
    <module>orcmeta-core</module>
    <module>orcmeta-hadoop</module>
    <module>orcmeta-spark</module>
    <module>orcmeta-benchmarks</module>
    <module>orcmeta-grpc</module>
    <module>orcmeta-grpc-shaded</module>
    <module>orcmeta-kafka</module>
  </modules>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2027-01-01T00:00:00Z</project.build.outputTimestamp>
    <!-- The top of the repository, as seen from a module. -->
    <orcmeta.root>${project.basedir}/../..</orcmeta.root>
    <!-- Tests with these JUnit tags need peers or minutes, and have make targets of their own. -->
    <excludedGroups>peer,long</excludedGroups>
    <!-- Options for the JVM that runs a module's tests. -->
    <test.options>-Xcheck:jni</test.options>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>6.1.3</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <configuration>
            <showWarnings>true</showWarnings>
            <compilerArgs>
              <arg>-Xlint:all</arg>
              <arg>-Werror</arg>
              <!-- The default way generates classes on first use, which delays a JVM's first call. -->
              <arg>-XDstringConcat=inline</arg>
            </compilerArgs>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <argLine>${test.options}</argLine>
            <systemPropertyVariables>
              <orcmeta.root>${orcmeta.root}</orcmeta.root>
            </systemPropertyVariables>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
