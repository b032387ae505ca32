package io.pocketmq.internal.state;

import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.List;

/** A topic's own retention, and how much of its quota is used. Setting the retention again makes a new one. */
public final class TopicRetention {
    private static final List<Retention.WhenFull> POLICIES =
            List.of(Retention.WhenFull.REJECT, Retention.WhenFull.DROP_OLDEST);

    private final Retention retention;
    private final long quota;
    private final long timeToLiveMillis;

    /** At least the size of the topic's messages, or else over the quota until that is measured. Guarded by the append lock. */
    private long usedBytes;

    /** By how much handlers may pass the quota. Guarded by the append lock. */
    private long lentBytes;

    TopicRetention(Retention retention) {
        this.retention = retention;
        this.quota = retention.maxBytes().orElse(0);
        this.timeToLiveMillis = retention.timeToLive().map(Duration::toMillis).orElse(0L);
        this.usedBytes = Long.MAX_VALUE / 2;
    }

    public Retention retention() {
        return retention;
    }

    /** Returns the quota in bytes, or 0 for none. */
    public long quota() {
        return Math.min(quota, Long.MAX_VALUE / 8);
    }

    /** Returns the time to live, or 0 for none. */
    public long timeToLiveMillis() {
        return timeToLiveMillis;
    }

    /** Returns the age at which a message that no group waits for goes. */
    public Duration shortestAge() {
        return retention
                .timeToLive()
                .filter(time -> time.compareTo(retention.age()) < 0)
                .orElse(retention.age());
    }

    public long usedBytes() {
        return usedBytes;
    }

    void addUsed(long bytes) {
        usedBytes += bytes;
    }

    /** Corrects the count after a measurement, and returns it. A topic that is back within its quota has repaid its loan. */
    public long correct(long byBytes) {
        usedBytes += byBytes;
        lentBytes = Math.max(0, Math.min(lentBytes, usedBytes - quota()));
        return usedBytes;
    }

    public long lentBytes() {
        return lentBytes;
    }

    public boolean canLend() {
        return lentBytes < quota() / 2;
    }

    /** Lets handlers pass the quota by more, and returns false if they already may by half. */
    public boolean lend(long bytes) {
        boolean lends = canLend();
        lentBytes += lends ? bytes : 0;
        return lends;
    }

    static void encode(Encoder out, Retention retention) {
        out.putLong(retention.age().toSeconds())
                .putInt(retention.age().toNanosPart())
                .putLong(retention.maxBytes().orElse(0))
                .putByte(POLICIES.indexOf(retention.whenFull()))
                .putLong(retention.timeToLive().map(Duration::toMillis).orElse(0L));
    }

    static TopicRetention decode(Decoder in) {
        Retention retention = Retention.ofAge(Duration.ofSeconds(in.getLong(), in.getInt()));
        long quota = in.getLong();
        retention = (quota == 0 ? retention : retention.withMaxBytes(quota)).withWhenFull(in.getChoice(POLICIES));
        long timeToLive = in.getLong();
        return new TopicRetention(
                timeToLive == 0 ? retention : retention.withTimeToLive(Duration.ofMillis(timeToLive)));
    }
}
