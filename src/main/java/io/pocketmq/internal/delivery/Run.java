package io.pocketmq.internal.delivery;

import io.pocketmq.message.StoredMessage;
import java.util.List;

/**
 * What one read of a queue found, all on their first attempts. Most runs are leased whole and finished without incident, so a
 * message gets its {@link Work} only when something asks for it. Immutable.
 *
 * @param end the offset up to which finishing the last message finishes the queue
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
            sum += Work.weigh(messages.get(i));
        }
        return sum;
    }
}
