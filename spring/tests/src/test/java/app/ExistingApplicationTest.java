package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import app.Apps.Full;
import io.micrometer.core.instrument.MeterRegistry;
import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.message.Message;
import io.pocketmq.micrometer.PocketMQMetrics;
import io.pocketmq.producer.Producer;
import io.pocketmq.spring.PocketListener;
import io.pocketmq.spring.PocketTemplate;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.mockito.Mockito;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.jdbc.core.JdbcTemplate;

/** An application that was written before there was any Spring support, with its own glue. */
class ExistingApplicationTest {
    @RegisterExtension
    final Apps apps = new Apps();

    static class Glue {
        @Bean
        PocketMQ pocketMQ(@Value("${pocketmq.directory}") String directory) {
            return PocketMQ.open(Path.of(directory));
        }

        @Bean
        Producer pocketTemplate(PocketMQ mq) {
            return mq.producer();
        }

        @Bean
        PocketMQMetrics pocketMQMetrics(PocketMQ mq) {
            return new PocketMQMetrics(mq.admin(), io.micrometer.core.instrument.Tags.of("store", "mine"));
        }
    }

    @Test
    void itKeepsItsBeansItsPropertiesAndItsMetersAndGetsNoTableOrThread(@TempDir Path directory) {
        var context = apps.start(
                "pocketmq.directory=" + directory + " pocketmq.retention=forever pocketmq.topics=a,b",
                Glue.class,
                Full.class);
        context.getBean("pocketTemplate", Producer.class)
                .send(Message.builder("orders").build());

        assertThat(context.getBeanNamesForType(Broker.class)).containsExactly("pocketMQ");
        assertThat(context.getBean(MeterRegistry.class)
                        .find("pocketmq.appended")
                        .functionCounters())
                .singleElement()
                .satisfies(
                        counter -> assertThat(counter.getId().getTag("store")).isEqualTo("mine"));
        assertThat(context.getBean(JdbcTemplate.class).queryForList("SHOW TABLES"))
                .isEmpty();
        await().until(() -> !Apps.hasThread("pocketmq-keep-alive") && !Apps.hasThread("pocketmq-prune"));
    }

    static class TwoStores {
        @Bean
        PocketMQ one() {
            return PocketMQ.inMemory();
        }

        @Bean
        PocketMQ two() {
            return PocketMQ.inMemory();
        }
    }

    static class Mocked {
        @Bean
        PocketMQ mq() {
            return Mockito.mock(PocketMQ.class);
        }
    }

    static class Unused {
        @Bean
        @Lazy
        PocketMQ mq() {
            throw new AssertionError("A lazy store was opened");
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {TwoStores.class, Mocked.class, Unused.class})
    void itStillStarts(Class<?> application) {
        assertThat(apps.start("", application, Full.class).isRunning()).isTrue();
    }

    static class Adopting {
        final BlockingQueue<String> received = new LinkedBlockingQueue<>();

        @Bean
        static PocketMQ mine() {
            return PocketMQ.inMemory();
        }

        @PocketListener(group = "billing", topic = "orders")
        void bill(String order) {
            received.add(order);
        }
    }

    @Test
    @Timeout(60)
    void itCanAdoptListenersAndTheTemplateOnItsOwnBean() throws InterruptedException {
        var context = apps.start("", Adopting.class, Apps.Lean.class);

        context.getBean(PocketTemplate.class).send("orders", "tea");

        assertThat(context.getBean(Adopting.class).received.take()).isEqualTo("tea");
    }
}
