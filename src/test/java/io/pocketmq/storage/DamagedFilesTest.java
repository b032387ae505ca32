package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.body;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.withoutThreads;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pocketmq.PocketMQ;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.storage.StoreFolder.Place;
import io.pocketmq.store.ReadResult;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Damage to files that had been forced, and other things that people do to a directory. */
class DamagedFilesTest {
    private static final int SEGMENT = 16 << 10;
    private static final int COUNT = 600;
    private static final int LENGTH = 100;
    private static final MessageQueue OTHER = new MessageQueue("other", 1);

    @TempDir
    Path root;

    private Path store;
    private Path halfWay;

    /** Writes in two runs, so that there are two checkpoints and a copy of the files as they were between them. */
    @BeforeEach
    void writeStore() throws IOException {
        store = root.resolve("store");
        writeHalf();
        halfWay = StoreFolder.copy(store, root.resolve("half"));
        writeHalf();
    }

    @Test
    void aFlippedBitIsNamedAndNeitherDeliveredNorSkipped() throws IOException {
        Place damage = StoreFolder.find(store, body(100, LENGTH)).plus(50);
        damage.flipBit();
        byte[] damaged = Files.readAllBytes(damage.file());

        try (PocketMQ mq = open()) {
            ReadResult upToIt = mq.store().read(QUEUE, 0, COUNT, TagFilter.all());
            assertThat(upToIt.messages()).hasSize(100);
            assertThat(upToIt.nextOffset()).isEqualTo(100);
            assertNames(damage, () -> mq.store().read(QUEUE, 100, 1, TagFilter.all()));
            assertNames(damage, () -> mq.store().read(QUEUE, 100, 1, TagFilter.all(), view -> fail("delivered")));
            assertThat(mq.admin().verify().problems()).anyMatch(problem -> problem.contains(name(damage.file())));

            Set<Long> delivered = ConcurrentHashMap.newKeySet();
            mq.consumer("audit")
                    .subscribe(TOPIC)
                    .start(delivery -> delivered.add(delivery.message().offset()));
            eventually().until(() -> mq.offsets().committed("audit", QUEUE).orElse(0) >= 100);
            assertThat(delivered).hasSize(100);
        }
        try (PocketMQ mq = open()) {
            assertThat(mq.offsets().committed("audit", QUEUE)).hasValue(100);
        }
        assertThat(damage.file()).hasBinaryContent(damaged);
    }

    @Test
    void aFlippedBitInAForcedRecordThatRecoveryReplaysIsNotTakenForATornTail() throws IOException {
        Engine engine = withoutThreads(store, SEGMENT);
        fill(engine.store(), QUEUE, 3, LENGTH);
        engine.store().flush();
        engine.abandon();
        Place damage = StoreFolder.find(store, body(COUNT + 2, LENGTH)).plus(50);
        damage.flipBit();
        Map<Path, String> log = StoreFolder.fingerprint(store.resolve("log"));

        assertNames(damage, this::open);
        assertThat(StoreFolder.fingerprint(store.resolve("log"))).isEqualTo(log);
    }

    @Test
    void aMissingMiddleSegmentIsNamedAndNothingElseIsDeleted() throws IOException {
        Path missing = StoreFolder.find(store, body(COUNT / 3, LENGTH)).file();
        Files.delete(missing);
        List<Path> others = StoreFolder.in(store, ".log");

        assertThatThrownBy(this::openAndReadAll)
                .isInstanceOf(CorruptStoreException.class)
                .hasMessageContaining(name(missing));
        assertThat(StoreFolder.in(store, ".log")).containsAll(others);
    }

    @Test
    void aMissingFirstOrLastSegmentIsNotMistakenForAShorterLog() throws IOException {
        for (int number : new int[] {0, COUNT - 1}) {
            Path missing = StoreFolder.find(store, body(number, LENGTH)).file();
            Path aside = Files.move(missing, root.resolve("aside"));
            assertThatThrownBy(this::openAndReadAll)
                    .as("without message %d", number)
                    .isInstanceOf(CorruptStoreException.class);
            Files.move(aside, missing);
        }
        assertOpensWhole();
    }

    @Test
    void aSegmentCutShortIsNamed() throws IOException {
        Place cut = StoreFolder.find(store, body(COUNT / 3, LENGTH));
        Files.write(cut.file(), Arrays.copyOf(Files.readAllBytes(cut.file()), cut.position()));

        assertThatThrownBy(this::openAndReadAll)
                .isInstanceOf(CorruptStoreException.class)
                .hasMessageContaining(name(cut.file()));
    }

    @Test
    void theOlderCheckpointStandsInForADamagedNewerOne() throws IOException {
        List<Path> checkpoints = StoreFolder.in(store, ".ckpt");
        assertThat(checkpoints).hasSize(2);
        damageMiddle(checkpoints.get(1));

        try (PocketMQ mq = open()) {
            assertThat(mq.admin().recovery().notes()).singleElement().asString().contains(name(checkpoints.get(1)));
            assertThat(mq.admin().verify().problems())
                    .singleElement()
                    .asString()
                    .contains(name(checkpoints.get(1)));
            assertHolds(mq.store(), QUEUE, 0, COUNT);
        }
        // The checkpoint taken at that close has replaced the damaged one.
        assertOpensWhole();
    }

    @Test
    void twoDamagedCheckpointsAreNamedAndNothingIsTouched() throws IOException {
        List<Path> checkpoints = StoreFolder.in(store, ".ckpt");
        for (Path checkpoint : checkpoints) {
            damageMiddle(checkpoint);
        }
        Map<Path, String> before = StoreFolder.fingerprint(store);

        assertThat(Path.of(assertThrows(CorruptStoreException.class, this::open).file()))
                .isIn(checkpoints);
        assertThat(StoreFolder.fingerprint(store)).isEqualTo(before);
    }

    @Test
    void deletedIndexesAreRebuilt() throws IOException {
        StoreFolder.remove(store.resolve("index"));
        StoreFolder.remove(store.resolve("keys"));

        assertOpensWhole();
    }

    @Test
    void anyOneDeletedIndexFileIsRebuilt() throws IOException {
        // Opening deletes any spare file that the writer left.
        assertOpensWhole();
        for (Path index : StoreFolder.in(store, ".idx")) {
            Files.delete(index);
            assertOpensWhole();
        }
    }

    @Test
    void indexesRolledBackToAnEarlierDayAreBroughtUpToDate() throws IOException {
        StoreFolder.copy(halfWay.resolve("index"), store.resolve("index"));

        assertOpensWhole();
    }

    @Test
    void anIndexCutShortIsRebuilt() throws IOException {
        Path index = StoreFolder.in(store, ".idx").get(0);
        Files.write(index, Arrays.copyOf(Files.readAllBytes(index), 1000));

        assertOpensWhole();
    }

    @Test
    void aFlippedBitInAnIndexIsMendedWhenItIsRead() throws IOException {
        damageMiddle(StoreFolder.in(store, ".idx").get(0));

        assertOpensWhole();
    }

    @ParameterizedTest
    @ValueSource(ints = {1000, 4096, 65_536})
    void aStrayIndexFileHidesNoEntries(int length) throws IOException {
        assertThat(store.resolve("index/1-0-0.idx")).exists();
        Files.write(store.resolve("index/1-0-50.idx"), new byte[length]);

        assertOpensWhole();
    }

    @Test
    void indexesLongerThanTheLogAreCutBack() throws IOException {
        StoreFolder.copy(store.resolve("index"), halfWay.resolve("index"));

        try (PocketMQ mq = at(halfWay, SEGMENT).open()) {
            assertHolds(mq.store(), QUEUE, 0, COUNT / 2);
            fill(mq.store(), QUEUE, COUNT, 7);
            assertHolds(mq.store(), QUEUE, 0, COUNT / 2 + COUNT);
            assertSound(mq);
        }
    }

    @Test
    void aStopRightAfterRebuildingIndexesLosesNothing() throws IOException {
        StoreFolder.remove(store.resolve("index"));
        withoutThreads(store, SEGMENT).abandon();
        // The rebuilt files had their names and lengths, but their pages never reached the disk.
        Path index = StoreFolder.in(store, ".idx").get(0);
        Files.write(index, new byte[(int) Files.size(index)]);

        assertOpensWhole();
    }

    @Test
    void foreignFilesAreLeftAlone() throws IOException {
        List<Path> foreign = new ArrayList<>();
        for (String folder : List.of("", "log", "index", "keys", "checkpoint")) {
            Files.createDirectories(store.resolve(folder).resolve("lost+found"));
            for (String name : List.of(
                    ".DS_Store",
                    "notes.log",
                    "notes.tmp",
                    "1-2.idx",
                    "old.ckpt",
                    "my.key",
                    "._00000000000000000000.log",
                    "00000000000000000000.log.bak",
                    "99999999999999999999.log")) {
                foreign.add(Files.writeString(store.resolve(folder).resolve(name), "not ours"));
            }
        }

        assertOpensWhole();
        withoutThreads(store, SEGMENT).abandon();
        try (PocketMQ mq =
                at(store, SEGMENT).retention(Retention.ofAge(Duration.ZERO)).open()) {
            mq.admin().deleteGroup("billing");
            mq.admin().deleteTopic(OTHER.topic());
            eventually().until(() -> mq.store().minOffset(QUEUE) > COUNT / 2);
            assertSound(mq);
        }
        assertThat(foreign).allSatisfy(file -> assertThat(file).hasContent("not ours"));
    }

    private void writeHalf() {
        try (PocketMQ mq = open()) {
            for (int i = 0; i < COUNT / 2; i += 10) {
                fill(mq.store(), QUEUE, 10, LENGTH);
                fill(mq.store(), OTHER, 1, 8);
            }
            mq.offsets().commit("billing", QUEUE, mq.store().maxOffset(QUEUE) - 1);
        }
    }

    private PocketMQ open() {
        return at(store, SEGMENT).open();
    }

    private void openAndReadAll() {
        try (PocketMQ mq = open()) {
            assertHolds(mq.store(), QUEUE, 0, COUNT);
        }
    }

    private void assertOpensWhole() {
        try (PocketMQ mq = open()) {
            assertHolds(mq.store(), QUEUE, 0, COUNT);
            assertHolds(mq.store(), OTHER, 0, COUNT / 10);
            assertThat(mq.offsets().committed("billing", QUEUE)).hasValue(COUNT - 1);
            assertSound(mq);
        }
    }

    private static void assertNames(Place damage, Executable action) {
        CorruptStoreException error = assertThrows(CorruptStoreException.class, action);
        assertThat(error.file()).isEqualTo(damage.file().toString());
        assertThat(error.position()).isBetween(damage.position() - 200L, (long) damage.position());
    }

    private static void damageMiddle(Path file) throws IOException {
        new Place(file, (int) Files.size(file) / 2).flipBit();
    }

    private static String name(Path file) {
        return file.getFileName().toString();
    }
}
