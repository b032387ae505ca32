package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Permission;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TopicCommandsTest extends StoreFixture {
    @Test
    void updateTopicCreatesTheStoreAndKeepsWhatIsOmitted() {
        Result created =
                run("updateTopic -n localhost:9876 -c DefaultCluster -t orders -u false -a +team=shop,+tier=1");
        assertThat(created.lines()).contains("readQueueNums: 8", "writeQueueNums: 8", "perm: 6");
        assertThat(created.err()).contains("Created a new store");

        run("updateTopic -t orders -p 4").ok();
        assertThat(run("updateTopic -t orders -w 3 -a -tier").lines())
                .contains("readQueueNums: 8", "writeQueueNums: 3", "perm: 4", "attributes: {team=shop}");

        TopicInfo info = inspect(mq -> mq.admin().topics().get(0));
        assertThat(List.of(info.queues(), info.readableQueues(), info.permission()))
                .containsExactly(3, 8, Permission.READ_ONLY);
    }

    @Test
    void moreWriteQueuesThanReadQueuesGetAWarning() {
        seed();
        assertThat(run("updateTopic -t orders -w 4").prose())
                .contains("readQueueNums: 2", "not consumed", "updateTopic -t orders -r 4");
        assertThat(run("doctor").prose()).contains("has 4 write queues, but only 2 are consumed");
    }

    @Test
    void deleteTopicRemovesIt() {
        seed();
        assertThat(run("deleteTopic -t orders -c any").prose()).contains("6 messages");
        assertThat(run("topicList").lines()).isEmpty();
    }

    @Test
    void updateTopicPermStopsSendsInARunningApplication() {
        seed();
        try (PocketMQ mq = host()) {
            assertThat(run("updateTopicPerm -t orders -p 4 -b any").prose()).contains("from 6 to 4");
            assertThatThrownBy(() -> mq.producer().send(order("k", "x"))).isInstanceOf(NotPermittedException.class);
            assertThat(run("updateTopicPerm -t orders -p r").prose()).contains("unchanged");
        }
    }

    @Test
    void aTopicThatMayNotBeReadStillHasAStatus() {
        seed();
        run("updateTopicPerm -t orders -p 0").ok();
        assertThat(run("topicStatus -t orders --json").json("queues.0.maxOffset"))
                .isEqualTo("3");
        assertThat(run("brokerStatus --json").json("messagesKept")).isEqualTo("6");
        assertThat(run("doctor").prose()).contains("orders may not be read", "updateTopicPerm -t orders -p 6");
    }

    @Test
    void updateOrderConfPinsTheWriteCount() {
        seed();
        run("updateOrderConf -t orders -m put -v a:2;b:1").ok();
        assertThat(run("updateOrderConf -t orders -m get").lines()).contains("orderConf: a:2;b:1");
        assertThat(run("updateTopic -t orders -w 5").refused(1)).contains("pinned at 3");

        run("updateOrderConf -t orders -m delete").ok();
        assertThat(run("updateTopic -t orders -w 5 -r 5 -o true").lines()).contains("writeQueueNums: 5", "order: true");
        run("updateTopic -t orders -w 6").refused(1);
    }

    @Test
    void topicsAreShownWithRocketMqsColumns() {
        seed();
        assertThat(run("topicStatus -t orders").lines())
                .startsWith(
                        "#Broker Name #QID #Min Offset #Max Offset #Last Updated",
                        "shop 0 0 3 2026-03-02 10:04:00,000",
                        "shop 1 0 3 2026-03-02 10:05:00,000");
        assertThat(run("topicRoute -t orders").json("queueDatas.0.writeQueueNums"))
                .isEqualTo("2");
        assertThat(run("topicRoute -t orders -l").lines()).contains("shop shop " + dir + " 2 2 6");
        assertThat(run("topicClusterList -t orders").lines()).containsExactly("shop");
        assertThat(run("topicList -c").lines())
                .containsExactly("#Cluster Name #Topic #Consumer Group", "shop orders billing");
    }

    @Test
    void allocateMqSharesQueuesAsRocketMqsAverageStrategyDoes() {
        run("updateTopic -t orders -w 5").ok();
        assertThat(run("allocateMQ -t orders -i b,a").lines())
                .containsExactly("{\"topic\":\"orders\",\"result\":{\"a\":[0,1,2],\"b\":[3,4]}}");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aTopicsRetentionIsChangedPartByPartAndCleared(boolean live) {
        seed();
        try (PocketMQ mq = live ? host() : null) {
            assertThat(run("topicRetention -t orders").lines()).contains("Own Retention: false", "Age: PT72H");
            assertThat(run("topicRetention -t orders --maxBytes 16MiB --whenFull drop_oldest --timeToLive 1d")
                            .lines())
                    .contains("Max Bytes: 16777216", "When Full: DROP_OLDEST", "Time To Live: PT24H");
            assertThat(run("topicRetention -t orders --age 1h --timeToLive none")
                            .lines())
                    .contains("Age: PT1H");
            assertThat(run("topicRetention -t orders --maxBytes 1MiB").refused(2))
                    .contains("1048576", "8388608");
            assertThat(run("topicRetention -t orders --maxBytes lots").refused(2))
                    .contains("is not a size");
            assertThat(run("topicRetention -t orders --clear --dry-run").lines())
                    .contains("Own Retention: false");
        }
        Optional<Retention> own = inspect(mq -> mq.admin().topics().get(0).retention());
        assertThat(own)
                .contains(Retention.ofAge(Duration.ofHours(1))
                        .withMaxBytes(16 << 20)
                        .withWhenFull(Retention.WhenFull.DROP_OLDEST));
        assertThat(run("topicRetention -t orders --clear").lines()).contains("Own Retention: false");
    }
}
