package io.pocketmq.brokers;

import io.pocketmq.endpoint.ClientContract;
import io.pocketmq.endpoint.RocketClients;
import io.pocketmq.internal.remoting.Frame;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** The clients' contract on real RocketMQ, which shows that the contract asks for nothing else. */
final class ClientsOnRealBrokerIT extends ClientContract {
    private static final int PORT = Child.freePorts(4);
    private static Child broker;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        System.setProperty("rocketmq.client.rebalance.waitInterval", "500");
        broker = Child.server(
                directory,
                RocketMQMain.class,
                directory.resolve("store").toString(),
                "" + PORT,
                "1",
                "" + Frame.VERSION,
                "" + TOPICS);
        broker.awaitLine("ready");
    }

    @AfterAll
    static void stop() {
        broker.close();
    }

    @Override
    protected RocketClients connect() {
        return new RocketClients("127.0.0.1:" + PORT, null, client -> {
            client.setPollNameServerInterval(300);
            client.setHeartbeatBrokerInterval(1000);
        });
    }
}
