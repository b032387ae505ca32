package io.pocketmq.internal.store;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.state.Timeline;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * What the retention age means at one moment.
 *
 * <p>With the default age, messages expire a whole segment at a time, so a quiet store keeps its last one. An age that
 * somebody has set counts for each message, and its bytes go within twice the age: a segment is ended when its first message
 * is half the age old, so it is wholly expired after one and a half. If something live keeps it then, it is packed.
 *
 * <p>A topic's own age also counts for each message. A segment in which such a message dies is packed after a grace.
 */
record Expiry(long now, long age, boolean isExact, Timeline timeline) {
    private static final long SHORTEST_PERIOD_MILLIS = 1000;
    private static final long LONGEST_TICK_MILLIS = 60_000;

    /** A segment is packed again for its age no faster than this many bytes a millisecond. */
    private static final long SCRUB_RATE = 1024;

    static Expiry at(long now, StoreConfig config, Timeline timeline) {
        return new Expiry(now, millis(config.retention().age()), config.ageIsSet(), timeline);
    }

    private static long millis(Duration age) {
        return TimeUnit.NANOSECONDS.toMillis(Checks.timeoutNanos("retention age", age));
    }

    /** Returns what a topic's own age or time to live means at the same moment. */
    Expiry withAge(Duration own) {
        return new Expiry(now, millis(own), true, timeline);
    }

    /** Returns how long the bytes of a topic's expired message may stay. Its segment is shared, so this is never short. */
    long graceMillis() {
        return Math.max(LONGEST_TICK_MILLIS, age / 2);
    }

    static long plus(long time, long millis) {
        return time > Long.MAX_VALUE - millis ? Long.MAX_VALUE : time + millis;
    }

    /** Returns when something whose age counts from a time expires. */
    long of(long time) {
        return plus(time, age);
    }

    /** Returns when the last record of a segment expires. The active one never does. */
    long of(Segment segment) {
        return segment.isSealed() ? of(timeline.effectiveTime(segment.end() - 1, segment.lastTime())) : Long.MAX_VALUE;
    }

    /** Returns whether a segment's messages expire one by one. */
    boolean isExactIn(Segment segment) {
        return isExact || segment.isPacked();
    }

    /** Returns a time, or a later one, so that a stream of messages that expire one by one is trimmed in pieces. */
    long coalesce(long time) {
        return Math.max(time, now + Math.min(LONGEST_TICK_MILLIS, Math.max(SHORTEST_PERIOD_MILLIS / 10, age / 16)));
    }

    long halfAge() {
        return Math.max(SHORTEST_PERIOD_MILLIS, age / 2);
    }

    /** Returns when to end an active segment whose first message has a time. */
    long rollTime(long firstTime) {
        return isExact ? plus(firstTime, halfAge()) : Long.MAX_VALUE;
    }

    /** Returns when a sealed segment must be packed, if it has the bytes of a dead message. */
    long scrubTime(long firstTime, long packedAt, long liveBytes) {
        return isExact
                ? Math.max(plus(of(firstTime), halfAge()), packedAt + Math.max(halfAge(), liveBytes / SCRUB_RATE))
                : Long.MAX_VALUE;
    }

    /** Returns a time at which a segment should be packed, or a later one if it was packed only just before. */
    static long paced(long time, long packedAt, long liveBytes) {
        return Math.max(time, packedAt + liveBytes / SCRUB_RATE);
    }
}
