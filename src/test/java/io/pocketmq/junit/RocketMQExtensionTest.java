package io.pocketmq.junit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.pocketmq.admin.Admin;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.endpoint.RocketMQEndpoint;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

class RocketMQExtensionTest {
    private static final List<RocketMQEndpoint> SEEN = new CopyOnWriteArrayList<>();

    static class BillingExample {
        @RegisterExtension
        static final RocketMQExtension ROCKETMQ =
                RocketMQExtension.with(endpoint -> endpoint.retryDelay(Duration.ofMillis(10)));

        @Test
        void aBillThatKeepsFailingBecomesADeadLetter(RocketMQEndpoint endpoint) throws Exception {
            DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("billing");
            consumer.setNamesrvAddr(endpoint.address());
            consumer.subscribe("orders", "*");
            consumer.registerMessageListener(
                    (MessageListenerConcurrently) (messages, context) -> ConsumeConcurrentlyStatus.RECONSUME_LATER);
            consumer.start();
            DefaultMQProducer producer = new DefaultMQProducer("shop");
            producer.setNamesrvAddr(endpoint.address());
            producer.start();

            producer.send(new Message("orders", "42 EUR".getBytes(UTF_8)));

            Admin admin = endpoint.mq().admin();
            assertThat(admin.awaitCaughtUp("billing", Duration.ofSeconds(60))).isTrue();
            assertThat(admin.deadLetters("billing", 10))
                    .extracting(DeadLetter::attempts)
                    .containsExactly(17);
            producer.shutdown();
            consumer.shutdown();
        }
    }

    @ExtendWith(RocketMQExtension.class)
    static class Shared {
        @BeforeAll
        static void first(RocketMQEndpoint endpoint) {
            assertThat(endpoint.mq().admin().topics()).isEmpty();
            endpoint.mq().admin().createTopic("orders", 1);
            SEEN.add(endpoint);
        }

        @RepeatedTest(2)
        void aClientThatIsGivenNoAddressHasTheEndpoints(RocketMQEndpoint endpoint) {
            assertThat(new DefaultMQProducer("never-started").getNamesrvAddr()).isEqualTo(endpoint.address());
            SEEN.add(endpoint);
        }

        @Nested
        class Inner {
            @Test
            void shares(RocketMQEndpoint endpoint) {
                assertThat(endpoint).isSameAs(SEEN.get(SEEN.size() - 1));
            }
        }
    }

    static class RegisteredLate {
        @RegisterExtension
        final RocketMQExtension extension = new RocketMQExtension();

        @RepeatedTest(2)
        void stillHasOneForTheClass(RocketMQEndpoint endpoint) {
            assertThat(endpoint.mq().admin().topics()).isEmpty();
            SEEN.add(endpoint);
        }
    }

    private static long run(Class<?>... classes) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(Arrays.stream(classes)
                                        .map(DiscoverySelectors::selectClass)
                                        .toList())
                                .build(),
                        listener);
        assertThat(listener.getSummary().getFailures())
                .extracting(failure -> failure.getException())
                .isEmpty();
        return listener.getSummary().getTestsSucceededCount();
    }

    @Test
    void theManualsExampleRunsSixteenRetries() {
        assertThat(run(BillingExample.class)).isEqualTo(1);
    }

    @Test
    void eachClassHasAnEndpointOfItsOwnWhichIsGoneAfterwards() {
        String before = System.getProperty("rocketmq.namesrv.addr");
        SEEN.clear();

        assertThat(run(Shared.class, RegisteredLate.class)).isEqualTo(5);

        assertThat(SEEN).hasSize(5);
        assertThat(Set.copyOf(SEEN))
                .hasSize(2)
                .allSatisfy(endpoint -> assertThatIllegalStateException()
                        .isThrownBy(() -> endpoint.mq().admin().topics())
                        .satisfies(closed -> assertThat(
                                        Path.of(closed.getMessage().replaceAll("The store in (.*) is closed", "$1")))
                                .matches(path -> path.getFileName().toString().startsWith("pocketmq-test-"))
                                .doesNotExist()));
        assertThat(System.getProperty("rocketmq.namesrv.addr")).isEqualTo(before);
    }
}
