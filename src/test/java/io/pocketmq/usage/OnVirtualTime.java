package io.pocketmq.usage;

import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Runs each test on a fresh {@code TestMQ}, in which the topic has one queue. */
abstract class OnVirtualTime extends Fixture {
    TestMQ test;

    @BeforeEach
    void openStore() {
        test = TestMQ.create();
        admin().createTopic(TOPIC, 1);
    }

    @AfterEach
    void closeStore() {
        test.close();
    }

    @Override
    PocketMQ mq() {
        return test.mq();
    }

    /** Starts again, with an empty store that has other settings. */
    void startOver(int queues, Consumer<PocketMQ.Builder> settings) {
        test.close();
        test = TestMQ.create(settings);
        admin().createTopic(TOPIC, queues);
    }

    void startOver(int queues) {
        startOver(queues, builder -> {});
    }

    /** Runs until idle, and returns what has been noted since the last call. */
    List<String> run() {
        test.runUntilIdle();
        return takeSeen();
    }

    /** Advances the clock, and returns what has been noted since the last call. */
    List<String> run(Duration time) {
        test.advance(time);
        return takeSeen();
    }
}
