package io.pocketmq.rocketmq;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.pocketmq.internal.access.ApiAccess;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What can be told without a cluster. Nothing here connects. */
final class RocketMQClusterTest {
    @ParameterizedTest
    @NullSource
    @ValueSource(strings = {"", " ; ", "localhost", "localhost:", ":9876", "http://localhost:9876"})
    void aNameServerAddressIsRequired(String address) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RocketMQCluster.at(address))
                .withMessageContaining("name server address");
    }

    @Test
    void aClientWhoseSendResultHasNoRecallHandleIsRefusedWithTheOldestVersion() {
        assertThatIllegalStateException()
                .isThrownBy(() -> ClientVersion.check(Object.class))
                .withMessageContaining("rocketmq-client 5.3.2 or later");
    }

    @Test
    void addressesMayBeSeparatedInAnyUsualWay() {
        assertThat(RocketMQCluster.at(" localhost:1, 127.0.0.1:2;[::1]:3\n"))
                .hasToString("RocketMQ at localhost:1;127.0.0.1:2;[::1]:3");
    }

    @Test
    void keysKeepTheirQueuesWhileABrokerIsMissingButFollowAResize() {
        MessageQueue a0 = new MessageQueue("t", "a", 0);
        MessageQueue b0 = new MessageQueue("t", "b", 0);
        MessageQueue b1 = new MessageQueue("t", "b", 1);
        RocketConnection.Route whole = new RocketConnection.Route(List.of(), List.of()).update(List.of(a0, b0, b1));

        RocketConnection.Route withoutA = whole.update(List.of(b0, b1));

        assertThat(withoutA.live()).containsExactly(b0, b1);
        assertThat(withoutA.all()).containsExactly(a0, b0, b1);
        assertThat(withoutA.update(List.of(a0, b0)).all()).containsExactly(a0, b0);
    }

    @Test
    void aMessageCannotBeCancelledTwiceOrInItsLastSecond() {
        AtomicReference<Instant> now = new AtomicReference<>(Instant.EPOCH);
        Recalls recalls = new Recalls(now::get);
        Recalls.Handle early = new Recalls.Handle(ApiAccess.id(1, 1), "t", "early", 5_000);
        Recalls.Handle late = new Recalls.Handle(ApiAccess.id(1, 2), "t", "late", 5_001);
        recalls.put(early);
        recalls.put(late);

        now.set(Instant.ofEpochMilli(4_001));

        assertThat(recalls.take(early.id())).isNull();
        assertThat(recalls.take(late.id())).isEqualTo(late);
        assertThat(recalls.take(late.id())).isNull();
    }
}
