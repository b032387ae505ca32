package io.pocketmq.internal.delivery;

import io.pocketmq.internal.access.Values;
import io.pocketmq.message.StoredMessage;
import org.jspecify.annotations.Nullable;

/**
 * One attempt at one message, which has been read and is not finished. Immutable.
 *
 * @param key the key that is busy while the message is leased; null unless the ordering is {@code KEY}
 * @param holdId the id of the message's hold, or 0 if it comes straight from its queue
 * @param end the offset up to which finishing it finishes the queue: the filter passed over those in between
 * @param weight about how much heap it takes
 * @param maxBatch the size of the largest batch that it may be in
 */
record Work(
        LeaseSource source,
        StoredMessage message,
        @Nullable String key,
        int attempt,
        long holdId,
        long end,
        int weight,
        int maxBatch) {
    /** About what a message's objects take, besides its bytes. */
    private static final int OVERHEAD_BYTES = 128;

    Work(LeaseSource source, StoredMessage message, @Nullable String key, int attempt, long holdId, long end) {
        this(source, message, key, attempt, holdId, end, weigh(message), Integer.MAX_VALUE);
    }

    static int weigh(StoredMessage message) {
        return Values.payload(message).length() + OVERHEAD_BYTES;
    }

    boolean isHeld() {
        return holdId != 0;
    }

    long offset() {
        return message.offset();
    }

    /** It needs no lock. */
    boolean hasExpired() {
        return source.cursor().hasExpired(message);
    }

    Work inBatchesOf(int size) {
        return size >= maxBatch ? this : new Work(source, message, key, attempt, holdId, end, weight, size);
    }
}
