package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.PATIENCE;
import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.readAll;
import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs release 1.0 itself, in a child JVM, before and after this version has had its store. */
class ReleasedJarTest {
    private static final Path JAR = Path.of("target", "baseline", "0ad0bef8cf8c39ec029e102b25693a0fea42d20a.jar");
    private static final String READY = "The store is full";

    @TempDir
    Path directory;

    @BeforeEach
    void needTheJar() {
        assumeTrue(Files.exists(JAR), "bin/check-api builds the released jar");
    }

    /** What the child runs. It uses only what release 1.0 has. */
    static final class Released {
        private Released() {}

        static PocketMQ open(Path directory) {
            return PocketMQ.builder()
                    .directory(directory)
                    .retention(Retention.ofAge(ofDays(3)).withMaxBytes(8 << 20))
                    .open();
        }

        static void startPipeline(PocketMQ mq, AtomicLong mailed) {
            mq.consumer("mailer").subscribe("out").start(delivery -> mailed.incrementAndGet());
            mq.consumer("billing").subscribe(TOPIC).start(delivery -> {
                delivery.send(Message.builder("out").content(delivery.message()).build());
                delivery.send(Message.builder("out").content(delivery.message()).build());
            });
        }

        private static PocketMQ wedge(Path directory) {
            PocketMQ mq = open(directory);
            mq.admin().createTopic("jobs", 1);
            for (String key : List.of("dead", "dead", "retrying")) {
                mq.producer().send(Message.builder("jobs").key(key).body(key).build());
            }
            mq.producer()
                    .send(Message.builder("jobs")
                            .body("scheduled")
                            .delay(ofDays(1))
                            .build());
            mq.producer()
                    .prepare(
                            "shop",
                            "open",
                            List.of(Message.builder("jobs").body("prepared").build()))
                    .close();
            mq.consumer("workers").subscribe("jobs").ordering(Ordering.KEY).start(delivery -> {
                if (delivery.message().bodyAsString().equals("dead")) {
                    delivery.deadLetter("refused");
                } else {
                    delivery.retryAfter(ofDays(1));
                }
            });
            eventually().until(() -> mq.admin().status().held() == 5);
            mq.producer().send(Message.builder("unread").body("stays").build());
            mq.admin().createTopic("out", 1);
            Stores.fillUp(mq.store(), QUEUE, 2000);
            startPipeline(mq, new AtomicLong());
            eventually().until(() -> mq.admin().group("billing").pausedBecause().isPresent());
            return mq;
        }

        static void closed(Path directory) {
            wedge(directory).close();
        }

        static void killed(Path directory) throws InterruptedException {
            wedge(directory);
            System.out.println(READY);
            Thread.currentThread().join();
        }

        static void hold(Path directory) throws InterruptedException {
            try (PocketMQ mq = PocketMQ.open(directory)) {
                System.out.println(READY);
                Thread.currentThread().join();
            }
        }

        static void beRefused(Path directory) {
            System.out.println(catchThrowable(() -> PocketMQ.open(directory)).getMessage());
        }

        static void verify(Path directory) {
            try (PocketMQ mq = PocketMQ.open(directory)) {
                System.out.println("Problems: " + mq.admin().verify().problems() + ", held: "
                        + mq.admin().status().held());
            } catch (UnsupportedFormatException e) {
                System.out.println("Refused: " + e.getMessage());
            }
        }
    }

    private String runReleased(String method) throws IOException, InterruptedException {
        try (ChildJvm child = ChildJvm.startWith(JAR, Released.class, method, directory)) {
            return child.succeed();
        }
    }

    private void assertRefusedUntouched() throws IOException, InterruptedException {
        Map<Path, String> before = StoreFolder.fingerprint(directory);
        assertThat(runReleased("verify")).contains("Refused: " + directory.resolve("mark") + " has format version 2");
        assertThat(StoreFolder.fingerprint(directory)).isEqualTo(before);
    }

    @ParameterizedTest
    @ValueSource(strings = {"closed", "killed"})
    void aStoreThatTheReleaseWedgedDrainsWithAllThatItHeldAndIsThenRefusedByTheRelease(String end) throws Exception {
        try (ChildJvm child = ChildJvm.startWith(JAR, Released.class, end, directory)) {
            if (end.equals("killed")) {
                child.await(() -> child.output().contains(READY));
            } else {
                child.succeed();
            }
        }

        try (PocketMQ mq = Released.open(directory)) {
            Released.startPipeline(mq, new AtomicLong());
            assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
            assertThat(mq.admin().awaitCaughtUp("mailer", PATIENCE)).isTrue();

            assertThat(mq.store().maxOffset(new MessageQueue("out", 0)))
                    .isEqualTo(2 * mq.store().maxOffset(QUEUE));
            assertThat(mq.admin().deadLetters("workers", 9).get(0).message().bodyAsString())
                    .isEqualTo("dead");
            assertThat(mq.admin().lag("workers").parked()).isOne();
            assertThat(mq.admin().lag("workers").retrying()).isOne();
            assertThat(mq.admin().scheduled(9).get(0).message().bodyAsString()).isEqualTo("scheduled");
            assertThat(mq.admin().transactions().get(0).messages().get(0).bodyAsString())
                    .isEqualTo("prepared");
            assertThat(readAll(mq.store(), new MessageQueue("unread", 0)))
                    .extracting(StoredMessage::bodyAsString)
                    .containsExactly("stays");
            assertSound(mq);
        }
        assertRefusedUntouched();
    }

    @Test
    void theReleaseAndThisVersionExcludeEachOther() throws Exception {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertThat(runReleased("beRefused"))
                    .contains("pid " + ProcessHandle.current().pid());
        }
        try (ChildJvm release = ChildJvm.startWith(JAR, Released.class, "hold", directory)) {
            release.await(() -> release.output().contains(READY));
            assertThatThrownBy(() -> PocketMQ.open(directory))
                    .isInstanceOf(StoreLockedException.class)
                    .hasMessageContaining("pid " + release.pid());
        }
    }

    @Test
    void theReleaseOpensWhatThisVersionWroteUntilThatNeedsFormat2() throws IOException, InterruptedException {
        try (PocketMQ mq = at(directory, 16 << 10).open()) {
            fill(mq.store(), QUEUE, 100, 1000);
            mq.producer().send(Message.builder(TOPIC).delay(ofDays(1)).build());
            mq.consumer("plain")
                    .subscribe(TOPIC, SqlFilter.of("note = 'a \"word\"'"))
                    .start(delivery -> {});
        }
        assertThat(runReleased("verify")).contains("Problems: [], held: 1");

        try (PocketMQ mq = PocketMQ.open(directory)) {
            mq.consumer("quoting")
                    .subscribe(TOPIC, SqlFilter.of("\"content-type\" = 'json'"))
                    .start(delivery -> {});
        }

        assertRefusedUntouched();
    }
}
