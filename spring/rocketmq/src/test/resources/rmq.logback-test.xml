<!-- RocketMQ logs through a Logback of its own, which without this file writes under the home directory. -->
<configuration>
  <appender name="console" class="org.apache.rocketmq.logging.ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%d %p %c{0} %m%n</pattern>
    </encoder>
  </appender>
  <root level="${rocketmq.log.level:-OFF}">
    <appender-ref ref="console"/>
  </root>
</configuration>
