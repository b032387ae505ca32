package io.pocketmq.endpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pocketmq.TestMQ;
import io.pocketmq.error.PocketMQException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

final class EndpointLifecycleTest extends EndpointFixture {
    static List<String> endpointThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.startsWith("pocketmq-endpoint"))
                .toList();
    }

    @Test
    void itListensOnlyOnTheLoopbackAddressThatItNames() throws IOException {
        assumeTrue(System.getProperty("os.name").equals("Linux"), "Only Linux has every 127.x address");
        assertThat(endpoint.address()).isEqualTo("127.0.0.1:" + endpoint.port());

        // A socket that listened on every address would also have this one.
        try (ServerSocket neighbour =
                new ServerSocket(endpoint.port(), 1, InetAddress.getByAddress(new byte[] {127, 0, 0, 2}))) {
            assertThat(neighbour.isBound()).isTrue();
        }
    }

    @Test
    void closeLeavesNoThreadPortOrMemberAndTheStoreGoesOn() throws IOException {
        RawClient client = raw();
        client.ok(RawClient.heartbeat("one", "billing", "orders", "*"));
        client.write(RawClient.waitingPull("billing", "orders", 0));
        client.settle();
        assertThat(endpointThreads()).hasSize(4);

        endpoint.close();
        endpoint.close();

        assertThat(endpointThreads()).isEmpty();
        assertThat(client.answer().remark()).isEqualTo("The endpoint is closing");
        assertThat(client.answer()).isNull();
        send("a");
        assertThat(mq.consumer("billing").subscribe("orders").pull().poll(1, PATIENCE))
                .hasSize(1);
        assertThat(closing(RocketMQEndpoint.builder().port(endpoint.port()).start(mq))
                        .address())
                .isEqualTo(endpoint.address());
    }

    @Test
    void closingTheStoreClosesItsEndpoint() throws IOException {
        RawClient client = raw();
        client.ok(RawClient.send("orders", 0, "a"));

        mq.close();

        assertThat(endpointThreads()).isEmpty();
        assertThat(client.answer()).isNull();
    }

    @Test
    void aTakenPortAClosedStoreAndVirtualTimeAreRefusedWithTheReason() {
        assertThatExceptionOfType(PocketMQException.class)
                .isThrownBy(
                        () -> RocketMQEndpoint.builder().port(endpoint.port()).start(mq))
                .withMessageContaining("cannot listen on " + endpoint.address());
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> RocketMQEndpoint.start(closing(TestMQ.create()).mq()))
                .withMessageContaining("PocketMQ.inMemory()");
        mq.close();
        assertThatIllegalStateException()
                .isThrownBy(() -> RocketMQEndpoint.start(mq))
                .withMessageContaining("closed");
        assertThat(endpointThreads()).isEmpty();
    }

    @Test
    void badSettingsAreRefusedAtOnce() {
        RocketMQEndpoint.Builder builder = RocketMQEndpoint.builder();
        for (ThrowingCallable call : List.<ThrowingCallable>of(
                () -> builder.port(65_536),
                () -> builder.delayLevels(),
                () -> builder.delayLevels(Duration.ofSeconds(-1)),
                () -> builder.retryDelay(null),
                () -> builder.checkBackAfter(Duration.ZERO),
                () -> builder.account("a b", "secret"),
                () -> builder.account("key", " "),
                () -> builder.start(null))) {
            assertThatIllegalArgumentException().isThrownBy(call);
        }
    }
}
