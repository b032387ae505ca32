package io.pocketmq.internal.check;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.disk.MemoryDisk;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.message.Message;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A second process's view of a store, as the reading commands take it. */
class LiveReadTest {
    @TempDir
    Path store;

    /** Returns how many messages were sent, or -1 if the reader is told to start again. Any other error fails the test. */
    private static long look(Disk disk) {
        try (Engine view = Engine.read(disk)) {
            return RandomTraffic.assertOneMoment(view.store(), view.offsets(), view.admin());
        } catch (MissingFileException startAgain) {
            return -1;
        }
    }

    @Test
    void aBusyStoreWithRetentionRunningIsSeenAtOneMomentOrAsksToStartAgain() {
        ShopStore shop = new ShopStore(store);
        try (PocketMQ mq = shop.open();
                RandomTraffic traffic = new RandomTraffic(shop, mq, Duration.ofSeconds(20))) {
            AtomicInteger whole = new AtomicInteger();
            ShopStore.until(() -> {
                long sentBefore = traffic.burst();
                // Several looks at each burst, so that some meet the retention that follows it.
                for (int i = 0; i < 3; i++) {
                    long seen = look(MappedDisk.openForReading(store));
                    if (seen >= 0) {
                        assertThat(seen).isGreaterThanOrEqualTo(sentBefore);
                        whole.incrementAndGet();
                    }
                }
                return whole.get() >= 25 && mq.store().minOffset(RandomTraffic.IN) > 0;
            });
        }
    }

    @Test
    void retentionBeforeAnyOneOfTheReadersCallsNeverLooksLikeDamage() {
        for (int pairs : new int[] {1, 40}) {
            int retries = 0;
            for (int step = 0; ; step++) {
                MemoryDisk disk = new MemoryDisk();
                VirtualRunner runner = new VirtualRunner(StoreImage.START);
                try (Engine writer = Engine.open(disk, StoreImage.CONFIG, runner)) {
                    AtomicLong sent = new AtomicLong();
                    writer.admin().createTopic("in", 1);
                    writer.admin().createTopic("out", 1);
                    writer.producer()
                            .send(Message.builder("in")
                                    .delay(Duration.ofDays(365))
                                    .build());
                    work(writer, runner, sent, 40);
                    work(writer, runner, sent, 10);
                    long before = sent.get();
                    AtomicInteger countdown = new AtomicInteger(step);
                    long seen = look(Interceptor.around(disk, call -> {
                        if ((call.equals("list") || call.equals("open")) && countdown.getAndDecrement() == 0) {
                            work(writer, runner, sent, pairs);
                        }
                    }));
                    assertThat(seen).as("with the writer before call %d", step).matches(n -> n == -1 || n >= before);
                    retries += seen < 0 ? 1 : 0;
                    if (countdown.get() >= 0) {
                        assertThat(seen).isEqualTo(before);
                        break;
                    }
                }
            }
            assertThat(retries).isPositive();
        }
    }

    /** Expires what there is, and then sends and copies more. */
    private static void work(Engine writer, VirtualRunner runner, AtomicLong sent, int pairs) {
        runner.setWallClock(runner.now().plus(Duration.ofHours(2)));
        PushConsumer copier = writer.consumer("copier")
                .subscribe("in")
                .start(delivery -> delivery.send(
                        Message.builder("out").content(delivery.message()).build()));
        for (int i = 0; i < pairs; i++) {
            writer.producer().sendAll(List.of(numbered(sent), numbered(sent)));
        }
        runner.runUntilIdle();
        copier.close();
        writer.admin().cleanUp();
    }

    private static Message numbered(AtomicLong sent) {
        return Message.builder("in").body(Long.toString(sent.getAndIncrement())).build();
    }

    @Test
    void aStoppedStoreIsReadWithoutAChangeAndRealDamageIsStillDamage() throws IOException {
        new ShopStore(store).filled();
        Map<Path, String> before = Damage.fingerprint(store);
        try (Engine view = Engine.read(MappedDisk.openForReading(store))) {
            assertThat(ShopStore.read(view.store(), ShopStore.EVENTS)).hasSize(ShopStore.EVENT_COUNT);
            assertThat(view.admin().verify().problems()).isEmpty();
        }
        assertThat(Damage.fingerprint(store)).isEqualTo(before);

        Path segment = Damage.files(store, "log").get(1);
        Files.delete(segment);
        assertThatThrownBy(() -> Engine.read(MappedDisk.openForReading(store)))
                .isInstanceOf(CorruptStoreException.class)
                .hasMessageStartingWith(segment.toString());
    }
}
