package io.pocketmq.internal.check;

import static io.pocketmq.internal.check.ShopStore.EVENTS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.check.Damage.Place;
import io.pocketmq.internal.disk.CopyTarget;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.message.Message;
import io.pocketmq.message.SendResult;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BackupTest {
    @TempDir
    Path root;

    private Path copy() {
        return root.resolve("copy");
    }

    @Test
    void aBackupHasTheMessagesOffsetsAndHeldMessagesAndGoesItsOwnWay() {
        ShopStore shop = new ShopStore(root.resolve("live"));
        try (PocketMQ mq = shop.open()) {
            shop.fill(mq);
            mq.admin().backup(copy());

            try (PocketMQ restored = shop.open(copy())) {
                assertThat(ShopStore.messages(restored)).isEqualTo(ShopStore.messages(mq));
                assertThat(ShopStore.held(restored)).isEqualTo(ShopStore.held(mq));
                assertThat(restored.offsets().committed("audit", EVENTS)).hasValue(60);
                assertThat(restored.producer()
                                .cancel(mq.admin().scheduled(1).get(0).id()))
                        .isTrue();
                shop.sendEvents(restored, 100, 101);
                assertThat(restored.store().maxOffset(EVENTS)).isEqualTo(101);
                assertThat(restored.admin().verify().problems()).isEmpty();
            }
            assertThat(mq.store().maxOffset(EVENTS)).isEqualTo(100);
            assertThat(mq.admin().scheduled(9)).hasSize(1);
        }
    }

    @Test
    void backupsUnderLoadAndRetentionAreEachOneMomentAfterTheCallBegan() {
        ShopStore shop = new ShopStore(root.resolve("live"));
        try (PocketMQ mq = shop.open();
                RandomTraffic traffic = new RandomTraffic(shop, mq, Duration.ofSeconds(20))) {
            long trimmed = 0;
            for (int round = 0; round < 5 || trimmed == 0; round++) {
                Path copy = root.resolve("copy-" + round);
                long sentBefore = traffic.burst();
                mq.admin().backup(copy);

                // Its retention goes by the time of its last record, so it may run while the copy is looked at.
                try (PocketMQ restored = new ShopStore(copy).open()) {
                    assertThat(RandomTraffic.assertOneMoment(restored.store(), restored.offsets(), restored.admin()))
                            .isBetween(sentBefore, mq.store().maxOffset(RandomTraffic.IN));
                    trimmed = restored.store().minOffset(RandomTraffic.IN);
                }
            }
        }
    }

    @Test
    void aStoreInMemoryWithMessagesOfEverySizeBacksUpToFiles() {
        try (PocketMQ mq = PocketMQ.inMemory()) {
            SplittableRandom random = new SplittableRandom(1);
            for (int size : new int[] {0, 100_000, 200_000, 1 << 20, 7}) {
                byte[] body = new byte[size];
                random.nextBytes(body);
                mq.store().append(EVENTS, Message.builder("events").body(body).build());
            }
            mq.admin().backup(copy());

            try (PocketMQ restored = PocketMQ.open(copy())) {
                assertThat(ShopStore.read(restored.store(), EVENTS))
                        .hasSize(5)
                        .zipSatisfy(ShopStore.read(mq.store(), EVENTS), (saved, original) -> {
                            assertThat(saved.id()).isEqualTo(original.id());
                            assertThat(saved.body()).isEqualTo(original.body());
                        });
            }
        }
    }

    @Test
    void anEmptyStoreBacksUp() {
        try (PocketMQ mq = PocketMQ.open(root.resolve("live"))) {
            mq.admin().backup(copy());
        }
        try (PocketMQ restored = PocketMQ.open(copy())) {
            SendResult first =
                    restored.producer().send(Message.builder("events").build());
            assertThat(first.offset()).isZero();
            assertThat(restored.admin().verify().problems()).isEmpty();
        }
    }

    @Test
    void aDirectoryWithAnythingInItIsRefusedAndLeftAlone() throws IOException {
        Path live = root.resolve("live");
        Path letter = Files.writeString(Files.createDirectory(copy()).resolve("letter.txt"), "mine");
        try (PocketMQ mq = PocketMQ.open(live)) {
            assertThatThrownBy(() -> mq.admin().backup(copy()))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining(copy() + " is not empty");
            assertThatThrownBy(() -> mq.admin().backup(live))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining(live + " is not empty");
        }
        assertThat(Damage.fingerprint(copy())).containsOnlyKeys(letter);
        assertThat(letter).hasContent("mine");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 50, 99})
    void damageStopsABackupWhichLeavesNothing(int event) {
        ShopStore shop = new ShopStore(root.resolve("live")).filled();
        try (PocketMQ mq = shop.open()) {
            Place place = Damage.record(shop.directory, RecordKind.MESSAGE, ShopStore.event(event));
            place.flipLastByte();

            assertThatThrownBy(() -> mq.admin().backup(copy()))
                    .isInstanceOf(CorruptStoreException.class)
                    .hasMessageStartingWith(place.file() + " is damaged at position " + place.start());
        }
        assertThat(copy()).doesNotExist();
    }

    @Test
    void aFailedCopyLeavesWhatSomeoneElsePutInItsDirectory() throws IOException {
        Path letter = copy().resolve("letter.txt");
        try (Disk source = MappedDisk.openEmpty(root.resolve("live"))) {
            assertThatThrownBy(() -> CopyTarget.fill(source, copy(), target -> {
                        target.createFolder("log");
                        target.create("log/first").close();
                        target.create("mark").close();
                        assertThatNoException().isThrownBy(() -> Files.writeString(letter, "mine"));
                        throw new IllegalStateException("cut short");
                    }))
                    .hasMessage("cut short");
        }

        try (Stream<Path> left = Files.list(copy())) {
            assertThat(left).containsExactly(letter);
        }
    }

    @Test
    void aCopyThatAKillCutShortDoesNotOpen() {
        try (Disk target = MappedDisk.openEmpty(copy())) {
            ForcedMark.create(new StagedDisk(target), 1, 1, 0);
        }
        assertThatThrownBy(() -> PocketMQ.open(copy()))
                .isInstanceOf(CorruptStoreException.class)
                .hasMessageStartingWith(copy().resolve("mark").toString());
    }

    @Test
    void verifyNamesASegmentThatWasCutShortOnce() throws IOException {
        try (PocketMQ mq = PocketMQ.builder()
                .directory(root.resolve("live"))
                .segmentBytes(1 << 20)
                .open()) {
            for (int i = 0; i < 30; i++) {
                mq.producer()
                        .send(Message.builder("orders").body(new byte[100_000]).build());
            }
        }
        try (Disk disk = MappedDisk.openForReading(root.resolve("live"));
                Engine reader = Engine.read(disk);
                FileChannel first = FileChannel.open(
                        root.resolve("live/log").resolve(disk.list("log").get(0)), StandardOpenOption.WRITE)) {
            first.truncate(150_000);

            assertThat(reader.admin().verify().problems())
                    .singleElement()
                    .asString()
                    .contains("cut short");
        }
    }
}
