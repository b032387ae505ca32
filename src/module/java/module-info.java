/**
 * RocketMQ's messaging model as one embeddable jar.
 *
 * <p>Agrona is an automatic module, so requiring it also reads the optional libraries that are automatic modules.
 */
module io.pocketmq {
    // JDK 17 unmaps files only through it.
    requires jdk.unsupported;
    requires org.agrona;
    requires org.slf4j;
    requires static com.fasterxml.jackson.core;
    requires static com.fasterxml.jackson.databind;
    requires static info.picocli;
    requires static java.sql;
    requires static org.jspecify;
    requires static org.junit.jupiter.api;
    requires static tools.jackson.databind;

    exports io.pocketmq;
    exports io.pocketmq.admin;
    exports io.pocketmq.chronicle;
    exports io.pocketmq.cli;
    exports io.pocketmq.codec;
    exports io.pocketmq.consumer;
    exports io.pocketmq.endpoint;
    exports io.pocketmq.error;
    exports io.pocketmq.filter;
    exports io.pocketmq.junit;
    exports io.pocketmq.kafka;
    exports io.pocketmq.message;
    exports io.pocketmq.micrometer;
    exports io.pocketmq.producer;
    exports io.pocketmq.rocketmq;
    exports io.pocketmq.spring;
    exports io.pocketmq.store;
    exports io.pocketmq.testing;

    opens io.pocketmq.internal.cli.files to
            info.picocli;
    opens io.pocketmq.internal.cli.groups to
            info.picocli;
    opens io.pocketmq.internal.cli.messages to
            info.picocli;
    opens io.pocketmq.internal.cli.options to
            info.picocli;
    opens io.pocketmq.internal.cli.settings to
            info.picocli;
    opens io.pocketmq.internal.cli.topics to
            info.picocli;
    opens io.pocketmq.internal.cli.watch to
            info.picocli;
    opens io.pocketmq.spring;
}
