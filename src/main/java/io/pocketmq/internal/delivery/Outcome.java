package io.pocketmq.internal.delivery;

import io.pocketmq.internal.produce.TimerKey;
import io.pocketmq.message.Message;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** What came of one attempt at one message. There is no default: a message without an outcome is not acknowledged. */
public sealed interface Outcome {
    /** The handler or the receiver said that it was done. Its cancellations, and then its sends, are written with the acknowledgement. Each cancellation has the log's end when it was asked for. */
    record Done(Map<TimerKey, Long> cancels, List<Message> sends) implements Outcome {
        public static final Done PLAIN = new Done(Map.of(), List.of());
    }

    /** It was not tried, because its time to live had run out. */
    record Expired() implements Outcome {}

    /** The attempt failed. A negative delay leaves the wait to the retry policy. */
    record Retry(long delayMillis, String cause) implements Outcome {
        private static final String CRASHED =
                "The process stopped while a handler had this message, which may be the cause";

        public static Retry byPolicy(String cause) {
            return new Retry(-1, cause);
        }

        /**
         * Returns the failure of an attempt during which the process stopped. A first attempt is retried at once, since
         * the restart has already delayed it.
         */
        static Retry crashed(int attempt) {
            return new Retry(attempt == 1 ? 0 : -1, CRASHED);
        }

        /**
         * Returns when to retry, in epoch milliseconds. Except after a crash, that is at least 1 ms ahead: otherwise a
         * handler that always fails would be retried for ever at one instant of virtual time.
         */
        long due(Instant now) {
            return delayMillis == 0 && cause.equals(CRASHED)
                    ? now.toEpochMilli()
                    : now.plusNanos(999_999).toEpochMilli() + Math.max(1, delayMillis);
        }
    }

    /** The attempt failed, and is the last. */
    record Dead(String cause) implements Outcome {}

    /** It was not tried, because the group holds an earlier message with its key. */
    record Parked() implements Outcome {}

    /** It was not tried, or the try does not count. It comes again, in a batch of at most the given size. */
    record Released(int maxBatch) implements Outcome {
        public static final Released AS_IT_WAS = new Released(Integer.MAX_VALUE);
    }
}
