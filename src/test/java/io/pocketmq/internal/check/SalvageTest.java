package io.pocketmq.internal.check;

import static io.pocketmq.internal.check.ShopStore.EVENTS;
import static io.pocketmq.internal.check.ShopStore.event;
import static io.pocketmq.internal.check.ShopStore.job;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.SalvageReport;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.internal.check.Damage.Place;
import io.pocketmq.internal.disk.MemoryDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SalvageTest {
    private static final String UNCOVERED = "No checkpoint covers all that could not be read, so changes to offsets,"
            + " held messages and settings may be lost with it.";

    @TempDir
    Path root;

    private Path from;
    private Path to;
    private ShopStore shop;
    private List<String> messages = List.of();
    private List<String> held = List.of();

    @BeforeEach
    void choosePaths() {
        from = root.resolve("damaged");
        to = root.resolve("saved");
        shop = new ShopStore(from);
    }

    private void fill(Consumer<PocketMQ> more) {
        try (PocketMQ mq = shop.open()) {
            shop.fill(mq);
            more.accept(mq);
            messages = ShopStore.messages(mq);
            held = ShopStore.held(mq);
        }
    }

    private void fill() {
        fill(mq -> {});
    }

    /** Salvages, and checks what must always hold: the source is as it was, and the result is sound and as reported. */
    private SalvageReport salvage() throws IOException {
        Map<Path, String> before = Damage.fingerprint(from);
        SalvageReport report = PocketMQ.salvage(from, to);
        assertThat(Damage.fingerprint(from)).isEqualTo(before);
        try (PocketMQ mq = shop.open(to)) {
            assertThat(mq.admin().recovery().cleanStop()).isTrue();
            assertThat(mq.admin().verify().problems()).isEmpty();
            assertThat(ShopStore.messages(mq)).hasSize((int) report.messages());
            assertThat(mq.admin().status().held()).isEqualTo(report.held());
        }
        return report;
    }

    /** Checks that all but a range of the events carried over, and that the group "audit" goes on at event 60. */
    private void assertSavedAllBut(int firstLost, int afterLost) {
        List<String> lost =
                IntStream.range(firstLost, afterLost).mapToObj(ShopStore::event).toList();
        try (PocketMQ mq = shop.open(to)) {
            assertThat(ShopStore.messages(mq))
                    .isEqualTo(messages.stream()
                            .filter(line -> lost.stream().noneMatch(line::endsWith))
                            .toList());
            assertThat(ShopStore.held(mq)).isEqualTo(held);
            assertThat(mq.admin().lag("workers").total()).isZero();
            long next = mq.offsets().committed("audit", EVENTS).orElseThrow();
            assertThat(mq.admin().findByOffset(EVENTS, next).orElseThrow().bodyAsString())
                    .isEqualTo(event(firstLost <= 60 && 60 < afterLost ? afterLost : 60));
        }
    }

    private void assertSavedAll() {
        assertSavedAllBut(0, 0);
    }

    private static String unreadable(Place place) {
        return place.file() + " could not be read from position " + place.start() + " to " + place.end() + ".";
    }

    private static String lost(int first, int after) {
        return "Lost " + (after - first) + " of the messages of " + EVENTS + ": offsets " + first + " to " + (after - 1)
                + ".";
    }

    private int eventsBefore(Path segment) {
        return (int) Damage.records(from, RecordKind.MESSAGE, "<event").stream()
                .filter(place -> place.file().compareTo(segment) < 0)
                .count();
    }

    /** Redrives, retries and commits what the store holds, and returns what its group then gets. */
    private List<String> finishTheJobs(PocketMQ mq) {
        List<String> got = new CopyOnWriteArrayList<>();
        assertThat(mq.producer().cancel(mq.admin().scheduled(1).get(0).id())).isTrue();
        assertThat(mq.admin().redriveAll("workers")).isEqualTo(1);
        mq.admin().resolveTransaction("billing", "tx-1", TransactionState.COMMIT);
        shop.pass(Duration.ofDays(8));
        PushConsumer workers = mq.consumer("workers")
                .subscribe("jobs")
                .ordering(Ordering.KEY)
                .start(delivery -> got.add(delivery.message().bodyAsString()));
        ShopStore.until(() ->
                mq.admin().status().held() == 0 && mq.admin().lag("workers").total() == 0);
        workers.close();
        assertThat(mq.admin().verify().problems()).isEmpty();
        return got;
    }

    @Test
    void anUndamagedStoreCarriesOverWholeAndItsHeldMessagesStillWork() throws IOException {
        fill();

        SalvageReport report = salvage();

        assertThat(report.problems()).isEmpty();
        assertThat(report.messages()).isEqualTo(104);
        assertThat(report.held()).isEqualTo(6);
        assertSavedAll();
        try (PocketMQ mq = shop.open(to)) {
            StoredMessage first = ShopStore.read(mq.store(), EVENTS).get(0);
            assertThat(mq.admin().findById(first.id())).contains(first);
            assertThat(finishTheJobs(mq))
                    .containsExactlyInAnyOrder("poison", "behind", "flaky", "debit", "credit")
                    .containsSubsequence("poison", "behind")
                    .containsSubsequence("debit", "credit");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2, 4, 8, 12, 30, 200})
    void aFlippedBitAnywhereInARecordLosesThatMessageAlone(int at) throws IOException {
        fill();
        Place place = Damage.record(from, RecordKind.MESSAGE, event(30));
        Damage.flip(place.file(), place.start() + at);

        assertThat(salvage().problems()).containsExactly(unreadable(place), lost(30, 31));
        assertSavedAllBut(30, 31);
    }

    @Test
    void aMissingMiddleSegmentLosesOnlyItsMessages() throws IOException {
        fill();
        List<Path> segments = Damage.files(from, "log");
        int first = eventsBefore(segments.get(1));
        int after = eventsBefore(segments.get(2));
        Files.delete(segments.get(1));

        assertThat(salvage().problems())
                .containsExactly(
                        "The log is missing between " + segments.get(0) + " and " + segments.get(2) + ".",
                        lost(first, after));
        assertSavedAllBut(first, after);
    }

    @Test
    void aSegmentThatIsCutBetweenTwoRecordsIsNamed() throws IOException {
        fill();
        Place place = Damage.record(from, RecordKind.MESSAGE, event(30));
        int after = eventsBefore(Damage.files(from, "log").get(2));
        Damage.cut(place.file(), place.start());

        assertThat(salvage().problems())
                .containsExactly(
                        place.file() + " could not be read from position " + place.start() + " on.", lost(30, after));
        assertSavedAllBut(30, after);
    }

    @Test
    void theIdsInAMissingLastSegmentAreNotGivenOutAgain() throws IOException {
        fill();
        Path last = Damage.record(from, RecordKind.MESSAGE, event(99)).file();
        int first = eventsBefore(last);
        List<Path> segments = Damage.files(from, "log");
        for (Path segment : segments.subList(segments.indexOf(last), segments.size())) {
            Files.delete(segment);
        }

        assertThat(salvage().problems())
                .containsExactly(
                        "The log is missing after " + segments.get(segments.indexOf(last) - 1) + ".", lost(first, 100));
        assertSavedAllBut(first, 100);
        assertThat(Damage.files(to, "log").get(0).getFileName()).isGreaterThan(last.getFileName());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 4, 8, 16, 24, 28})
    void aDamagedHeaderLosesNothing(int at) throws IOException {
        fill();
        Path segment = Damage.files(from, "log").get(0);
        Damage.flip(segment, at);

        assertThat(salvage().problems()).containsExactly(segment + " has a damaged header.");
        assertSavedAll();
    }

    @Test
    void aSegmentThatReallyIsOfANewerVersionIsRefused() {
        fill();
        Path segment = Damage.files(from, "log").get(1);
        byte[] bytes = Damage.read(segment);
        bytes[4] = 2;
        Part.of("0.log", bytes).get(0).repair(bytes);
        Damage.write(segment, 0, bytes);

        assertThatThrownBy(() -> PocketMQ.salvage(from, to))
                .isInstanceOf(UnsupportedFormatException.class)
                .hasMessageContaining(segment + " has format version 2");
        assertThat(to).doesNotExist();
    }

    @Test
    void aSegmentOfAnotherStoreIsNotMixedIn() throws IOException {
        fill();
        List<Path> segments = Damage.files(from, "log");
        int first = eventsBefore(segments.get(1));
        int after = eventsBefore(segments.get(2));
        Path foreign = Damage.files(new ShopStore(root.resolve("other")).filled().directory, "log")
                .get(1);
        Files.write(segments.get(1), Damage.read(foreign));

        assertThat(salvage().problems())
                .contains(segments.get(1) + " belongs to another store, and was not used.", lost(first, after));
        assertSavedAllBut(first, after);
    }

    @Test
    void withBothCheckpointsDamagedTheLogGivesEverything() throws IOException {
        fill();
        List<Path> checkpoints = Damage.files(from, "checkpoint");
        checkpoints.forEach(file -> Damage.flip(file, 50));
        assertThatThrownBy(shop::open).isInstanceOf(CorruptStoreException.class);

        assertThat(salvage().problems())
                .containsExactly(
                        checkpoints.get(1) + " is damaged at position 32, and was not used.",
                        checkpoints.get(0) + " is damaged at position 32, and was not used.");
        assertSavedAll();
    }

    @Test
    void aMissingMarkLosesNothing() throws IOException {
        fill();
        Files.delete(from.resolve("mark"));
        assertThatThrownBy(shop::open).isInstanceOf(CorruptStoreException.class);

        assertThat(salvage().problems()).containsExactly(from.resolve("mark") + " is missing.");
        assertSavedAll();
    }

    private void fillAndExpire() {
        Path first = from.resolve("log/00000000000000000000.log");
        fill(mq -> {
            shop.pass(Duration.ofHours(2));
            mq.offsets().commit("audit", EVENTS, 59);
            mq.offsets().commit("audit", EVENTS, 60);
        });
        try (PocketMQ mq = shop.open()) {
            ShopStore.until(() -> !Files.exists(first));
            mq.offsets().commit("audit", EVENTS, 59);
            mq.offsets().commit("audit", EVENTS, 60);
            assertThat(mq.store().minOffset(EVENTS)).isBetween(1L, 60L);
            messages = ShopStore.messages(mq);
        }
    }

    @Test
    void whatRetentionDeletedIsNotReportedAndHeldMessagesOutliveIt() throws IOException {
        fillAndExpire();

        assertThat(salvage().problems()).isEmpty();
        assertSavedAll();
        try (PocketMQ mq = shop.open(to)) {
            assertThat(mq.store().minOffset(EVENTS)).isZero();
            assertThat(finishTheJobs(mq))
                    .containsExactlyInAnyOrder("poison", "behind", "flaky", "debit", "credit")
                    .containsSubsequence("poison", "behind");
        }
    }

    @Test
    void withNoCheckpointAfterRetentionWhatLostItsNameIsKeptUnderAnother() throws IOException {
        fillAndExpire();
        Damage.deleteAll(from, "checkpoint");

        assertThat(salvage().problems())
                .containsExactly(
                        "The name of a topic was lost, so its messages are in salvaged-1. Its number of queues is a guess: 1.",
                        "The name of a topic was lost, so its messages are in salvaged-2. Its number of queues is a guess: 1.",
                        "The name and subscription of a group were lost, so its offsets and held messages are in salvaged-1.",
                        "2 prepared messages were left out, because their transaction was lost.");
        try (PocketMQ mq = shop.open(to)) {
            assertThat(ShopStore.messages(mq))
                    .isEqualTo(messages.stream()
                            .map(line -> line.replace("events/", "salvaged-1/"))
                            .toList());
            assertThat(mq.admin().deadLetters("salvaged-1", 9))
                    .extracting(dead -> dead.message().bodyAsString())
                    .containsExactly("poison");
            assertThat(mq.admin().scheduled(9)).hasSize(1);
        }
    }

    @Test
    void aDamagedHeldMessageIsReportedByItsId() throws IOException {
        fill();
        MessageId id;
        try (PocketMQ mq = shop.open()) {
            id = mq.admin().scheduled(1).get(0).id();
        }
        Place place = Damage.record(from, RecordKind.HELD, "later");
        place.flipLastByte();

        SalvageReport report = salvage();

        assertThat(report.problems()).containsExactly(unreadable(place), "Lost the scheduled message " + id + ".");
        assertThat(report.held()).isEqualTo(5);
    }

    @Test
    void theMessagesOfALostTransactionDoNotJoinTheNextOne() throws IOException {
        fill(mq -> mq.producer()
                .prepare("billing", "tx-2", List.of(job("z", "other").build()))
                .close());
        Damage.deleteAll(from, "checkpoint");
        Place place = Damage.record(from, RecordKind.PREPARE, "tx-1");
        place.flipLastByte();

        assertThat(salvage().problems())
                .containsExactly(
                        unreadable(place),
                        UNCOVERED,
                        "2 prepared messages were left out, because their transaction was lost.");
        try (PocketMQ mq = shop.open(to)) {
            assertThat(mq.admin().transactions())
                    .singleElement()
                    .satisfies(left -> assertThat(left.messages())
                            .containsExactly(job("z", "other").build()));
        }
    }

    @Test
    void aReleasedMessageIsNotReleasedAgainWhenTheEndOfItsWaitIsLost() throws IOException {
        fill(mq -> mq.admin().resolveTransaction("billing", "tx-1", TransactionState.COMMIT));
        Damage.deleteAll(from, "checkpoint");
        Damage.records(from, RecordKind.RETIRE, "").forEach(Place::flipLastByte);

        assertThat(salvage().held()).isEqualTo(4);
        try (PocketMQ mq = shop.open(to)) {
            assertThat(ShopStore.messages(mq)).isEqualTo(messages);
            assertThat(ShopStore.held(mq)).isEqualTo(held);
        }
    }

    @Test
    void aTopicWhoseDeletionIsLostGivesWayToItsSuccessor() throws IOException {
        fill(mq -> {
            mq.producer().send(Message.builder("again").body("old").build());
            mq.admin().deleteTopic("again");
            mq.producer().send(Message.builder("again").body("new").build());
        });
        Damage.deleteAll(from, "checkpoint");
        Damage.record(from, RecordKind.DELETE_TOPIC, "").flipLastByte();

        salvage();

        assertSavedAll();
    }

    @Test
    void aTopicWhoseCreationIsLostTakesItsNameFromALaterRecord() throws IOException {
        fill(mq -> mq.admin().resizeTopic("events", 2));
        Damage.deleteAll(from, "checkpoint");
        Place place = Damage.record(from, RecordKind.TOPIC, "events");
        place.flipLastByte();

        assertThat(salvage().problems()).containsExactly(unreadable(place), UNCOVERED);
        assertSavedAll();
    }

    @Test
    void aBatchThatACrashCutShortIsLeftOutWhole() throws IOException {
        fill();
        byte[] mark = Damage.read(from.resolve("mark"));
        try (PocketMQ mq = shop.open()) {
            mq.producer()
                    .sendAll(List.of(
                            job("z", "first half").build(),
                            job("z", "second half").build()));
        }
        Damage.deleteAll(from, "checkpoint");
        Damage.write(from.resolve("mark"), 0, mark);
        Place place = Damage.record(from, RecordKind.MESSAGE, "second half");
        Damage.write(place.file(), place.start(), new byte[place.part().length()]);

        assertThat(salvage().problems())
                .containsExactly(place.file() + " ends in a batch that was never finished, which was left out.");
        assertSavedAll();
    }

    @Test
    void keysStayInOrderAcrossAResize() throws IOException {
        fill(mq -> {
            mq.admin().resizeTopic("events", 5);
            shop.sendEvents(mq, 100, 150);
            mq.admin().resizeTopic("events", 2);
            shop.sendEvents(mq, 150, 200);
        });
        Damage.record(from, RecordKind.MESSAGE, event(30)).flipLastByte();

        salvage();

        try (PocketMQ mq = shop.open(to)) {
            assertThat(mq.admin().topics().get(0))
                    .extracting(TopicInfo::queues, TopicInfo::readableQueues)
                    .containsExactly(2, 5);
            List<Integer> got = new CopyOnWriteArrayList<>();
            PushConsumer reader = mq.consumer("reader")
                    .subscribe("events")
                    .concurrency(4)
                    .start(delivery -> got.add(
                            Integer.valueOf(delivery.message().bodyAsString().replaceAll("\\D", ""))));
            ShopStore.until(() -> got.size() == 199);
            reader.close();
            assertThat(got.stream().map(number -> Math.max(1, number / 50))).isSorted();
            for (int i = 0; i < 7; i++) {
                int key = i;
                assertThat(got.stream().filter(number -> number % 7 == key)).isSorted();
            }
        }
    }

    @Test
    void aStoreWithAByteBudgetStillFitsItAfterwards() {
        PocketMQ.Builder builder =
                PocketMQ.builder().retention(Retention.ofAge(Duration.ofDays(1)).withMaxBytes(8 << 20));
        try (PocketMQ mq = builder.directory(from).open()) {
            mq.store().append(new MessageQueue("jobs", 0), job("z", "before").build());
        }

        assertThat(PocketMQ.salvage(from, to).problems()).isEmpty();

        try (PocketMQ mq = builder.directory(to).open()) {
            assertThat(mq.store()
                            .append(
                                    new MessageQueue("jobs", 0),
                                    job("z", "after").build())
                            .offset())
                    .isEqualTo(1);
            assertThat(mq.admin().status().diskBytes()).isLessThan(8 << 20);
        }
    }

    @Test
    void aTopicThatAGroupHadGivenUpStillDoesNotHoldUpRetention() throws IOException {
        fill(mq -> {
            mq.admin().deleteGroup("audit");
            mq.consumer("moved").subscribe("events").pull().close();
            mq.consumer("moved").subscribe("elsewhere").pull().close();
        });

        salvage();

        shop.pass(Duration.ofHours(2));
        try (PocketMQ mq = shop.open(to)) {
            ShopStore.until(() -> mq.store().minOffset(EVENTS) > 0);
            assertThat(mq.offsets().committed("moved", EVENTS)).isPresent();
        }
    }

    @Test
    void aSalvageThatFailsAtAnyWriteLeavesNothingThatPassesForTheStore() {
        Map<String, byte[]> image = StoreImage.build();
        long whole = Salvage.run(StoreImage.toDisk(image), new MemoryDisk()).held();
        int refused = 0;
        for (int step = 0; ; step++) {
            MemoryDisk target = new MemoryDisk();
            AtomicInteger countdown = new AtomicInteger(step);
            try {
                Salvage.run(StoreImage.toDisk(image), Interceptor.around(target, call -> {
                    if ((call.equals("write") || call.equals("rename")) && countdown.getAndDecrement() <= 0) {
                        throw new StorageException("the disk is gone");
                    }
                }));
                break;
            } catch (PocketMQException cutShort) {
                try (Engine engine = Engine.open(target, StoreImage.CONFIG, new VirtualRunner(StoreImage.START))) {
                    assertThat(engine.admin().status().held())
                            .as("step %d", step)
                            .isEqualTo(whole);
                } catch (CorruptStoreException e) {
                    refused++;
                }
            }
        }
        assertThat(refused).isGreaterThan(10);
    }

    @Test
    void badDirectoriesAreRefusedByName() throws IOException {
        assertThatThrownBy(() -> PocketMQ.salvage(from, to))
                .isInstanceOf(StorageException.class)
                .hasMessageContaining(from + " does not exist");
        assertThatThrownBy(() -> PocketMQ.salvage(root, to))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("has no log to salvage");
        fill();
        Map<Path, String> before = Damage.fingerprint(from);
        assertThatThrownBy(() -> PocketMQ.salvage(from, from))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(from + " is not empty");
        assertThat(Damage.fingerprint(from)).isEqualTo(before);
        assertThat(to).doesNotExist();
    }
}
