package io.pocketmq;

import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

/** The contract of a broker on PocketMQ itself. The {@code brokers} profile runs the same tests on RocketMQ. */
final class PocketMQContractTest extends BrokerContract {
    @TempDir
    Path directory;

    @Override
    protected Broker open() {
        return PocketMQ.builder().directory(directory).segmentBytes(1 << 20).open();
    }
}
