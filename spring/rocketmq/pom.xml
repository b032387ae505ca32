<?xml version="1.0" encoding="UTF-8"?>
<!-- An application written for rocketmq-spring. Only its tests have PocketMQ, in place of a cluster. -->
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.pocketmq</groupId>
    <artifactId>pocketmq-spring-projects</artifactId>
    <version>1.1.0</version>
  </parent>
  <artifactId>rocketmq-spring-application</artifactId>

  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-spring-boot-starter</artifactId>
      <version>2.3.4</version>
      <exclusions>
        <exclusion>
          <!-- The remoting client does not use it, and its version ranges make Maven ask a snapshot repository. -->
          <groupId>io.grpc</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>io.pocketmq</groupId>
      <artifactId>pocketmq</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-test</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
