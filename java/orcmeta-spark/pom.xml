<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.orcmeta</groupId>
    <artifactId>orcmeta-parent</artifactId>
    <version>1.1.0</version>
  </parent>

  <artifactId>orcmeta-spark</artifactId>
  <description>Makes Spark's ORC scans skip files and stripes, and gives a lake's metadata as a DataFrame</description>

  <properties>
    <!-- The Spark that the tests run on. -->
    <test.spark>3.5.0</test.spark>
    <test.scala>2.12</test.scala>
    <!-- Some of Spark's jars carry annotation processors. -->
    <maven.compiler.proc>none</maven.compiler.proc>
    <test.options>
      --add-opens=java.base/sun.nio.ch=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED
      --add-opens=java.base/java.net=ALL-UNNAMED --add-opens=java.base/java.lang.invoke=ALL-UNNAMED
      --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/sun.util.calendar=ALL-UNNAMED
      -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
    </test.options>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.orcmeta</groupId>
      <artifactId>orcmeta-hadoop</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- One jar serves every Spark and Scala. It is compiled against the oldest, and may call only what
         has the same binary form in all of them. No method that takes or gives a Scala Seq has. -->
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.12</artifactId>
      <version>3.5.0</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- The tests run the same classes on any Spark, which replaces the one they were compiled against. -->
          <classpathDependencyScopeExclude>compile</classpathDependencyScopeExclude>
          <additionalClasspathElements>
            <element>${project.basedir}/../orcmeta-core/target/classes</element>
            <element>${project.basedir}/../orcmeta-hadoop/target/classes</element>
          </additionalClasspathElements>
          <additionalClasspathDependencies>
            <dependency>
              <groupId>org.apache.spark</groupId>
              <artifactId>spark-hive_${test.scala}</artifactId>
              <version>${test.spark}</version>
            </dependency>
          </additionalClasspathDependencies>
          <!-- What Spark needs to start executor processes, and to keep them on loopback. -->
          <environmentVariables>
            <SPARK_HOME>${project.build.directory}/spark-home</SPARK_HOME>
            <SPARK_SCALA_VERSION>${test.scala}</SPARK_SCALA_VERSION>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
            <SPARK_LOCAL_HOSTNAME>localhost</SPARK_LOCAL_HOSTNAME>
          </environmentVariables>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <version>3.6.2</version>
        <executions>
          <execution>
            <goals>
              <goal>shade</goal>
            </goals>
          </execution>
        </executions>
        <!-- A second jar also holds orcmeta-core and orcmeta-hadoop, so that Spark needs no other. -->
        <configuration>
          <shadedArtifactAttached>true</shadedArtifactAttached>
          <shadedClassifierName>bundle</shadedClassifierName>
          <createDependencyReducedPom>false</createDependencyReducedPom>
          <filters>
            <filter>
              <artifact>io.orcmeta:orcmeta-core</artifact>
              <excludes>
                <exclude>META-INF/MANIFEST.MF</exclude>
              </excludes>
            </filter>
            <filter>
              <artifact>io.orcmeta:orcmeta-hadoop</artifact>
              <excludes>
                <exclude>META-INF/MANIFEST.MF</exclude>
              </excludes>
            </filter>
          </filters>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
