package io.pocketmq.internal.produce;

import io.pocketmq.internal.access.Values;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.DirectWriter;
import io.pocketmq.message.Message;
import org.jspecify.annotations.Nullable;

/** The sends that a {@link DirectWriter} can take: of messages with no delay, time to live or de-duplication id. */
final class PlainSend {
    private PlainSend() {}

    static boolean isPlain(Message message) {
        return message.delay() == null
                && message.deliverAt() == null
                && !Values.payload(message).hasTerms();
    }

    /**
     * One message.
     *
     * @param queues how many queues a pinned one was chosen from
     */
    record One(Topic topic, Payload payload, int route, int pinned, int queues) implements DirectWriter.Send {
        @Override
        public int count() {
            return 1;
        }

        @Override
        public int payloadBytes() {
            return payload.length();
        }

        @Override
        public Payload payload(int i) {
            return payload;
        }

        @Override
        public @Nullable QueueState choose(int i) {
            return Route.holds(topic, route, queues) ? Route.choose(topic, route, pinned, payload) : null;
        }
    }

    /** Messages whose keys choose their queues. */
    static final class Many implements DirectWriter.Send {
        private final Topic[] topics;
        private final Payload[] payloads;
        private int count;
        private long payloadBytes;

        Many(int capacity) {
            topics = new Topic[capacity];
            payloads = new Payload[capacity];
        }

        void add(Topic topic, Payload payload) {
            topics[count] = topic;
            payloads[count++] = payload;
            payloadBytes += payload.length();
        }

        /** Returns what the messages count towards the size of a batch. */
        long weight() {
            return payloadBytes - (long) count * Payload.HEADER_BYTES;
        }

        @Override
        public int count() {
            return count;
        }

        @Override
        public int payloadBytes() {
            return Math.toIntExact(payloadBytes);
        }

        @Override
        public Payload payload(int i) {
            return payloads[i];
        }

        @Override
        public @Nullable QueueState choose(int i) {
            return topics[i].isDeleted() ? null : Route.choose(topics[i], Route.MURMUR2, 0, payloads[i]);
        }
    }
}
