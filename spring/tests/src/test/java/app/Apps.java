package app;

import io.pocketmq.PocketMQ;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.spring.PocketMQAutoConfiguration;
import io.pocketmq.store.ReadResult;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;

/** Starts real Boot applications, and closes them after the test. */
final class Apps implements AfterEachCallback {
    private final List<ConfigurableApplicationContext> started = new ArrayList<>();

    /** Only PocketMQ's auto-configuration, which starts in a moment. */
    @ImportAutoConfiguration(PocketMQAutoConfiguration.class)
    static class Lean {}

    /** What a real application has, found through the jar's own files. JPA is left to the tests that are about it. */
    @Configuration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    static class Full {}

    ConfigurableApplicationContext start(String properties, Class<?>... sources) {
        ConfigurableApplicationContext context = run(List.of(properties.strip().split("\\s+")), sources);
        started.add(context);
        return context;
    }

    static ConfigurableApplicationContext run(List<String> properties, Class<?>... sources) {
        return new SpringApplicationBuilder(sources)
                .web(WebApplicationType.NONE)
                .registerShutdownHook(false)
                .properties(
                        "spring.autoconfigure.exclude=" + (List.of(sources).contains(JpaTest.Shop.class) ? "" : JPA))
                .run(properties.stream()
                        .filter(one -> !one.isEmpty())
                        .map(one -> "--" + one)
                        .toArray(String[]::new));
    }

    static final String JPA = "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration,"
            + "org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration,"
            + "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration,"
            + "org.springframework.boot.autoconfigure.data.jpa.JpaRepositoriesAutoConfiguration";

    /** Returns every message of a topic, queue by queue. */
    static List<StoredMessage> messages(PocketMQ mq, String topic) {
        return mq.admin().topics().stream()
                .filter(info -> info.name().equals(topic))
                .flatMap(info -> IntStream.range(0, info.queues()).boxed())
                .flatMap(queue -> allOf(mq, new MessageQueue(topic, queue)).stream())
                .toList();
    }

    private static List<StoredMessage> allOf(PocketMQ mq, MessageQueue queue) {
        List<StoredMessage> all = new ArrayList<>();
        for (long offset = 0; offset < mq.store().maxOffset(queue); ) {
            ReadResult read = mq.store().read(queue, offset, 1000, TagFilter.all());
            all.addAll(read.messages());
            offset = read.nextOffset();
        }
        return all;
    }

    static List<String> bodies(PocketMQ mq, String topic) {
        return messages(mq, topic).stream().map(StoredMessage::bodyAsString).toList();
    }

    static boolean hasThread(String name) {
        return Thread.getAllStackTraces().keySet().stream()
                .anyMatch(thread -> thread.getName().equals(name));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        started.forEach(ConfigurableApplicationContext::close);
        started.clear();
    }
}
