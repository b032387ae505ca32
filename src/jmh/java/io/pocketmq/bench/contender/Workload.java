package io.pocketmq.bench.contender;

import io.pocketmq.message.Message;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;

/** One message for each key, which senders go through in turn. A body is its key's number, then random bytes. */
public final class Workload {
    public static final String TOPIC = "orders";
    /** The tag of one key in a hundred. */
    public static final String RARE_TAG = "refunded";
    /** The size of a batch. */
    public static final int BATCH = 32;
    /** The usual number of keys: whole batches, and exactly 1% with the rare tag. */
    public static final int KEYS = 800;

    private static final String[] TAGS = {"created", "paid", "shipped"};
    private static final int RECORD_OVERHEAD = 96;

    private final int queues;
    private final byte[][] bodies;
    private final long[] digests;
    private final String[] keys;

    public Workload(int size, int queues) {
        this(size, queues, KEYS);
    }

    public Workload(int size, int queues, int keyCount) {
        this.queues = queues;
        bodies = new byte[keyCount][size];
        digests = new long[keyCount];
        keys = new String[keyCount];
        SplittableRandom random = new SplittableRandom(size);
        for (int key = 0; key < keyCount; key++) {
            random.nextBytes(bodies[key]);
            ByteBuffer.wrap(bodies[key]).putInt(key);
            digests[key] = Digest.of(bodies[key]);
            keys[key] = "order-".concat(Integer.toString(key));
        }
    }

    /** Returns about how much disk a message takes, with its header and index entry. */
    public static long footprint(int size) {
        return (long) size + RECORD_OVERHEAD;
    }

    public int queues() {
        return queues;
    }

    public int keys() {
        return keys.length;
    }

    public String key(int key) {
        return keys[key];
    }

    public String tag(int key) {
        return key % 100 == 0 ? RARE_TAG : TAGS[key % TAGS.length];
    }

    public byte[] body(int key) {
        return bodies[key];
    }

    public long digest(int key) {
        return digests[key];
    }

    /** Starts PocketMQ's form of a key's message. */
    public Message.Builder message(int key) {
        return Message.builder(TOPIC).key(key(key)).tag(tag(key)).body(body(key));
    }

    /** Sends messages, from the first key on, and drops the results. */
    public void send(Contender.Sender sender, int count) {
        for (int i = 0; i < count; i++) {
            sender.send(i % keys.length);
        }
    }

    /** Returns the tally of so many messages sent from the first key on. */
    public Tally sent(int count) {
        return sent(count, 1);
    }

    /** Returns the tally of those among them that have the rare tag. */
    public Tally rare(int count) {
        return sent(count, 100);
    }

    private Tally sent(int count, int step) {
        Tally tally = new Tally();
        for (int key = 0; key < keys.length; key += step) {
            long times = count / keys.length + (key < count % keys.length ? 1L : 0L);
            tally.add(times, times * digests[key]);
        }
        return tally;
    }
}
