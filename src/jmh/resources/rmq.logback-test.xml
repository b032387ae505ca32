<?xml version="1.0" encoding="UTF-8"?>
<!-- Turns RocketMQ's own logging off. The benchmarks check the result of every call. -->
<configuration>
  <root level="OFF"/>
</configuration>
