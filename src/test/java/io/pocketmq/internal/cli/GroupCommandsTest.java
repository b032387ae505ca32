package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.message.StoredMessage;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class GroupCommandsTest extends StoreFixture {
    @Test
    void updateSubGroupKeepsWhatIsOmitted() {
        seed();
        run("updateSubGroup -g audit -c any -s false -r 3 -i 0 -m true --attributes +owner=ops")
                .ok();
        run(
                        "updateSubGroup -g audit -p",
                        "{\"type\":\"CUSTOMIZED\",\"customizedRetryPolicy\":{\"next\":[1000,5000,7000]}}")
                .ok();

        assertThat(run("updateSubGroup -g audit -d false -q 0").lines())
                .contains(
                        "consumeEnable: false",
                        "consumeBroadcastEnable: false",
                        "retryQueueNums: 0",
                        "retryMaxTimes: 3",
                        "retryDelays: 1s,5s,7s",
                        "attributes: {owner=ops}");
        assertThat(run(
                                "updateSubGroup -g audit -p",
                                "{\"type\":\"EXPONENTIAL\",\"exponentialRetryPolicy\":{\"initial\":1000,\"max\":20000,\"multiplier\":3}}")
                        .lines())
                .contains("retryDelays: 1s,3s,9s,20s");
        assertThat(run("updateSubGroup -g audit -p members").lines()).contains("retryMaxTimes: -");
    }

    @Test
    void aRunningGroupIsSwitchedOffAndOn() {
        seed();
        List<String> seen = new CopyOnWriteArrayList<>();
        try (PocketMQ mq = host()) {
            run("updateSubGroup -g billing -s false").ok();
            mq.consumer("billing")
                    .subscribe("orders")
                    .start(delivery -> seen.add(delivery.message().bodyAsString()));
            assertThat(run("doctor").prose()).contains("switched the group off", "updateSubGroup -g billing -s true");
            assertThat(run("updateSubGroup -g billing -o false").refused(1)).contains("Ordering.QUEUE");
            assertThat(seen).isEmpty();

            run("updateSubGroup -g billing -s true -o true").ok();
            await().atMost(PATIENCE)
                    .untilAsserted(() -> assertThat(seen).containsExactlyInAnyOrder("m1", "m3", "m4", "m5"));
        }
    }

    @Test
    void deleteSubGroupNeverDropsOffsetsThatItWasToldToKeep() {
        seed();
        assertThat(run("deleteSubGroup -g billing -r false").refused(2)).contains("cannot outlive");
        assertThat(offsets("billing")).containsExactly(2L, 0L);

        run("deleteSubGroup -g billing -r true -c any").ok();
        assertThat(run("consumerProgress").lines()).hasSize(1);
    }

    @Test
    void resetOffsetByTimeMovesAStoppedGroupAndPrintsTheInstant() {
        seed();
        String reset = "resetOffsetByTime -g billing -t orders -s";
        assertThat(run(reset, "2026-03-02#10:02:00:000").lines())
                .containsExactly(
                        "Target: 2026-03-02T10:02:00.000Z (epoch ms 1772445720000)",
                        "#brokerName #queueId #offset #previousOffset",
                        "shop 0 1 2",
                        "shop 1 1 0",
                        "To Replay: 1",
                        "Skipped: 1",
                        "Dead Letters Dropped: 0",
                        "Dropped: 1 unread message.");
        assertThat(offsets("billing")).containsExactly(1L, 1L);

        run(reset, "now", "-f", "false").ok();
        run(reset, "now", "-f", "false", "-q", 1).ok();
        assertThat(offsets("billing")).containsExactly(1L, 1L);
        run(reset, "-1").ok();
        assertThat(offsets("billing")).containsExactly(3L, 3L);
        run(reset, "1h ago", "-b", "any", "-q", 1).ok();
        assertThat(offsets("billing")).containsExactly(3L, 0L);
        run("resetOffsetByTime -g billing -t orders -q 0 -o 0").ok();
        assertThat(offsets("billing")).containsExactly(0L, 0L);
        assertThat(run("resetOffsetByTime -g billing -t orders -q 0 -o 99").refused(1))
                .contains("99");
    }

    @Test
    void offsetsAreClonedAndSkipped() {
        seed();
        run("cloneGroupOffset -s billing -d audit -t orders -o true").ok();
        assertThat(run("skipAccumulatedMessage -g billing -t orders").lines()).contains("Skipped: 4");

        assertThat(offsets("audit")).containsExactly(2L, 0L);
        assertThat(offsets("billing")).containsExactly(3L, 3L);
    }

    @Test
    void relayMovesTheBacklogToAWiderTopic() {
        seed();
        run("updateTopic -t wide -w 16").ok();
        assertThat(run("relay -g billing -t orders -d wide --dry-run").prose()).contains("Relayed 4 messages");
        assertThat(run("relay -g billing -t orders -d wide --json").json("relayed"))
                .isEqualTo("4");

        List<StoredMessage> moved = inspect(mq -> messages(mq, "wide"));
        assertThat(moved).extracting(StoredMessage::bodyAsString).containsExactlyInAnyOrder("m1", "m3", "m4", "m5");
    }

    @Test
    void membersAreShownThroughTheSocket() {
        seed();
        assertThat(run("consumerStatus -g billing").refused(1)).contains("The store is stopped");
        try (PocketMQ mq = host()) {
            mq.consumer("audit")
                    .name("one")
                    .subscribe("orders", SqlFilter.of("n = '1'"))
                    .concurrency(2)
                    .start(delivery -> {});
            String pid = "pid:" + ProcessHandle.current().pid();
            await().atMost(PATIENCE).until(() -> mq.admin().lag("audit").total() == 0);

            assertThat(run("consumerConnection -g audit").prose())
                    .contains(
                            "one " + pid + " JAVA", "orders n = '1'", "ConsumeType: PUSH", "MessageModel: CLUSTERING");
            assertThat(run("consumerStatus -g audit -i one -s").prose())
                    .contains("2 false 0 orders/0,orders/1", "Rebalance OK", "\"pocketmq-admin\" at");
            assertThat(run("consumerStatus -g audit -i two").refused(1)).contains("no member \"two\"");
            assertThat(run("consumerProgress -g audit -s --json").json("queues.1.member"))
                    .isEqualTo("one");
            assertThat(run("producerConnection -g any -t orders").prose()).contains(pid);
        }
    }
}
