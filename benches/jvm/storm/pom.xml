<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trident.bench</groupId>
    <artifactId>jvm</artifactId>
    <version>0</version>
  </parent>
  <artifactId>storm</artifactId>

  <dependencies>
    <dependency>
      <groupId>trident.bench</groupId>
      <artifactId>shared</artifactId>
      <version>0</version>
    </dependency>
    <dependency>
      <groupId>org.apache.storm</groupId>
      <artifactId>storm-server</artifactId>
      <version>2.8.3</version>
    </dependency>
  </dependencies>
</project>
