package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.Durability;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class InterruptTest {
    private static final int SEGMENT = 8 << 10;

    @TempDir
    Path directory;

    @ParameterizedTest
    @EnumSource(Durability.class)
    void anInterruptedCallerDoesEverythingAndStaysInterrupted(Durability durability) throws Exception {
        Background.run(() -> {
                    Thread.currentThread().interrupt();
                    try (PocketMQ mq =
                            at(directory, SEGMENT).durability(durability).open()) {
                        mq.admin().createTopic(TOPIC, 1);
                        fill(mq.store(), QUEUE, 40, 1000);
                        assertHolds(mq.store(), QUEUE, 0, 40);
                        mq.offsets().commit("billing", QUEUE, 40);
                        mq.store().flush();
                        assertSound(mq);
                    }
                    assertThat(Thread.interrupted()).isTrue();
                })
                .join();

        assertClosedCleanlyWith(40);
    }

    @ParameterizedTest
    @EnumSource(Durability.class)
    void aStormOfInterruptsDisturbsNeitherItsTargetNorOthers(Durability durability) throws Exception {
        MessageQueue calm = new MessageQueue(TOPIC, 1);
        PocketMQ mq = at(directory, SEGMENT).durability(durability).open();
        mq.admin().createTopic(TOPIC, 2);
        Background bystander = Background.run(() -> {
            fill(mq.store(), calm, 100, 500);
            assertHolds(mq.store(), calm, 0, 100);
        });
        interruptThroughout(() -> {
            for (int i = 1; i <= 100; i++) {
                fill(mq.store(), QUEUE, 1, 1000);
                assertThat(mq.store().read(QUEUE, i - 1, 1, TagFilter.all()).messages())
                        .hasSize(1);
                mq.offsets().commit("billing", QUEUE, i);
            }
        });
        bystander.join();
        interruptThroughout(mq::close);

        assertClosedCleanlyWith(100);
    }

    private static void interruptThroughout(Runnable work) throws Exception {
        Background target = Background.run(work);
        eventually().pollInterval(Duration.ofNanos(50_000)).pollInSameThread().until(() -> {
            target.thread().interrupt();
            return target.task().isDone();
        });
        target.join();
    }

    private void assertClosedCleanlyWith(int count) {
        try (PocketMQ mq = at(directory, SEGMENT).open()) {
            assertThat(mq.admin().recovery().cleanStop()).isTrue();
            assertHolds(mq.store(), QUEUE, 0, count);
            assertThat(mq.offsets().committed("billing", QUEUE)).hasValue(count);
            assertSound(mq);
        }
    }
}
