package io.pocketmq.junit;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Keeps the system properties of RocketMQ's client pointed at the newest test endpoint. They are the JVM's, so this is static. Thread-safe. */
final class ClientProperties {
    private static final String NAME_SERVER = "rocketmq.namesrv.addr";
    private static final String REBALANCE_PAUSE = "rocketmq.client.rebalance.minInterval";
    private static final String OFFSET_FOLDER = "rocketmq.client.localOffsetStoreDir";

    /** The client makes it when a broadcast consumer first stores an offset. */
    private static final Path OFFSETS =
            Path.of(System.getProperty("java.io.tmpdir"), "pocketmq-offsets-" + UUID.randomUUID());

    private static final List<String> ADDRESSES = new ArrayList<>();
    private static @Nullable String original;

    private ClientProperties() {}

    static synchronized void add(String address) {
        if (ADDRESSES.isEmpty()) {
            original = System.getProperty(NAME_SERVER);
        }
        ADDRESSES.add(address);
        System.setProperty(NAME_SERVER, address);
        System.setProperty(REBALANCE_PAUSE, System.getProperty(REBALANCE_PAUSE, "50"));
        System.setProperty(OFFSET_FOLDER, System.getProperty(OFFSET_FOLDER, OFFSETS.toString()));
    }

    static synchronized void remove(String address) {
        if (!ADDRESSES.remove(address)) {
            return;
        }
        String next = ADDRESSES.isEmpty() ? original : ADDRESSES.get(ADDRESSES.size() - 1);
        if (next == null) {
            System.clearProperty(NAME_SERVER);
        } else {
            System.setProperty(NAME_SERVER, next);
        }
        if (ADDRESSES.isEmpty()) {
            TemporaryFolders.delete(OFFSETS);
        }
    }
}
