package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.message.Message;
import io.pocketmq.spring.PocketListener;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.scheduling.annotation.Async;
import org.springframework.transaction.annotation.Transactional;

@SuppressWarnings({"unused", "rawtypes"})
class WrongListenerTest {
    @RegisterExtension
    final Apps apps = new Apps();

    static class NoParameter {
        @PocketListener(group = "g", topic = "t")
        void on() {}
    }

    static class TwoPayloads {
        @PocketListener(group = "g", topic = "t")
        void on(String one, Integer two) {}
    }

    static class PlainFuture {
        @PocketListener(group = "g", topic = "t")
        Future<String> on(String text) {
            return null;
        }
    }

    static class RawList {
        @PocketListener(group = "g", topic = "t")
        void on(List batch) {}
    }

    static class BatchAndMore {
        @PocketListener(group = "g", topic = "t")
        void on(List<String> batch, Delivery delivery) {}
    }

    static class UnsentMessage {
        @PocketListener(group = "g", topic = "t")
        void on(Message message) {}
    }

    static class FireAndForget {
        @Async
        @PocketListener(group = "g", topic = "t")
        void on(String text) {}
    }

    static class BothFilters {
        @PocketListener(group = "g", topic = "t", tags = "a", sql = "b = 1")
        void on(String text) {}
    }

    static class BadSql {
        @PocketListener(group = "g", topic = "t", sql = "b = ")
        void on(String text) {}
    }

    static class MissingPlaceholder {
        @PocketListener(group = "g", topic = "${no.such}")
        void on(String text) {}
    }

    static class BadDelay {
        @PocketListener(group = "g", topic = "t", retryDelay = "soon")
        void on(String text) {}
    }

    static class NoWorkers {
        @PocketListener(group = "g", topic = "t", concurrency = 0)
        void on(String text) {}
    }

    static class Proxied {
        @Transactional
        public void save() {}

        @PocketListener(group = "g", topic = "t")
        final void on(String text) {}
    }

    static class ClashesWithCode {
        ClashesWithCode(PocketMQ mq) {
            mq.consumer("g").subscribe("other").start(delivery -> {});
        }

        @PocketListener(group = "g", topic = "t")
        void on(String text) {}
    }

    @ParameterizedTest
    @CsvSource({
        "NoParameter, no parameter",
        "TwoPayloads, only one parameter can be the payload",
        "PlainFuture, it returns Future",
        "RawList, does not say what is in it",
        "BatchAndMore, must be the only parameter",
        "UnsentMessage, it takes a Message",
        "FireAndForget, @Async",
        "BothFilters, both tags and sql",
        "BadSql, b =",
        "MissingPlaceholder, no.such",
        "BadDelay, soon",
        "NoWorkers, concurrency",
        "Proxied, it is final",
        "ClashesWithCode, other"
    })
    void itFailsTheStartAndNamesTheMethod(String name, String reason) throws ClassNotFoundException {
        Class<?> listener = Class.forName(getClass().getName() + "$" + name);

        assertThatThrownBy(() -> apps.start(
                        "pocketmq.in-memory=true",
                        listener,
                        name.equals("Proxied") ? Apps.Full.class : Apps.Lean.class))
                .hasMessageContainingAll(listener.getName() + ".on(", reason);
        await().until(() -> !Apps.hasThread("pocketmq-keep-alive"));
    }

    static class Disagreeing {
        @PocketListener(group = "billing", topic = "orders", tags = "paid")
        void paid(String text) {}

        @PocketListener(group = "billing", topic = "orders", tags = "refunded")
        void refunded(String text) {}
    }

    @Test
    void aGroupWhoseListenersDisagreeFailsBeforeEitherTakesAMessage(@TempDir Path directory) {
        assertThatThrownBy(() -> apps.start("pocketmq.directory=" + directory, Disagreeing.class, Apps.Lean.class))
                .hasMessageContainingAll("Group billing", "Disagreeing.paid(String)", "Disagreeing.refunded(String)");

        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertThat(mq.admin().groups()).isEmpty();
        }
    }
}
