<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names the server's artefact, so that Maven can work out its class path. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pix2g</groupId>
  <artifactId>test-server</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>5.26.30</version>
    </dependency>
  </dependencies>
</project>
