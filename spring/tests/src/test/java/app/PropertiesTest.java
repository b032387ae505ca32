package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import app.Apps.Lean;
import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.message.Message;
import io.pocketmq.producer.SendHook;
import io.pocketmq.spring.PocketTemplate;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Locale;
import java.util.concurrent.ThreadFactory;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;

@ExtendWith(OutputCaptureExtension.class)
class PropertiesTest {
    @RegisterExtension
    final Apps apps = new Apps();

    @TempDir
    Path directory;

    private PocketMQ open(String properties, Class<?>... more) {
        Class<?>[] sources =
                Stream.concat(Stream.of(Lean.class), Stream.of(more)).toArray(Class<?>[]::new);
        return apps.start("pocketmq.directory=" + directory + " " + properties, sources)
                .getBean(PocketMQ.class);
    }

    @Test
    void nothingIsConfiguredUntilAStoreIsChosenAndAListenerIsWarnedOf(CapturedOutput log) {
        var context = apps.start(
                "pocketmq.in-memory=false pocketmq.directory= pocketmq.durability=nonsense",
                LifecycleTest.Stopping.class,
                Apps.Full.class);

        assertThat(context.getBeanNamesForType(Broker.class)).isEmpty();
        assertThat(context.getBeanNamesForType(PocketTemplate.class)).isEmpty();
        assertThat(context.containsBean("pocketmqHealthIndicator")).isFalse();
        assertThat(log).contains("are not started, since no store is chosen");
    }

    @Test
    void memoryOverridesADirectory() {
        open("pocketmq.in-memory=true pocketmq.admin-socket=true")
                .producer()
                .send(Message.builder("orders").build());

        assertThat(directory).isEmptyDirectory();
    }

    static class Parts {
        @Bean
        InstantSource fixed() {
            return InstantSource.fixed(Instant.parse("2031-01-01T00:00:00Z"));
        }

        @Bean
        ThreadFactory named() {
            return task -> new Thread(task, "from-the-bean");
        }

        @Bean
        SendHook stamp() {
            return message -> message.toBuilder().property("stamped", "yes").build();
        }
    }

    @Test
    void theOptionsReachTheStore() {
        PocketMQ mq = open("""
                pocketmq.durability=sync pocketmq.segment-bytes=64KB pocketmq.max-body-bytes=1KB pocketmq.max-held-messages=1
                pocketmq.retention.age=2h pocketmq.retention.max-bytes=64MB pocketmq.retention.when-full=drop-oldest
                pocketmq.auto-create-topics=false pocketmq.admin-socket=true pocketmq.clock=fixed pocketmq.thread-factory=named
                pocketmq.max-deduplication-ids=1 pocketmq.topics.Order_events.queues=8 pocketmq.topics[eu.clicks].retention.time-to-live=1d
                """, Parts.class);
        Message.Builder message = Message.builder("Order_events");
        long forces = mq.admin().status().forces();
        mq.producer().send(message.deduplicationId("first").build());

        assertThat(mq.admin().status().forces()).isGreaterThan(forces);
        assertThat(mq.admin().retention())
                .isEqualTo(Retention.ofAge(Duration.ofHours(2))
                        .withMaxBytes(64 << 20)
                        .withWhenFull(Retention.WhenFull.DROP_OLDEST));
        assertThat(mq.admin().topics())
                .extracting(topic -> topic.name() + " " + topic.queues() + " " + topic.retention())
                .containsExactly("Order_events 8 Optional.empty", "eu.clicks 4 Optional[PT2H, time to live PT24H]");
        assertThat(Apps.messages(mq, "Order_events")).singleElement().satisfies(stored -> {
            assertThat(stored.storedAt()).isEqualTo("2031-01-01T00:00:00Z");
            assertThat(stored.property("stamped")).isEqualTo("yes");
        });
        assertThat(Apps.hasThread("from-the-bean")).isTrue();
        assertThat(directory.resolve("admin/socket")).exists();
        assertThatThrownBy(() ->
                        mq.producer().send(message.deduplicationId("second").build()))
                .isInstanceOf(StoreFullException.class);
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> mq.producer().send(message.body(new byte[1025]).build()));
        assertThatThrownBy(() -> mq.producer().send(Message.builder("other").build()))
                .isInstanceOf(UnknownTopicException.class);
    }

    @Test
    void everyBuilderOptionHasAPropertyWithMetadata() throws IOException {
        URL jar = PocketMQ.class.getProtectionDomain().getCodeSource().getLocation();
        String metadata;
        try (var in = java.net
                .URI
                .create("jar:" + jar + "!/META-INF/spring-configuration-metadata.json")
                .toURL()
                .openStream()) {
            metadata = new String(in.readAllBytes(), StandardCharsets.UTF_8);
        }

        assertThat(PocketMQ.Builder.class.getDeclaredMethods())
                .filteredOn(method -> Modifier.isPublic(method.getModifiers())
                        && !method.getName().matches("open|.*Hook"))
                .hasSizeGreaterThan(10)
                .allSatisfy(method -> assertThat(metadata)
                        .contains("\"pocketmq."
                                + method.getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT) + "\""));
        assertThat(metadata)
                .contains("pocketmq.retention.max-bytes", "pocketmq.rocketmq.name-servers", "The store's directory");
    }

    @ParameterizedTest
    @CsvSource({
        "pocketmq.segment-bytes=1KB, pocketmq.segment-bytes",
        "pocketmq.max-body-bytes=5GB, pocketmq.max-body-bytes",
        "pocketmq.retention.max-bytes=1MB, pocketmq.retention",
        "pocketmq.deduplication-window=-1s, pocketmq.deduplication-window",
        "pocketmq.wait-for-room=-1s, pocketmq.wait-for-room",
        "pocketmq.topics.orders.queues=0, pocketmq.topics.orders",
        "pocketmq.retention.age=72, needs a unit",
        "pocketmq.topics.orders.retention.time-to-live=60, needs a unit",
        "pocketmq.durability=never, pocketmq.durability"
    })
    void aBadValueNamesItsPropertyAndLeavesTheDirectoryFree(String property, String name) {
        assertThatThrownBy(() -> open(property)).hasStackTraceContaining(name);

        PocketMQ.open(directory).close();
    }

    @Test
    void aMisspeltPropertyIsLogged(CapturedOutput log) {
        open("pocketmq.retention.max-size=1GB pocketmq.groups.billing.concurrency=2");

        assertThat(log)
                .contains(
                        "PocketMQ has no property pocketmq.retention.max-size",
                        "pocketmq.groups.billing is set, but no")
                .doesNotContain("no property pocketmq.groups");
    }

    @Test
    void aTopicFollowsItsPropertiesUntilAnOperatorOverridesThem(CapturedOutput log) {
        open("pocketmq.topics.orders.queues=2 pocketmq.topics.orders.retention.age=1h")
                .close();
        try (PocketMQ mq = open("pocketmq.topics.orders.queues=3 pocketmq.topics.orders.retention.age=2h")) {
            assertThat(mq.admin().topics().get(0).queues()).isEqualTo(3);
            assertThat(mq.admin().topics().get(0).retention()).hasValue(Retention.ofAge(Duration.ofHours(2)));
            assertThat(log).doesNotContain("An operator");
            mq.admin().resizeTopic("orders", 16);
            mq.admin().setRetention("orders", Retention.ofAge(Duration.ofHours(9)));
            mq.admin().setRetention(Retention.ofAge(Duration.ofHours(5)));
        }

        PocketMQ mq = open(
                "pocketmq.topics.orders.queues=3 pocketmq.topics.orders.retention.age=2h pocketmq.retention.age=1d");

        assertThat(mq.admin().topics().get(0).queues()).isEqualTo(16);
        assertThat(log)
                .contains(
                        "16 queues, which overrides pocketmq.topics.orders.queues=3",
                        "retention PT9H, which overrides pocketmq.topics.orders.retention",
                        "retentionAge to PT5H, which overrides pocketmq.retention.age");
    }

    @Test
    void aClusterWithoutItsClientSaysWhatToAdd() {
        assertThatThrownBy(() -> open("pocketmq.rocketmq.name-servers=127.0.0.1:1"))
                .hasRootCauseMessage(
                        "pocketmq.rocketmq.name-servers is set, so add the dependency org.apache.rocketmq:rocketmq-client");
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void aLockedDirectoryFailsTheStart() {
        open("");

        assertThatThrownBy(() -> open("")).hasRootCauseInstanceOf(StoreLockedException.class);
    }
}
