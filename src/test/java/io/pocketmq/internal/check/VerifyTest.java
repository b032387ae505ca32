package io.pocketmq.internal.check;

import static io.pocketmq.internal.check.ShopStore.EVENTS;
import static io.pocketmq.internal.check.ShopStore.event;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.VerifyReport;
import io.pocketmq.internal.check.Damage.Place;
import io.pocketmq.internal.log.RecordKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VerifyTest {
    @TempDir
    Path store;

    private ShopStore shop;
    private PocketMQ mq;

    @BeforeEach
    void open() {
        shop = new ShopStore(store).filled();
        mq = shop.open();
    }

    @AfterEach
    void close() {
        mq.close();
    }

    private List<String> problems() {
        VerifyReport report = mq.admin().verify();
        assertThat(report.ok()).isEqualTo(report.problems().isEmpty());
        return report.problems();
    }

    private static String damaged(Path file, long position) {
        return file + " is damaged at position " + position + ":";
    }

    private void assertOnlyProblemStarts(String start) {
        assertThat(problems()).singleElement().asString().startsWith(start);
    }

    @Test
    void aSoundStoreHasNoProblemAndEveryRecordIsCounted() {
        long records = Arrays.stream(RecordKind.values())
                .mapToLong(kind -> Damage.records(store, kind, "").size())
                .sum();

        assertThat(problems()).isEmpty();
        assertThat(mq.admin().verify().records()).isEqualTo(records).isGreaterThan(ShopStore.EVENT_COUNT);
    }

    @Test
    void damagedRecordsInTwoSegmentsAreBothNamedAndLeftAsTheyAre() throws IOException {
        Place first = Damage.record(store, RecordKind.MESSAGE, event(30));
        Place second = Damage.record(store, RecordKind.MESSAGE, event(80));
        first.flipLastByte();
        second.flipLastByte();
        Map<Path, String> before = Damage.fingerprint(store.resolve("log"));

        assertThat(problems())
                .satisfiesExactly(
                        problem -> assertThat(problem).startsWith(damaged(first.file(), first.start())),
                        problem -> assertThat(problem).startsWith(damaged(second.file(), second.start())));
        assertThat(Damage.fingerprint(store.resolve("log"))).isEqualTo(before);
    }

    @Test
    void aDamagedHeldMessageIsNamed() {
        Place place = Damage.record(store, RecordKind.HELD, "later");
        place.flipLastByte();

        assertOnlyProblemStarts(damaged(place.file(), place.start()));
    }

    @Test
    void aDamagedSegmentHeaderIsNamed() {
        Path segment = Damage.files(store, "log").get(1);
        Damage.flip(segment, 16);

        assertOnlyProblemStarts(damaged(segment, 0));
    }

    @Test
    void aMissingSegmentIsNamed() throws IOException {
        Path segment = Damage.files(store, "log").get(1);
        Files.delete(segment);

        assertOnlyProblemStarts(segment + " does not exist");
    }

    @Test
    void aDamagedIndexEntryIsNamedAndTheAdviceMendsIt() throws IOException {
        Path index = store.resolve("index/1-0-0.idx");
        int entry = 32 + 20 * 7;
        Damage.flip(index, entry + 1);

        assertThat(problems())
                .containsExactly(index + " at position " + entry + " does not match the log for offset 7 of " + EVENTS
                        + ". Deleting the index folder rebuilds it.");

        mq.close();
        Damage.deleteAll(store, "index");
        mq = shop.open();
        assertThat(problems()).isEmpty();
    }

    @Test
    void aDamagedOlderCheckpointIsNamedWithItsBlock() {
        Path older = Damage.files(store, "checkpoint").get(0);
        Part heldMessages = Part.of("0.ckpt", Damage.read(older)).get(2);
        Damage.flip(older, heldMessages.end() - 1);

        assertOnlyProblemStarts(damaged(older, heldMessages.start()));
    }

    @Test
    void aCheckpointThatPassesItsChecksumButDisagreesWithTheStoreIsNamed() {
        Path newer = Damage.files(store, "checkpoint").get(1);
        byte[] bytes = Damage.read(newer);
        Part heldMessages = Part.of("0.ckpt", bytes).get(2);
        int firstDueTime = heldMessages.start() + 8 + 16;
        bytes[firstDueTime]++;
        heldMessages.repair(bytes);
        Damage.write(newer, 0, bytes);

        assertOnlyProblemStarts(newer + " and the log after it do not add up");
    }

    @Test
    void missingCheckpointsAreAProblemOnceRetentionHasDeletedLog() throws IOException {
        mq.close();
        shop.pass(Duration.ofHours(2));
        mq = shop.open();
        ShopStore.until(() -> !Files.exists(store.resolve("log/00000000000000000000.log")));
        assertThat(problems()).isEmpty();
        Damage.deleteAll(store, "checkpoint");

        assertOnlyProblemStarts(store.resolve("checkpoint") + " has no checkpoint");
    }

    @Test
    void aMarkWithNoValidSlotOrADamagedHeaderIsNamed() {
        Path mark = store.resolve("mark");
        Damage.flip(mark, 512);
        Damage.flip(mark, 1024);
        assertOnlyProblemStarts(damaged(mark, 512));

        Damage.flip(mark, 8);
        assertOnlyProblemStarts(damaged(mark, 0));
    }

    @Test
    void aBusyStoreWithRetentionRunningHasNoProblem() {
        mq.admin().deleteGroup("audit");
        try (RandomTraffic traffic = new RandomTraffic(shop, mq, Duration.ofSeconds(20))) {
            for (int round = 0; round < 15 || mq.store().minOffset(RandomTraffic.IN) == 0; round++) {
                traffic.burst();
                assertThat(problems()).isEmpty();
            }
        }
    }
}
