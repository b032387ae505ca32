package io.pocketmq.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.message.Message;
import io.pocketmq.testing.Recorder;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs small test classes in a launcher of their own, to see what is left when they have ended. */
class PocketMQExtensionTest {
    private static final Queue<PocketMQ> GIVEN = new ConcurrentLinkedQueue<>();

    @BeforeEach
    void forgetEarlierRuns() {
        GIVEN.clear();
    }

    @Test
    void parallelTestsEachGetTheirOwnBrokerWhichIsThenClosed() {
        TestExecutionSummary summary = run(Parallel.class);

        assertThat(summary.getFailures()).extracting(f -> f.getException()).isEmpty();
        assertThat(summary.getTestsSucceededCount()).isEqualTo(4);
        assertThat(GIVEN).hasSize(5).doesNotHaveDuplicates().allSatisfy(PocketMQExtensionTest::assertClosed);
    }

    @Test
    void settingsApplyToBothKindsAndAFailedTestsBrokerIsClosedToo() {
        TestExecutionSummary summary = run(Configured.class);

        assertThat(summary.getTestsSucceededCount()).isEqualTo(1);
        assertThat(summary.getFailures())
                .singleElement()
                .satisfies(f -> assertThat(f.getException()).isInstanceOf(UnknownTopicException.class));
        assertThat(GIVEN).hasSize(2).allSatisfy(PocketMQExtensionTest::assertClosed);
    }

    @Test
    void askingForBothKindsAtOnceIsExplained() {
        assertThat(run(Mixed.class).getFailures())
                .singleElement()
                .satisfies(f -> assertThat(f.getException())
                        .isInstanceOf(ParameterResolutionException.class)
                        .hasMessageContaining("call its mq()"));
    }

    private static void assertClosed(PocketMQ mq) {
        assertThatIllegalStateException()
                .isThrownBy(() -> mq.producer().send(Message.builder("t").build()));
    }

    private static TestExecutionSummary run(Class<?> tests) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(DiscoverySelectors.selectClass(tests))
                                .configurationParameter("junit.jupiter.conditions.deactivate", "*.DisabledCondition")
                                .configurationParameter("junit.jupiter.execution.parallel.enabled", "true")
                                .configurationParameter("junit.jupiter.execution.parallel.mode.default", "concurrent")
                                .configurationParameter("junit.jupiter.execution.parallel.config.strategy", "fixed")
                                .configurationParameter(
                                        "junit.jupiter.execution.parallel.config.fixed.parallelism", "6")
                                .build(),
                        listener);
        return listener.getSummary();
    }

    @Disabled("Run by the enclosing test")
    @ExtendWith(PocketMQExtension.class)
    static class Parallel {
        private static final CyclicBarrier TWO_AT_ONCE = new CyclicBarrier(2);

        private final TestMQ fromConstructor;

        Parallel(TestMQ test) {
            fromConstructor = test;
        }

        @BeforeAll
        static void forTheClass(TestMQ test) {
            GIVEN.add(test.mq());
        }

        @BeforeEach
        void send(TestMQ test, RepetitionInfo repetition) {
            GIVEN.add(test.mq());
            String body = "from " + repetition.getCurrentRepetition();
            test.mq().producer().send(Message.builder("t").body(body).build());
        }

        @RepeatedTest(4)
        void seesOnlyItsOwnMessage(TestMQ test, RepetitionInfo repetition) throws Exception {
            TWO_AT_ONCE.await(1, TimeUnit.MINUTES);

            assertThat(test).isSameAs(fromConstructor);
            Recorder.of(test, "t").assertBodies("from " + repetition.getCurrentRepetition());
        }
    }

    @Disabled("Run by the enclosing test")
    static class Configured {
        @RegisterExtension
        static final PocketMQExtension BROKERS = PocketMQExtension.with(builder -> builder.autoCreateTopics(false));

        @Test
        void passes(TestMQ test) {
            GIVEN.add(test.mq());
            assertThatThrownBy(
                            () -> test.mq().producer().send(Message.builder("t").build()))
                    .isInstanceOf(UnknownTopicException.class);
        }

        @Test
        void fails(PocketMQ mq, Broker broker) {
            GIVEN.add(mq);
            assertThat(broker).isSameAs(mq);
            broker.producer().send(Message.builder("t").build());
        }
    }

    @Disabled("Run by the enclosing test")
    @ExtendWith(PocketMQExtension.class)
    static class Mixed {
        @Test
        void isNeverCalled(TestMQ test, PocketMQ mq) {
            assertThat(test.mq()).isSameAs(mq);
        }
    }
}
