package io.pocketmq.internal.delivery;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.message.StoredMessage;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One attempt at one message, which has been read and is not finished. Immutable.
 *
 * @param key the key that is busy while the message is leased; null unless the ordering is {@code KEY}
 * @param holdId the id of the message's hold, or 0 if it comes straight from its queue
 * @param end the end (exclusive) of the offsets that are acknowledged with it: its own, and any following ones that the
 *     filter rejected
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
        return ApiAccess.payload(message).length() + OVERHEAD_BYTES;
    }

    boolean isHeld() {
        return holdId != 0;
    }

    long offset() {
        return message.offset();
    }

    /** Returns whether the message's time to live has run out. It needs no lock. */
    boolean hasExpired() {
        return source.cursor().hasExpired(message);
    }

    /** See {@link LaneCursor#isOvertaken}. A held message blocks its key in every queue, so it is never overtaken. */
    boolean isOvertaken() {
        return !isHeld() && source.cursor().isOvertaken(offset());
    }

    Work inBatchesOf(int size) {
        return size >= maxBatch ? this : new Work(source, message, key, attempt, holdId, end, weight, size);
    }

    /**
     * What one read of a queue found, all on their first attempts. Most runs are leased whole and finished without
     * incident, so a message gets its {@link Work} only when something asks for it. Immutable.
     *
     * @param end the end (exclusive) of the offsets that are acknowledged with the last message
     * @param weight the sum of the messages' weights
     */
    record Run(LeaseSource source, List<StoredMessage> messages, long end, long weight) {
        int size() {
            return messages.size();
        }

        Work work(int index) {
            return work(index, 1);
        }

        Work work(int index, int attempt) {
            long until = index + 1 < size() ? messages.get(index + 1).offset() : end;
            return new Work(source, messages.get(index), null, attempt, 0, until);
        }

        /** Returns the weight of the messages from one index up to another, by looking at as few as it can. */
        long weight(int from, int to) {
            return to - from > size() / 2
                    ? weight - sum(messages, 0, from) - sum(messages, to, size())
                    : sum(messages, from, to);
        }

        static long sum(List<StoredMessage> messages, int from, int to) {
            long sum = 0;
            for (int i = from; i < to; i++) {
                sum += weigh(messages.get(i));
            }
            return sum;
        }
    }
}
