package io.pocketmq.internal.recent;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.run.FanOut;
import io.pocketmq.message.StoredMessage;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One queue's ring of recent messages. While a group keeps up, senders put in their own payloads. When several groups are behind,
 * the first to read a block from the log leaves it here for the others. Any message may be missing, and is then read from the log,
 * so a reader that sees a stale slot loses only time. Thread-safe.
 */
public final class RecentMessages {
    private static final int BLOCKS = 256;

    /** A group keeps up if it is at most this many offsets behind. */
    private static final int NEAR = 16 * Block.SIZE;

    /** What a message takes besides its payload. */
    private static final int MESSAGE_BYTES = 64;

    /**
     * The heap charged for each block: its array of slots, and the ring's table, since this may be the only block that
     * keeps that alive.
     */
    private static final int BLOCK_BYTES = 2304;

    private static final int MOST_CREDIT = 16 << 10;

    private final RecentPool pool;
    private final FanOut groups;

    // Changed under the pool's lock. A ring with no block has no table.
    private @Nullable Block @Nullable [] table;
    private int blockCount;

    /** The first offset of the furthest block that any group has reached. */
    private volatile long reached;

    // The block that senders are filling, and the bytes that the pool has granted it and that are not used yet. Guarded
    // by the append lock.
    private long openFirst = -1;
    private int credit;
    private int nextCredit;

    /** Makes the ring of a queue. {@code groups} has one listener for each live group that reads the queue. */
    public RecentMessages(RecentPool pool, FanOut groups) {
        this.pool = pool;
        this.groups = groups;
    }

    @Nullable
    Block inPlaceOf(long offset) {
        @Nullable Block[] blocks = table;
        return blocks == null ? null : blocks[placeOf(offset)];
    }

    private static int placeOf(long offset) {
        return (int) (offset / Block.SIZE) & (BLOCKS - 1);
    }

    /** Puts a block in a place that is free. */
    void insert(Block block) {
        @Nullable Block[] blocks = table == null ? new Block[BLOCKS] : table;
        blocks[placeOf(block.first)] = block;
        table = blocks;
        blockCount++;
    }

    void remove(Block block) {
        Objects.requireNonNull(table)[placeOf(block.first)] = null;
        if (--blockCount == 0) {
            table = null;
        }
    }

    private @Nullable Block find(long offset) {
        Block block = inPlaceOf(offset);
        return block != null && block.first == Block.startOf(offset) ? block : null;
    }

    /** Returns whether to {@link #add} the message that a sender has written at an offset. It needs the append lock. */
    public boolean wants(long offset) {
        if (Block.startOf(offset) != openFirst) {
            openFirst = Block.startOf(offset);
            credit = 0;
            nextCredit = BLOCK_BYTES;
            int readers = groups.count();
            if (readers > 0 && offset - reached <= NEAR) {
                pool.add(new Block(this, openFirst, new StoredMessage[Block.SIZE], readers), BLOCK_BYTES);
            }
        }
        return find(offset) != null;
    }

    /** Keeps a message that is wanted, if there is room. It needs the append lock. */
    public void add(StoredMessage message) {
        Block block = find(message.offset());
        int weight = weight(message);
        if (block != null && (weight <= credit || takeCredit(block, weight))) {
            credit -= weight;
            block.slots[(int) (message.offset() - block.first)] = message;
        }
    }

    /**
     * Asks the pool for more bytes for a block. The amounts double, so that a busy queue seldom takes the pool's lock
     * and a quiet one is charged little.
     */
    private boolean takeCredit(Block block, int weight) {
        int more = Math.max(weight, nextCredit);
        nextCredit = Math.min(MOST_CREDIT, 2 * nextCredit);
        credit += more;
        return pool.grow(block, more);
    }

    private static int weight(StoredMessage message) {
        return ApiAccess.payload(message).mostHeapBytes() + MESSAGE_BYTES;
    }

    /** Returns the offset at which a group's read should stop, so that its next one begins a block. */
    public static long endOfBlock(long offset) {
        return Block.startOf(offset) + Block.SIZE;
    }

    /** Returns the kept messages from an offset on, up to the first that is missing or that reaches a number of bytes. */
    @SuppressWarnings("NullAway") // The copy ends before the first empty slot.
    public List<StoredMessage> get(long from, long to, long maxBytes) {
        Block block = find(from);
        if (block == null) {
            return List.of();
        }
        int first = (int) (from - block.first);
        int limit = (int) Math.min(Block.SIZE, to - block.first);
        StoredMessage[] found = Arrays.copyOfRange(block.slots, first, limit);
        int count = 0;
        for (long bytes = 0; count < found.length && found[count] != null && bytes < maxBytes; count++) {
            bytes += ApiAccess.payload(found[count]).length();
        }
        return Arrays.asList(count == found.length ? found : Arrays.copyOf(found, count));
    }

    /**
     * Hears that a group has read from one offset up to another.
     *
     * @param fromLog the consecutive messages that end there, if they had to be read from the log
     */
    public void read(long from, long next, List<StoredMessage> fromLog) {
        long start = Block.startOf(next);
        if (start > reached) {
            reached = start;
        }
        Block passed = from < start ? find(from) : null;
        if (passed != null) {
            pool.passed(passed);
        } else if (next == start && fromLog.size() == Block.SIZE && groups.count() > 1) {
            long bytes = BLOCK_BYTES;
            for (StoredMessage message : fromLog) {
                bytes += weight(message);
            }
            pool.add(
                    new Block(this, next - Block.SIZE, fromLog.toArray(new StoredMessage[0]), groups.count() - 1),
                    bytes);
        }
    }
}
