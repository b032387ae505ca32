package io.pocketmq.internal.check;

import static io.pocketmq.internal.check.ShopStore.EVENTS;
import static io.pocketmq.internal.check.ShopStore.event;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Health;
import io.pocketmq.admin.RecoveryReport;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.check.Damage.Place;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.store.Durability;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a store says about its last opening, and about its health. */
class ReportsTest {
    @TempDir
    Path store;

    private RecoveryReport reopen(long events) {
        try (PocketMQ mq = new ShopStore(store).open()) {
            assertThat(ShopStore.read(mq.store(), EVENTS)).hasSize((int) events);
            assertThat(mq.admin().verify().problems()).isEmpty();
            assertThat(mq.admin().status().health()).isEqualTo(Health.HEALTHY);
            return mq.admin().recovery();
        }
    }

    private static void assertNothingToReport(RecoveryReport report) {
        assertThat(report.cleanStop()).isTrue();
        assertThat(report.replayedBytes()).isZero();
        assertThat(report.discardedBytes()).isZero();
        assertThat(report.notes()).isEmpty();
    }

    /** Adds the events 100 and 101 to a closed store, and stops as a killed process would. */
    private void sendTwoAndDie() {
        Engine engine = Engine.open(
                MappedDisk.openForWriting(store),
                StoreImage.CONFIG.withSegmentBytes(8192),
                new VirtualRunner(StoreImage.START));
        for (int i = 100; i < 102; i++) {
            engine.producer().send(Message.builder("events").body(event(i)).build());
        }
        engine.abandon();
    }

    @Test
    void aNewStoreAndACleanlyClosedOneHaveNothingToReport() {
        ShopStore shop = new ShopStore(store);
        try (PocketMQ mq = shop.open()) {
            assertNothingToReport(mq.admin().recovery());
            shop.fill(mq);
        }
        assertNothingToReport(reopen(100));
    }

    @Test
    void aKilledStoreReportsExactlyWhatItReplayedAndOnlyOnce() {
        new ShopStore(store).filled();
        sendTwoAndDie();
        int bytes =
                2 * Damage.record(store, RecordKind.MESSAGE, event(100)).part().length();

        RecoveryReport report = reopen(102);

        assertThat(report.cleanStop()).isFalse();
        assertThat(report.replayedBytes()).isEqualTo(bytes);
        assertThat(report.discardedBytes()).isZero();
        assertThat(report.notes()).isEmpty();
        assertNothingToReport(reopen(102));
    }

    @Test
    void aStoreThatIsKilledSoonAfterItsCreationDoesNotClaimACleanStop() {
        sendTwoAndDie();

        try (PocketMQ mq = new ShopStore(store).open()) {
            assertThat(mq.admin().recovery().cleanStop()).isFalse();
        }
    }

    @Test
    void aTornTailIsCountedAndSetAside() {
        new ShopStore(store).filled();
        sendTwoAndDie();
        Place torn = Damage.record(store, RecordKind.MESSAGE, event(101));
        torn.flipLastByte();

        RecoveryReport report = reopen(101);

        assertThat(report.cleanStop()).isFalse();
        assertThat(report.discardedBytes()).isEqualTo(torn.part().length());
        assertThat(report.notes()).singleElement().asString().contains("set aside in " + store.resolve("torn"));
        assertThat(store.resolve("torn")).hasSize(torn.part().length());
    }

    @Test
    void aDamagedCheckpointAndMissingIndexesAreEachNoted() throws IOException {
        new ShopStore(store).filled();
        Path newer = Damage.files(store, "checkpoint").get(1);
        Damage.flip(newer, 50);
        Damage.deleteAll(store, "index");

        assertThat(reopen(100).notes())
                .containsExactly(
                        newer + " is damaged at position 32, so the checkpoint before it was used.",
                        "There were no queue indexes, as in a new backup, so they were rebuilt from the log.");
    }

    @Test
    void aStoreAtItsBudgetIsFullUntilItsGroupCatchesUp() {
        Retention budget = Retention.ofAge(Duration.ofDays(1)).withMaxBytes(8 << 20);
        try (PocketMQ mq = PocketMQ.builder().directory(store).retention(budget).open()) {
            mq.admin().createTopic("events", 1);
            mq.offsets().commit("slow", EVENTS, 0);
            Message large = Message.builder("events").body(new byte[100_000]).build();
            assertThatThrownBy(() -> {
                        for (int i = 0; i < 100; i++) {
                            mq.producer().send(large);
                        }
                    })
                    .isInstanceOf(StoreFullException.class);
            assertThat(mq.admin().status().health()).isEqualTo(Health.FULL);
            assertThat(mq.admin().status().reason().orElseThrow()).contains("group slow");

            mq.offsets().commit("slow", EVENTS, mq.store().maxOffset(EVENTS));

            ShopStore.until(() -> mq.admin().status().health() == Health.HEALTHY);
            assertThat(mq.admin().status().reason()).isEmpty();
        }
    }

    @Test
    void aStoreIsFullAtItsCapOfHeldMessagesAndReadOnlyWhenSwitchedSo() {
        try (PocketMQ mq =
                PocketMQ.builder().directory(store).maxHeldMessages(1).open()) {
            MessageId id = mq.producer()
                    .send(ShopStore.job("k", "later").delay(Duration.ofDays(1)).build())
                    .id();
            assertThat(mq.admin().status().health()).isEqualTo(Health.FULL);
            assertThat(mq.admin().status().reason().orElseThrow())
                    .startsWith("The held messages are at their cap")
                    .contains("maxHeldMessages");
            mq.producer().cancel(id);
            assertThat(mq.admin().status().health()).isEqualTo(Health.HEALTHY);

            ((Operator) mq.admin()).putSetting("readOnly", "true");

            assertThat(mq.admin().status().health()).isEqualTo(Health.READ_ONLY);
            assertThatThrownBy(
                            () -> mq.producer().send(ShopStore.job("k", "now").build()))
                    .isInstanceOf(PocketMQException.class);
        }
    }

    @Test
    void aFailedForceMakesTheStoreFailedUntilItIsOpenedAgain() {
        new ShopStore(store).filled();
        AtomicBoolean failing = new AtomicBoolean();
        try (Engine engine = Engine.open(
                Interceptor.around(MappedDisk.openForWriting(store), call -> {
                    if (call.equals("force") && failing.get()) {
                        throw new StorageException("the disk is on fire");
                    }
                }),
                StoreImage.CONFIG.withDurability(Durability.SYNC),
                new VirtualRunner(StoreImage.START))) {
            failing.set(true);
            assertThatThrownBy(() ->
                            engine.producer().send(ShopStore.job("k", "unsure").build()))
                    .isInstanceOf(OutcomeUnknownException.class);
            failing.set(false);

            assertThat(engine.admin().status().health()).isEqualTo(Health.FAILED);
            assertThat(engine.admin().status().reason().orElseThrow()).contains("the disk is on fire");
        }
        assertThat(reopen(100).cleanStop()).isFalse();
    }

    @Test
    void aDamagedScheduledMessageShowsInTheHealthUntilTheStoreIsOpenedAgain() {
        MessageId id;
        try (PocketMQ mq = PocketMQ.open(store)) {
            id = mq.producer()
                    .send(Message.builder("events")
                            .body("spoilt")
                            .delay(Duration.ofHours(1))
                            .build())
                    .id();
        }
        Place record = Damage.record(store, RecordKind.HELD, "spoilt");
        Damage.flip(record.file(), record.start() + 20L);

        VirtualRunner time = new VirtualRunner(Instant.now());
        try (Engine engine = Engine.open(MappedDisk.openForWriting(store), StoreConfig.DEFAULTS, time)) {
            time.advance(Duration.ofMinutes(61));
            assertThat(engine.admin().status().health()).isEqualTo(Health.DAMAGED);
            assertThat(engine.admin().status().reason().orElseThrow())
                    .contains(record.file().getFileName().toString());
            assertThat(engine.producer().cancel(id)).isTrue();
        }
        try (PocketMQ mq = PocketMQ.open(store)) {
            assertThat(mq.admin().status().health()).isEqualTo(Health.HEALTHY);
        }
    }
}
