package io.pocketmq.internal.store;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Timeline;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.message.StoredMessage;

/** Says when a message's time to live runs out: its own, or its topic's if that is shorter. Thread-safe. */
public final class TimeToLive {
    public static final long NEVER = Long.MAX_VALUE;

    private TimeToLive() {}

    /** Returns the first millisecond in which a message has expired, or {@link #NEVER}. */
    public static long deadline(Timeline timeline, Topic topic, StoredMessage message) {
        long own = ApiAccess.payload(message).timeToLiveMillis();
        long ofTopic = topic.timeToLiveMillis();
        long millis = own == 0 || ofTopic == 0 ? own + ofTopic : Math.min(own, ofTopic);
        return millis == 0
                ? NEVER
                : Expiry.plus(
                        timeline.effectiveTime(ApiAccess.position(message), ApiAccess.storedAtMillis(message)), millis);
    }

    /** Reads the clock only for a message that has a time to live. The caller does not hold the append lock. */
    public static boolean hasExpired(Store store, Topic topic, StoredMessage message) {
        return (ApiAccess.payload(message).hasTerms() || topic.retention() != null) && isPast(store, topic, message);
    }

    private static boolean isPast(Store store, Topic topic, StoredMessage message) {
        State state = store.state();
        long deadline = deadline(state.timeline(), topic, message);
        long now = deadline == NEVER ? 0 : store.runner().millis();
        // If the clock once stepped back and has jumped forward again since the last record, that jump is not elapsed
        // time. No record shows it yet, so check again with a timeline that includes it.
        return deadline <= now
                && (state.timeline().steps().isEmpty()
                        || deadline(
                                        store.lockedEvenIfClosed(
                                                () -> state.timeline().asOf(state.lastTime(), now)),
                                        topic,
                                        message)
                                <= now);
    }
}
