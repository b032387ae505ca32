package io.pocketmq.bench.contender;

import io.pocketmq.internal.produce.Sender;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.apache.rocketmq.common.BrokerConfig;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExtBrokerInner;
import org.apache.rocketmq.remoting.protocol.heartbeat.SubscriptionData;
import org.apache.rocketmq.store.DefaultMessageFilter;
import org.apache.rocketmq.store.DefaultMessageStore;
import org.apache.rocketmq.store.GetMessageResult;
import org.apache.rocketmq.store.MessageFilter;
import org.apache.rocketmq.store.PutMessageResult;
import org.apache.rocketmq.store.PutMessageStatus;
import org.apache.rocketmq.store.config.FlushDiskType;
import org.apache.rocketmq.store.config.MessageStoreConfig;
import org.apache.rocketmq.store.stats.BrokerStatsManager;

/** RocketMQ's store alone, with no broker, client or network in the way. Its messages come already routed. */
final class Rocket implements Contender {
    /** Where a stored record with IPv4 hosts has the length of its body, which follows. */
    private static final int BODY_LENGTH_AT = 84;

    private final Workload workload;
    private final InetSocketAddress host = loopback();
    private final BrokerStatsManager stats = new BrokerStatsManager("bench", false);
    private final DefaultMessageStore store;
    private final Poller poller = new Poller();
    private long listened;

    Rocket(Path directory, Workload workload, boolean sync) throws Exception {
        this.workload = workload;
        MessageStoreConfig config = new MessageStoreConfig();
        config.setStorePathRootDir(directory.toString());
        if (sync) {
            config.setFlushDiskType(FlushDiskType.SYNC_FLUSH);
        } else {
            config.setPutConsumeQueueDataByFileChannel(false);
            config.setMessageIndexEnable(false);
            config.setEnableCompaction(false);
            config.setTimerWheelEnable(false);
            config.setMaxTransferCountOnMessageInMemory(Pocket.READ_BATCH);
            config.setMaxTransferBytesOnMessageInMemory(16 << 20);
        }
        store = new DefaultMessageStore(
                config,
                stats,
                (topic, queue, offset, tagsCode, storedAt, bitmap, properties) -> poller.wake(),
                new BrokerConfig(),
                new ConcurrentHashMap<>());
        if (!(store.getHaService() instanceof PortlessReplication)) {
            throw new IllegalStateException("RocketMQ would open its replication port: src/jmh/resources is missing");
        }
        if (!store.load()) {
            throw new IllegalStateException("RocketMQ could not load " + directory);
        }
        store.start();
    }

    private static InetSocketAddress loopback() throws UnknownHostException {
        return new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0);
    }

    @Override
    public Sender sender() {
        MessageExtBrokerInner[] messages = new MessageExtBrokerInner[workload.keys()];
        for (int key = 0; key < messages.length; key++) {
            MessageExtBrokerInner message = new MessageExtBrokerInner();
            message.setTopic(Workload.TOPIC);
            message.setQueueId(key % workload.queues());
            message.setKeys(workload.key(key));
            message.setTags(workload.tag(key));
            message.setTagsCode(MessageExtBrokerInner.tagsString2tagsCode(workload.tag(key)));
            message.setPropertiesString(MessageDecoder.messageProperties2String(message.getProperties()));
            message.setBody(workload.body(key));
            message.setBornHost(host);
            message.setStoreHost(host);
            messages[key] = message;
        }
        return key -> {
            PutMessageResult result = store.putMessage(messages[key]);
            if (result.getPutMessageStatus() != PutMessageStatus.PUT_OK) {
                throw new IllegalStateException("RocketMQ refused a message: " + result);
            }
            return result;
        };
    }

    @Override
    public void awaitReadable() {
        Await.until("RocketMQ's index to catch up", () -> store.dispatchBehindBytes() == 0);
    }

    @Override
    public void force() {
        // Each call forces one file at most.
        Await.until("RocketMQ's log to be forced", () -> store.flush() >= store.getMaxPhyOffset());
    }

    @Override
    public void read(LongConsumer digests) {
        readMatching(null, digests);
    }

    @Override
    public void readRare(LongConsumer digests) {
        SubscriptionData subscription = new SubscriptionData(Workload.TOPIC, Workload.RARE_TAG);
        subscription.getCodeSet().add(Workload.RARE_TAG.hashCode());
        readMatching(new DefaultMessageFilter(subscription), digests);
    }

    private void readMatching(MessageFilter filter, LongConsumer digests) {
        for (int queue = 0; queue < workload.queues(); queue++) {
            long offset = -1;
            for (long next = 0; next > offset; next = readBatch(queue, offset, filter, digests)) {
                offset = next;
            }
        }
    }

    /** Wakes the consumer when the store reports an arrival, as a broker wakes a long poll. */
    @Override
    public void listen(LongConsumer digests) {
        poller.start(() -> {
            long next = readBatch(0, listened, null, digests);
            if (next == listened) {
                LockSupport.park();
            }
            listened = next;
        });
    }

    private long readBatch(int queue, long offset, MessageFilter filter, LongConsumer digests) {
        GetMessageResult result = store.getMessage("reader", Workload.TOPIC, queue, offset, Pocket.READ_BATCH, filter);
        for (ByteBuffer record : result.getMessageBufferList()) {
            digests.accept(Digest.of(record, BODY_LENGTH_AT + Integer.BYTES, record.getInt(BODY_LENGTH_AT)));
        }
        result.release();
        return result.getNextBeginOffset();
    }

    @Override
    public void close() {
        poller.stop();
        store.shutdown();
        stats.shutdown();
    }

    @Override
    public void discard() {
        poller.stop();
        // The shutdown begins by sleeping for three seconds. An interrupt skips that and nothing else.
        Thread.currentThread().interrupt();
        store.shutdown();
        stats.shutdown();
        // Unmaps the files, so that deleting them frees their space.
        store.destroy();
    }
}
