package io.pocketmq.brokers;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.endpoint.ClientContract;
import io.pocketmq.endpoint.RocketClients;
import io.pocketmq.endpoint.RocketMQEndpoint;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** The clients' contract on the endpoint. The clients keep their slow default timers, so it also shows that none of those is waited for. */
final class ClientsOnEndpointIT extends ClientContract {
    private static PocketMQ mq;
    private static RocketMQEndpoint endpoint;

    @BeforeAll
    static void start(@TempDir Path directory) {
        mq = PocketMQ.open(directory);
        IntStream.range(0, TOPICS).forEach(i -> mq.admin().createTopic("contract-" + i, 4));
        endpoint = RocketMQEndpoint.builder().delayLevels(Duration.ofSeconds(1)).start(mq);
    }

    @AfterAll
    static void stop() {
        try (PocketMQ closing = mq) {
            assertThat(closing.admin().verify().problems()).isEmpty();
        }
    }

    @Override
    protected RocketClients connect() {
        return new RocketClients(endpoint.address());
    }
}
